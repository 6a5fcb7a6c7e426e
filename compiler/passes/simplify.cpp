#include "compiler/passes/simplify.h"

#include <utility>

#include "compiler/ir/operands.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr uint32_t kDeepestExpansion = 14;

bool only_fails(const Block& block) { return block.statements.size() == 1 && block.statements[0].kind == Kind::Fail; }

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

// A rounded float that has passed the check for 64 bits comes back from an integer unchanged, but for the sign of a
// zero.
Expr without_integer(FlowState& state, Expr e) {
  Pool& pool = state.pool;
  const Expr integer = (*e)[0];
  if (integer->op != Op::Convert || integer->type != kInt64) return e;
  const Expr whole = (*integer)[0];
  if (whole->type.bits() > e->type.bits() || whole->op != Op::Math ||
      (whole->math() != Math::Rint && whole->math() != Math::Floor && whole->math() != Math::Ceil))
    return e;
  const Expr limit = pool.real(0x1p63, whole->type);
  const Expr fits =
      pool.either(pool.less(pool.make(Op::Abs, {whole}), limit),
                  pool.both(pool.less_equal(pool.real(-0x1p63, whole->type), whole), pool.less(whole, limit)));
  return state.here.decide(fits) == true ? pool.convert(pool.add(whole, pool.real(0, whole->type)), e->type) : e;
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

// An expression with the value that `e` has at this point. Its operands are simplified already.
Expr simplify_node(FlowState& state, Expr e) {
  if (e->op == Op::Constant) return e;
  if (e->type.is_bool()) {
    const auto truth = state.here.decide(e);
    return truth ? state.pool.boolean(*truth) : e;
  }
  if (!e->type.is_integer()) return e->op == Op::Convert ? without_integer(state, e) : e;
  if (const Range range = state.here.range(e); range.is_point()) {
    return state.pool.integer(static_cast<int64_t>(range.low), e->type);
  }
  return e->operands.empty() ? e : simplify_integer(state, e);
}

}  // namespace

Expr Simplifier::simplified(Expr e) {
  if (e->op == Op::Constant) return e;
  if (const auto found = bound_.find(e); found != bound_.end()) return simplify_node(state_, found->second);
  const uint64_t epoch = here_.epoch();
  if (const auto found = remembered_.find(e); found != remembered_.end() && found->second.epoch == epoch) {
    return found->second.result;
  }
  std::vector<Expr> operands = e->operands;
  for (Expr& operand : operands) operand = simplified(operand);
  const Expr result = refined(simplify_node(state_, pool_.rebuild(e, std::move(operands))));
  remembered_[e] = {epoch, result};
  return result;
}

void Simplifier::name(Span span, Expr value, Expr e, Block& out) {
  const bool expands = names_ == Names::Expand && !e->type.is_float() && e->depth <= kDeepestExpansion;
  if ((e->depth == 0 || expands) && !pinned_.ranges.contains(value)) {
    bound_[value] = e;
  } else {
    keep(let(span, value, e), out);
  }
}

void Simplifier::place_branch(Stmt stmt, Block& out) {
  if (const auto taken = as_integer(Branch(stmt).condition())) {
    if (const auto yields = walk_into(std::move(stmt.blocks[*taken != 0 ? 0 : 1]), out)) {
      for (size_t i = 0; i < yields->size(); ++i) name(stmt.span, stmt.results[i], (*yields)[i], out);
    }
    return;
  }
  // `if c: raise` is a check, and can be hoisted like one.
  for (const int arm : {0, 1}) {
    if (!only_fails(stmt.blocks[arm]) || names_ == Names::Keep) continue;
    const Expr condition = Branch(stmt).condition();
    visit(check(arm == 0 ? pool_.logical_not(condition) : condition, std::move(stmt.blocks[arm].statements[0])), out);
    Branch(stmt).condition() = pool_.boolean(arm != 0);
    if (completes(out)) place_branch(std::move(stmt), out);
    return;
  }
  keep(std::move(stmt), out);
  const Stmt& kept = out.statements.back();
  if (kept.blocks[0].yields.size() != kept.blocks[1].yields.size()) return;
  for (size_t i = 0; i < kept.blocks[0].yields.size(); ++i) {
    if (kept.blocks[0].yields[i] == kept.blocks[1].yields[i]) bound_[kept.results[i]] = kept.blocks[0].yields[i];
  }
}

void Simplifier::place_loop(Stmt stmt, Block& out) {
  const int direction = direction_of(stmt);
  const ForLoop loop(stmt);
  if (direction != 0 &&
      (direction > 0 ? here_.is_at_most(loop.stop(), loop.start()) : here_.is_at_most(loop.start(), loop.stop()))) {
    for (size_t i = 0; i < stmt.results.size(); ++i) name(stmt.span, stmt.results[i], loop.initial()[i], out);
    return;
  }
  keep(std::move(stmt), out);
}

void Simplifier::place(Stmt stmt, Block& out) {
  switch (stmt.kind) {
    case Kind::Let: return name(stmt.span, Let(stmt).name(), Let(stmt).value(), out);
    case Kind::If: return place_branch(std::move(stmt), out);
    case Kind::For: return place_loop(std::move(stmt), out);
    case Kind::Check:
      if (as_integer(Check(stmt).condition()) == 1) return;
      if (as_integer(Check(stmt).condition()) == 0) stmt = failure_of(std::move(stmt));
      break;
    default: break;
  }
  keep(std::move(stmt), out);
}

void Simplifier::visit(Stmt stmt, Block& out) {
  simplify_operands(stmt);
  place(std::move(stmt), out);
}

void simplify(Pool& pool, const Givens& givens, Block& body, Simplifier::Names names) {
  FlowState state(pool, givens);
  FlowWalker::find_carried_ranges(state, body);
  body = Simplifier(state, givens, names).run(std::move(body));
  remove_dead_code(body);
}

}  // namespace cudapy::opt
