#include "compiler/schedule/slant.h"

#include <bit>

#include "compiler/analysis/polynomial.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/terms.h"

namespace cudapy::opt {

using namespace ir;

std::optional<MainPath> square_off(Pool& pool, MainPath path) {
  Phase& phase = path.phases[0];
  if (!has_one_reading_loop(path) || phase.start == nullptr) return std::nullopt;
  const uint32_t axis = path.sources_of(phase.start) | path.sources_of(phase.stop);
  if (!std::has_single_bit(axis) || (axis & kAnyAxis) == 0) return std::nullopt;
  const Expr index = path.axes[std::countr_zero(axis)].spellings[0];
  for (const Expr limit : {phase.start, phase.stop}) {
    const Polynomial line = Polynomials()(limit);
    const auto hides_index = [&](Expr atom) { return atom != index && path.sources_of(atom) != 0; };
    if (!line.valid() || !line.coefficient_of(index).as_constant() || line.find_atom(hides_index) != nullptr)
      return std::nullopt;
  }

  Substitution shifted(pool);
  shifted.bind(pool.add(phase.start, phase.counter), phase.counter);
  if (as_integer(phase.start) != 0) shifted.bind(phase.counter, pool.sub(phase.counter, phase.start));
  for (const Expr read : reads_in(path, phase.next)) path.reads[read].offset = shifted(path.reads[read].offset);

  std::vector<Expr> guards;
  if (as_integer(phase.start) != 0) guards.push_back(pool.less_equal(phase.start, phase.counter));
  if (path.sources_of(phase.stop) != 0) guards.push_back(pool.less(phase.counter, phase.stop));
  const Expr runs = guards.size() == 1 ? guards[0] : pool.both(guards[0], guards[1]);
  for (size_t i = 0; i < phase.next.size(); ++i)
    phase.next[i] = pool.select(runs, shifted(phase.next[i]), phase.carried[i]);
  path.conditions.push_back(pool.less_equal(pool.integer(0), phase.start));
  path.conditions.push_back(pool.less_equal(phase.stop, pool.integer(kLongestLoop)));
  phase.iterations = phase.inner_count = phase.stop;
  phase.misalignment = 0;
  phase.slants_with = std::countr_zero(axis);
  path.known_sources = {};
  return path;
}

}  // namespace cudapy::opt
