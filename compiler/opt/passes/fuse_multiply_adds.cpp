#include "compiler/opt/passes/fuse_multiply_adds.h"

#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

class Fuser {
 public:
  Fuser(Pool& pool, const Block& body) : pool_(pool) {
    walk_uses(body, [&](Expr e) { ++uses_[e]; });
    visit_nodes(body, [&](Expr e) {
      for (const Expr operand : e->operands) ++uses_[operand];
    });
  }

  void run(Block& block) {
    for (Stmt& stmt : block.statements) {
      for (Expr& operand : stmt.operands) operand = fuse(operand);
      // The limit on depth keeps a long chain of named steps from becoming one expression.
      const bool used_once = stmt.kind == Kind::Let && uses_[stmt.results[0]] == 1;
      if (used_once && stmt.operands[0]->depth < kMaxExprDepth / 2) named_[stmt.results[0]] = stmt.operands[0];
      for (Block& inner : stmt.blocks) run(inner);
    }
    for (Expr& yielded : block.yields) yielded = fuse(yielded);
  }

 private:
  Expr product_in(Expr e) const {
    if (const auto found = named_.find(e); found != named_.end()) e = found->second;
    return e->op == Op::Mul ? e : nullptr;
  }

  Expr fuse_sum(Expr e) {
    if ((e->op != Op::Add && e->op != Op::Sub) || !e->type.is_float()) return e;
    const Expr left = product_in((*e)[0]);
    const Expr right = product_in((*e)[1]);
    // A product minus itself must stay exactly 0.
    if (left == right) return e;
    const auto signed_as_right = [&](Expr x) { return e->op == Op::Sub ? pool_.make(Op::Neg, {x}) : x; };
    if (left != nullptr) return pool_.make(Op::Fma, {(*left)[0], (*left)[1], signed_as_right((*e)[1])});
    return pool_.make(Op::Fma, {signed_as_right((*right)[0]), (*right)[1], (*e)[0]});
  }

  Expr fuse(Expr e) {
    return transform(pool_, e, done_, [this](Expr node) { return fuse_sum(node); });
  }

  Pool& pool_;
  NodeMap<int> uses_;
  ExprMap named_;
  ExprMap done_;
};

}  // namespace

void fuse_multiply_adds(Module& module) {
  for (Function& function : module.functions) Fuser(*module.pool, function.body).run(function.body);
}

}  // namespace cudapy::opt
