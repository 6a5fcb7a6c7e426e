#include "compiler/analysis/iterations_apart.h"

#include <algorithm>

#include "compiler/analysis/polynomial.h"

namespace cudapy::opt {

using namespace ir;

// All that touch the array move alike with the counters, and lie less than any such move from the store. Of two loops,
// one's step is as long as all those of the other.
Expr iterations_are_apart(Pool& pool, const MainPath& path, const std::vector<CounterDigit>& digits,
                          const Cell& written, const std::vector<Cell>& cells) {
  Polynomials polynomials;
  const Polynomial place = polynomials(written.offset);
  int64_t reach = 0;
  for (const Cell& cell : cells) {
    if (cell.array != written.array) continue;
    const int64_t distance = (polynomials(cell.offset) - place).as_constant().value_or(kLongestLoop);
    reach = std::max(reach, std::abs(std::clamp(distance, -kLongestLoop, kLongestLoop)));
  }
  const auto counts = [&](Expr atom) { return (path.sources_of(atom) & kCounter) != 0; };
  const auto hides_counter = [&](Expr atom) {
    return counts(atom) && std::ranges::count(digits, atom, &CounterDigit::value) == 0;
  };
  if (reach >= (digits.size() > 1 ? 1 : kLongestLoop) || place.find_atom(hides_counter) != nullptr)
    return pool.boolean(false);

  Expr apart = pool.boolean(true);
  std::vector<Expr> steps;
  for (const CounterDigit& digit : digits) {
    const Polynomial moves = place.coefficient_of(digit.value);
    if (!moves.valid() || moves.find_atom(counts) != nullptr) return pool.boolean(false);
    const Expr step = pool.make(Op::Abs, {moves.to_expr(pool)});
    apart = pool.both(apart, pool.less(pool.integer(reach), step));
    // So that no product of a step and a count wraps.
    apart = pool.both(apart, pool.less_equal(step, pool.integer(kLongestLoop)));
    for (size_t other = 0; other < steps.size(); ++other) {
      apart = pool.both(apart, pool.either(pool.less_equal(pool.mul(steps[other], digits[other].count), step),
                                           pool.less_equal(pool.mul(step, digit.count), steps[other])));
    }
    steps.push_back(step);
  }
  return apart;
}

}  // namespace cudapy::opt
