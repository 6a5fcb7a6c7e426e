#include "compiler/instrument/find_nans.h"

#include <algorithm>

#include "compiler/ir/may_be_nan.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::instrument {
namespace {

using namespace ir;

constexpr size_t kMostShownOperands = 8;

bool is_one_operation(const Function& function) {
  return function.span.file != nullptr && function.span.file->name() == kLibraryFile &&
         std::ranges::none_of(function.params, [](Expr param) { return param->type.is_pointer(); });
}

/// The text before, between and after the operands; empty if `e` cannot make a NaN.
std::vector<std::string> spelling_of(Expr e) {
  if (!e->type.is_float()) return {};
  switch (e->op) {
    case Op::Add: return {"", " + ", ""};
    case Op::Sub: return {"", " - ", ""};
    case Op::Mul: return {"", " * ", ""};
    case Op::Div: return {"", " / ", ""};
    case Op::FloorDiv: return {"", " // ", ""};
    case Op::FloorMod: return {"", " % ", ""};
    case Op::Fma: return {"", " * ", " + ", ""};
    case Op::Math: break;
    default: return {};
  }
  std::vector<std::string> texts(e->operands.size(), ", ");
  texts.front() = std::string(describe(e->math()).name) + "(";
  texts.emplace_back(")");
  return texts;
}

class NanFinder {
 public:
  NanFinder(Module& module, const Function& function) : module_(module), pool_(*module.pool), function_(function) {}

  void run(Block& block, Span span) {
    for (Stmt& stmt : std::exchange(block.statements, {})) {
      for (Block& inner : stmt.blocks) run(inner, stmt.span);
      if (stmt.kind != Kind::Let || Let(stmt).name()->name != kMayBeNan) check_all(block, stmt.span, stmt.operands);
      const bool adds = stmt.kind == Kind::Atomic && (stmt.atomic == AtomicOp::Add || stmt.atomic == AtomicOp::Sub) &&
                        Access(stmt).value()->type.is_float();
      if (adds && stmt.results.empty()) stmt.results = {pool_.value(Access(stmt).value()->type, "old")};
      const Stmt done = header_of(stmt);
      block.statements.push_back(std::move(stmt));
      if (adds) check_atomic(block, done);
      if (done.kind == Kind::Call && is_one_operation(module_.functions[done.callee])) check_call(block, done);
    }
    check_all(block, span, block.yields);
  }

 private:
  /// Of one statement. A cause is the number of the first operation that made a NaN, from 1, or 0.
  struct Search {
    Block& block;
    Span span;
    ExprMap causes;
    std::vector<Expr> operations;
  };

  Expr computed(Expr e) { return e->type.is_float() && e->type.bits() < 32 ? pool_.convert(e, kFloat32) : e; }

  Expr any_nan(Block& block, Span span, std::span<const Expr> values) {
    Expr any = pool_.boolean(false);
    for (const Expr value : values) {
      if (!value->type.is_float()) continue;
      any = pool_.either(any, pool_.math(Math::Isnan, kBool, {computed(value)}));
      if (any->depth > kMaxExprDepth) any = named(block, span, any);
    }
    return any;
  }

  Expr makes_nan(Block& block, Span span, std::span<const Expr> results, std::span<const Expr> operands) {
    const Expr gives = any_nan(block, span, results);
    return pool_.both(gives, pool_.logical_not(any_nan(block, span, operands)));
  }

  Expr named(Block& block, Span span, Expr e) {
    if (e->depth == 0) return e;
    const Expr name = pool_.value(e->type, "nan");
    block.statements.push_back(let(span, name, e));
    return name;
  }

  Expr cause_in(Expr e, Search& search) {
    const Expr none = pool_.integer(0, kInt32);
    if (e->operands.empty()) return none;
    if (const auto* known = search.causes.find(e)) return known->second;
    std::vector<Expr> causes;
    for (const Expr operand : e->operands) causes.push_back(cause_in(operand, search));
    if (e->op == Op::Select) {
      causes = {causes[0], pool_.select((*e)[0], causes[1], causes[2])};
    } else if (e->type.is_bool() && (e->op == Op::And || e->op == Op::Or)) {
      // The pool may have swapped the operands, so either can be the one that decides, if it made no NaN itself.
      const auto decides = [&](size_t i) {
        return pool_.both(pool_.equal(causes[i], none), e->op == Op::Or ? (*e)[i] : pool_.logical_not((*e)[i]));
      };
      causes = {pool_.select(decides(1), none, causes[0]), pool_.select(decides(0), none, causes[1])};
    } else if (!spelling_of(e).empty()) {
      search.operations.push_back(e);
      causes.push_back(pool_.select(makes_nan(search.block, search.span, {&e, 1}, e->operands),
                                    pool_.integer(std::ssize(search.operations), kInt32), none));
    }
    return search.causes[e] = first_of(causes, search);
  }

  Expr first_of(const std::vector<Expr>& causes, Search& search) {
    const Expr none = pool_.integer(0, kInt32);
    Expr first = none;
    for (const Expr cause : causes) {
      if (cause == none) continue;
      first = named(search.block, search.span, pool_.select(pool_.equal(first, none), cause, first));
    }
    return first;
  }

  void check_all(Block& block, Span span, const std::vector<Expr>& exprs) {
    Search search{block, span};
    std::vector<Expr> causes;
    for (const Expr e : exprs) causes.push_back(cause_in(e, search));
    const Expr cause = first_of(causes, search);
    if (as_integer(cause) == 0) return;
    Block reports;
    for (int64_t number = 1; const Expr operation : search.operations) {
      reports.statements.push_back(report(span, pool_.equal(cause, pool_.integer(number++, kInt32)),
                                          spelling_of(operation), operation->operands));
    }
    const Expr found = pool_.make(Op::NotEqual, {cause, pool_.integer(0, kInt32)});
    block.statements.push_back(branch(span, found, std::move(reports), {}));
  }

  void check_atomic(Block& block, const Stmt& atomic) {
    const Op op = atomic.atomic == AtomicOp::Add ? Op::Add : Op::Sub;
    check_all(block, atomic.span, {pool_.make(op, {computed(atomic.results[0]), computed(Access(atomic).value())})});
  }

  void check_call(Block& block, const Stmt& call) {
    const Expr made = makes_nan(block, call.span, call.results, call.operands);
    if (as_integer(made) == 0) return;
    std::vector<Expr> shown = call.operands;
    if (shown.size() > kMostShownOperands) shown.clear();
    std::vector<std::string> texts(shown.size() + 1, ", ");
    texts.back() = shown.empty() ? "...)" : ")";
    texts.front() = module_.functions[call.callee].name + "(" + (shown.empty() ? texts.front() : "");
    block.statements.push_back(report(call.span, made, texts, shown));
  }

  Stmt report(Span span, Expr is_cause, const std::vector<std::string>& texts, const std::vector<Expr>& operands) {
    Site site{.span = span, .function = function_.name, .exception = "FloatingPointError"};
    Stmt failure{.kind = Kind::Fail, .span = span, .operands = {pool_.special(Special::Thread)}};
    for (size_t i = 0; i < operands.size(); ++i) {
      site.message.push_back({.text = texts[i], .value = operands[i]->type.scalar});
      failure.operands.push_back(operands[i]);
    }
    site.message.push_back({.text = texts.back() +
                                    " makes a NaN; test for those values first, or use `cp.debugging(nans=False)` if "
                                    "the NaN is meant"});
    failure.site = static_cast<uint32_t>(module_.sites.size());
    module_.sites.push_back(std::move(site));
    return check(pool_.logical_not(is_cause), std::move(failure));
  }

  Module& module_;
  Pool& pool_;
  const Function& function_;
};

}  // namespace

void find_nans(Module& module) {
  for (Function& function : module.functions) {
    if (!is_one_operation(function)) NanFinder(module, function).run(function.body, function.span);
  }
}

}  // namespace cudapy::instrument
