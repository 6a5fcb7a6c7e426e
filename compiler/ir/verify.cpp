#include "compiler/ir/verify.h"

#include <algorithm>
#include <unordered_set>

#include "compiler/ir/node_map.h"

namespace cudapy::ir {
namespace {

using Types = std::vector<Type>;

Types types_of(const std::vector<Expr>& exprs, size_t first = 0) {
  Types types;
  for (size_t i = first; i < exprs.size(); ++i) types.push_back(exprs[i]->type);
  return types;
}

class Verifier {
 public:
  Verifier(const Module& module, const Function& function) : module_(module), function_(function) {}

  void run() {
    if (function_.is_native) return;
    define(function_.params);
    block(function_.body, {});
    require(function_.results.empty() || !completes(function_.body), "the function ends without its result");
  }

 private:
  struct Target {
    Kind jump;
    Label label;
    Types types;
  };

  void require(bool holds, std::string_view what) const {
    if (holds) return;
    throw InternalError("invalid IR in `" + function_.name + "`, line " + std::to_string(span_.line()) + ": " +
                        std::string(what));
  }

  void define(const std::vector<Expr>& values) {
    for (const Expr value : values) {
      require(value->op == Op::Value && defined_.insert(value), "a value is defined twice");
      admit(value);
    }
  }

  void admit(Expr e) {
    visible_.insert(e);
    trail_.push_back(e);
  }

  void use(Expr e) {
    if (visible_.contains(e)) return;
    if (e->op == Op::Value) require(false, "value `" + e->name + "` is used out of its scope");
    require(e->op != Op::Address || e->payload < module_.globals.size(), "an unknown global");
    for (const Expr operand : e->operands) use(operand);
    admit(e);
  }

  void block(const Block& body, const Types& yields, const std::vector<Expr>& params = {}) {
    const size_t mark = trail_.size();
    define(params);
    for (const Stmt& stmt : body.statements) {
      span_ = stmt.span;
      for (const Expr operand : stmt.operands) use(operand);
      statement(stmt);
      define(stmt.results);
      require(&stmt == &body.statements.back() || completes(stmt), "a statement follows one that never completes");
    }
    for (const Expr yielded : body.yields) use(yielded);
    require(types_of(body.yields) == (completes(body) ? yields : Types{}), "a block yields the wrong types");
    for (; trail_.size() > mark; trail_.pop_back()) visible_.erase(trail_.back());
  }

  void labelled(const Stmt& stmt, Kind jump, const Types& types) {
    require(stmt.blocks.size() == 1, "wrong number of blocks");
    require(stmt.label != 0 && labels_.insert(stmt.label).second, "a label is missing or used twice");
    targets_.push_back({jump, stmt.label, types});
    block(stmt.blocks[0], types, stmt.params);
    targets_.pop_back();
  }

  void access(const Stmt& stmt) const {
    require(stmt.operands.size() >= 2 && stmt.operands[0]->type.is_pointer() && stmt.operands[1]->type.is_integer(),
            "an access needs a pointer and an index");
    Types moved = types_of(stmt.operands, 2);
    for (const Expr result : stmt.results) moved.push_back(result->type);
    const Type element{stmt.operands[0]->type.scalar};
    require(!moved.empty() && std::ranges::all_of(moved, [&](Type type) { return type == element; }),
            "an access is not of its pointer's type");
  }

  void report(const Stmt& stmt, size_t thread) const {
    require(stmt.operands.size() > thread && stmt.operands[thread]->type == kThread, "a report needs its thread");
    require(stmt.kind == Kind::Poll || stmt.site < module_.sites.size(), "an unknown site");
  }

  void counted_loop(const Stmt& stmt) {
    require(!stmt.params.empty() && stmt.operands.size() == stmt.params.size() + 2, "wrong operands of a loop");
    const Type counter = stmt.params[0]->type;
    for (int i = 0; i < 3; ++i) require(counter.is_integer() && stmt.operands[i]->type == counter, "a mistyped range");
    const Types carried = types_of(stmt.params, 1);
    require(types_of(stmt.operands, 3) == carried && types_of(stmt.results) == carried, "mistyped carried values");
    labelled(stmt, Kind::Continue, carried);
  }

  void statement(const Stmt& stmt) {
    const Types operands = types_of(stmt.operands);
    const Types results = types_of(stmt.results);
    switch (stmt.kind) {
      case Kind::Let: return require(operands.size() == 1 && operands == results, "a mistyped let");
      case Kind::Allocate: return require(results.size() == 1 && results[0].is_pointer(), "a mistyped allocation");
      case Kind::Load:
      case Kind::Store:
      case Kind::Atomic: return access(stmt);
      case Kind::Sync: return require(results.size() <= 1 || stmt.sync == SyncOp::MultiplyTiles, "too many results");
      case Kind::Call:
        require(stmt.callee > 0 && stmt.callee < module_.functions.size(), "an unknown function");
        return require(operands == types_of(module_.functions[stmt.callee].params) &&
                           results == module_.functions[stmt.callee].results,
                       "a mistyped call");
      case Kind::Check: report(stmt, 1); return require(operands[0].is_bool(), "a check needs a condition");
      case Kind::Fail:
      case Kind::CheckStack:
      case Kind::Print:
      case Kind::Poll: return report(stmt, 0);
      case Kind::If:
        require(operands == Types{kBool} && stmt.blocks.size() == 2, "a branch needs a condition and two blocks");
        for (const Block& arm : stmt.blocks) block(arm, results);
        return;
      case Kind::Scope: return labelled(stmt, Kind::Exit, results);
      case Kind::For: return counted_loop(stmt);
      case Kind::Loop:
        require(operands == types_of(stmt.params) && results.empty(), "mistyped carried values");
        return labelled(stmt, Kind::Continue, operands);
      case Kind::Exit:
      case Kind::Continue: {
        const auto fits = [&](const Target& target) {
          return target.jump == stmt.kind && target.label == stmt.label && target.types == operands;
        };
        return require(std::ranges::any_of(targets_, fits), "a jump has no target of its types");
      }
      case Kind::Return: return require(operands == function_.results, "a mistyped return");
    }
  }

  const Module& module_;
  const Function& function_;
  Span span_;
  ExprSet defined_;
  // Values in scope, and expressions already found to use no others.
  ExprSet visible_;
  std::vector<Expr> trail_;
  std::unordered_set<Label> labels_;
  std::vector<Target> targets_;
};

}  // namespace

void verify(const Module& module) {
  if (module.functions.empty() || !module.kernel().params.empty() || !module.kernel().results.empty()) {
    throw InternalError("invalid IR: the first function is not a kernel");
  }
  for (const Function& function : module.functions) verify(module, function);
}

void verify(const Module& module, const Function& function) { Verifier(module, function).run(); }

}  // namespace cudapy::ir
