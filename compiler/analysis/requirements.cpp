#include "compiler/analysis/requirements.h"

#include <algorithm>
#include <utility>

namespace cudapy::opt {
namespace {

using namespace ir;

// `p >= 0` is tested as `negative <= positive`, so that no difference is computed.
std::pair<Polynomial, Polynomial> sides_of(const Polynomial& p) {
  const Polynomial positive =
      p.filter([](const auto& term) { return term.coefficient > 0; }) + std::max<int64_t>(p.constant(), 0);
  return {positive - p, positive};
}

// Replaces each `(c * variable + rest) // divisor` by its value at the end of the sweep that makes `p` least.
Polynomial with_least_quotients(Pool& pool, Knowledge& known, Polynomial p, const Sweep& sweep) {
  Dependence moves;
  moves.add(sweep.variable);
  const auto hides_variable = [&](Expr atom) { return atom != sweep.variable && moves(atom); };
  const Polynomial failure = Polynomial(INT64_MAX);
  while (const Expr atom = p.find_atom(hides_variable)) {
    const auto factor = p.coefficient_of(atom).as_constant();
    if (!factor || (atom->op != Op::FloorDiv && atom->op != Op::ShiftRight) || as_integer((*atom)[1]).value_or(0) <= 0)
      return failure;
    const Polynomial dividend = known.exact((*atom)[0]);
    const auto slope = dividend.coefficient_of(sweep.variable).as_constant();
    if (!slope || dividend.find_atom(hides_variable) != nullptr) return failure;
    const Polynomial end = dividend.replace(sweep.variable, (*slope > 0) == (*factor > 0) ? sweep.first : sweep.last);
    if (!known.range(end).fits(kInt64)) return failure;
    p = p.replace(atom, Polynomial::of_atom(pool.make(atom->op, {end.to_expr(pool), (*atom)[1]})));
  }
  return p;
}

}  // namespace

std::vector<Polynomial> least_over(Pool& pool, Knowledge& known, const Polynomial& p, const Sweep& sweep) {
  const Polynomial linear = with_least_quotients(pool, known, p, sweep);
  const Polynomial slope = linear.coefficient_of(sweep.variable);
  if (!slope.valid()) return {};
  const Range sign = known.range(slope);
  std::vector<Polynomial> ends;
  if (sign.high > 0 || sign.low == 0) ends.push_back(linear.replace(sweep.variable, sweep.first));
  if (sign.low < 0) ends.push_back(linear.replace(sweep.variable, sweep.last));
  return std::ranges::all_of(ends, &Polynomial::valid) ? ends : std::vector<Polynomial>();
}

void Requirements::add(Expr guard, const Polynomial& p) {
  for (Bound& bound : bounds_) {
    if (bound.guard != guard || bound.nonnegative.terms() != p.terms()) continue;
    if (p.constant() < bound.nonnegative.constant()) bound.nonnegative = p;
    return;
  }
  bounds_.push_back({guard, p});
}

void Requirements::add(Pool& pool, Expr guard, Expr condition) {
  const Expr implied = pool.either(pool.logical_not(guard), condition);
  if (std::ranges::find(conditions_, implied) == conditions_.end()) conditions_.push_back(implied);
}

void Requirements::add(const Requirements& more) {
  for (const Bound& bound : more.bounds_) add(bound.guard, bound.nonnegative);
  conditions_.insert(conditions_.end(), more.conditions_.begin(), more.conditions_.end());
}

bool Requirements::is_testable(Knowledge& known, const Polynomial& p) {
  const auto [negative, positive] = sides_of(p);
  return known.range(negative).fits(kInt64) && known.range(positive).fits(kInt64);
}

Expr Requirements::test(Pool& pool, Knowledge& known, const std::vector<Sweep>& sweeps) const {
  Requirements corners = *this;
  for (const Sweep& sweep : sweeps) {
    for (const Bound& bound : std::exchange(corners.bounds_, {})) {
      const std::vector<Polynomial> ends = least_over(pool, known, bound.nonnegative, sweep);
      if (ends.empty()) return pool.boolean(false);
      for (const Polynomial& end : ends) corners.add(bound.guard, end);
    }
  }
  std::vector<Expr> parts = conditions_;
  for (const Bound& bound : corners.bounds_) {
    if (known.is_nonnegative(bound.nonnegative)) continue;
    if (!is_testable(known, bound.nonnegative)) return pool.boolean(false);
    const auto [negative, positive] = sides_of(bound.nonnegative);
    parts.push_back(
        pool.either(pool.logical_not(bound.guard), pool.less_equal(negative.to_expr(pool), positive.to_expr(pool))));
  }
  // A balanced tree stays shallow.
  for (size_t i = 0; i + 1 < parts.size(); i += 2) parts.push_back(pool.both(parts[i], parts[i + 1]));
  return parts.empty() ? pool.boolean(true) : parts.back();
}

}  // namespace cudapy::opt
