#include "compiler/passes/cheapen_divisions.h"

#include <cmath>

#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

class Cheapener {
 public:
  Cheapener(Pool& pool, const Block& body) : pool_(pool) {
    visit_nodes(body, [this](Expr e) {
      if (e->op == Op::Div) ++divisions_[(*e)[1]];
    });
  }

  void run(Block& block, Dependence* in_loop) {
    ExprMap done;
    for (Stmt& stmt : block.statements) {
      for (Expr& operand : stmt.operands) operand = rewrite(operand, done, in_loop);
      if (stmt.kind == Kind::Let) named_[Let(stmt).name()] = Let(stmt).value();
      Dependence inner;
      if (is_loop(stmt)) inner.add_defined(stmt);
      for (Block& nested : stmt.blocks) run(nested, is_loop(stmt) ? &inner : in_loop);
    }
    for (Expr& yielded : block.yields) yielded = rewrite(yielded, done, in_loop);
  }

 private:
  Expr rewrite(Expr e, ExprMap& done, Dependence* in_loop) {
    return transform(pool_, e, done, [&](Expr node) {
      // `int(idx / width)` must still give the right row.
      if (node->op != Op::Div || (is_whole((*node)[0]) && is_whole((*node)[1]))) return node;
      const Expr divisor = (*node)[1];
      Expr inverse = inverse_by_root(divisor, 0);
      const bool repeats =
          divisor->op == Op::Constant || divisions_[divisor] > 1 || (in_loop != nullptr && !(*in_loop)(divisor));
      if (inverse == nullptr && repeats) inverse = reciprocal(divisor);
      if (inverse == nullptr) return node;
      return as_real((*node)[0]) == 1 ? inverse : pool_.mul((*node)[0], inverse);
    });
  }

  Expr value_of(Expr e) const {
    while (const auto* found = named_.find(e)) e = found->second;
    return e;
  }

  bool is_whole(Expr operand) const {
    const Expr e = value_of(operand);
    if (const auto constant = as_real(e)) return *constant == std::floor(*constant);
    return e->op == Op::Convert && !(*e)[0]->type.is_float();
  }

  Expr reciprocal(Expr e) { return pool_.make(Op::Div, {pool_.real(1, e->type), e}); }

  // Of a root, or of a product of roots and of what lies under them; otherwise null.
  Expr inverse_by_root(Expr divisor, int depth) {
    constexpr int kLongestProduct = 4;
    const Expr e = value_of(divisor);
    if (e->op == Op::Math && e->math() == Math::Sqrt) return pool_.math(Math::Rsqrt, e->type, e->operands);
    if (e->op == Op::Math && e->math() == Math::Pow && as_real((*e)[1]) == 1.5) {
      const Expr root = pool_.math(Math::Rsqrt, e->type, {(*e)[0]});
      return pool_.mul(pool_.mul(root, root), root);
    }
    if (e->op != Op::Mul || depth > kLongestProduct) return nullptr;
    const std::array inverses = {inverse_by_root((*e)[0], depth + 1), inverse_by_root((*e)[1], depth + 1)};
    if (inverses[0] != nullptr && inverses[1] != nullptr) return pool_.mul(inverses[0], inverses[1]);
    for (const int side : {0, 1}) {
      const Expr root = inverses[side];
      if (root != nullptr && root->op == Op::Math && value_of((*root)[0]) == value_of((*e)[1 - side]))
        return pool_.mul(pool_.mul(root, root), root);
    }
    return nullptr;
  }

  Pool& pool_;
  ExprMap named_;
  NodeMap<int> divisions_;
};

}  // namespace

void cheapen_divisions(Module& module) {
  for (Function& function : module.functions) Cheapener(*module.pool, function.body).run(function.body, nullptr);
}

}  // namespace cudapy::opt
