#include "compiler/passes/indices.h"

#include "compiler/analysis/polynomial.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

bool is_block_coordinate(Expr e) {
  return e->op == Op::Special && e->special() >= Special::ThreadIndex && e->special() <= Special::Lane;
}

Polynomial without_blocks(Pool& pool, Polynomial p, int axis) {
  const auto special = [&](Special which) { return pool.special(which, axis); };
  const auto atom = [&](Special which) { return Polynomial::of_atom(special(which)); };
  p = p.replace(special(Special::ThreadIndex),
                atom(Special::GlobalIndex) - atom(Special::BlockIndex) * atom(Special::BlockDim));
  const Polynomial grids = p.coefficient_of(special(Special::GridDim)).coefficient_of(special(Special::BlockDim));
  return p + grids * (atom(Special::GridSize) - atom(Special::GridDim) * atom(Special::BlockDim));
}

}  // namespace

bool recognise_indices(Pool& pool, Block& body) {
  if (!uses_node(body, &is_block_coordinate)) return false;
  Polynomials polynomials;
  ExprMap done;
  const auto rule = [&](Expr e) {
    if (e->type != kInt64 || (e->op != Op::Add && e->op != Op::Sub && e->op != Op::Mul && e->op != Op::Axis)) return e;
    Polynomial p = polynomials(e);
    if (p.find_atom(is_block_coordinate) == nullptr) return e;
    for (int axis = 0; axis < 3; ++axis) p = without_blocks(pool, p, axis);
    return p.valid() && p.find_atom(is_block_coordinate) == nullptr ? p.to_expr(pool) : e;
  };
  walk_uses(body, [&](Expr& e) { e = transform(pool, e, done, rule); });
  return uses_node(body, &is_block_coordinate);
}

}  // namespace cudapy::opt
