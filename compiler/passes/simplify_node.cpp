#include "compiler/passes/simplify.h"

namespace cudapy::opt {
namespace {

using namespace ir;

bool is_nonnegative(Knowledge& here, Expr e) { return here.range(e).low >= 0 || here.is_nonnegative(here.exact(e)); }

// select(a < b, a, b) is min(a, b).
Expr select_as_extreme(Pool& pool, Expr e) {
  const Expr condition = (*e)[0];
  if (condition->op != Op::Less && condition->op != Op::LessEqual) return e;
  const Expr a = (*condition)[0];
  const Expr b = (*condition)[1];
  if ((*e)[1] == a && (*e)[2] == b) return pool.make(Op::Min, {a, b});
  return (*e)[1] == b && (*e)[2] == a ? pool.make(Op::Max, {a, b}) : e;
}

// Neighbours in a tile share one division: with x a multiple of 4,
//   (x + 3) // w is x // w where w is one too, and (x + 3) // 2 is x // 2 + 1.
Expr divide_without_offset(FlowState& state, Expr e) {
  Pool& pool = state.pool;
  const Expr divisor = (*e)[1];
  if (e->type != kInt64 || state.here.range(divisor).low <= 0) return e;
  const Polynomial dividend = state.here.exact((*e)[0]);
  if (dividend.constant() == 0) return e;
  const Polynomial base = dividend.without_constant();
  const int64_t step = std::min(state.givens.multiple_of(base), state.givens.multiple_of(divisor));
  const int64_t offset = dividend.constant() & (step - 1);
  const Polynomial aligned = dividend - offset;
  if (!state.here.range(base).fits(kInt64) || !state.here.range(aligned).fits(kInt64)) return e;
  if (as_integer(divisor) == step) {
    if (e->op == Op::FloorMod) return pool.integer(offset);
    return pool.add(pool.make(Op::FloorDiv, {base.to_expr(pool), divisor}), pool.integer(aligned.constant() / step));
  }
  if (offset == 0) return e;
  const Expr shared = pool.make(e->op, {aligned.to_expr(pool), divisor});
  return e->op == Op::FloorDiv ? shared : pool.add(shared, pool.integer(offset));
}

// A cast to a narrower type and back does nothing to a value that fits.
Expr without_round_trip(Knowledge& here, Expr e) {
  const Expr narrow = (*e)[0];
  if (narrow->op != Op::Convert || !narrow->type.is_integer()) return e;
  const Expr origin = (*narrow)[0];
  return origin->type == e->type && here.range(origin).fits(narrow->type) ? origin : e;
}

Expr simplify_integer(FlowState& state, Expr e) {
  Knowledge& here = state.here;
  Pool& pool = state.pool;
  const Expr a = (*e)[0];
  const Expr b = e->operands.back();
  switch (e->op) {
    case Op::Add:
    case Op::Sub: {
      const Polynomial& sum = state.polynomials(e);
      return e->type == kInt64 && e->depth > 1 && sum.terms().size() <= 1 && !has_axes(e) ? sum.to_expr(pool) : e;
    }
    case Op::WrapIndex:
      if (is_nonnegative(here, a)) return a;
      return here.range(a).high < 0 ? pool.add(a, b) : e;
    case Op::Abs: return is_nonnegative(here, a) ? a : e;
    case Op::Min:
    case Op::Max:
      if (here.is_at_most(a, b)) return e->op == Op::Min ? a : b;
      if (here.is_at_most(b, a)) return e->op == Op::Min ? b : a;
      return e;
    case Op::Select: return select_as_extreme(pool, e);
    case Op::FloorDiv:
    case Op::FloorMod:
      if (is_nonnegative(here, a) && here.is_at_most(a, b, 1)) return e->op == Op::FloorMod ? a : pool.zero(e->type);
      return divide_without_offset(state, e);
    case Op::Convert: return without_round_trip(here, e);
    default: return e;
  }
}

}  // namespace

Expr simplify_node(FlowState& state, Expr e) {
  if (e->op == Op::Constant) return e;
  if (e->type.is_bool()) {
    const auto truth = state.here.decide(e);
    return truth ? state.pool.boolean(*truth) : e;
  }
  if (!e->type.is_integer()) return e;
  if (const Range range = state.here.range(e); range.is_point()) {
    return state.pool.integer(static_cast<int64_t>(range.low), e->type);
  }
  return e->operands.empty() ? e : simplify_integer(state, e);
}

}  // namespace cudapy::opt
