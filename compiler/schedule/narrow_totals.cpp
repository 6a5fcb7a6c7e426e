#include "compiler/schedule/narrow_totals.h"

#include "compiler/analysis/flow_walker.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {

using namespace ir;

void narrow_totals(Context& context, MainPath& path) {
  constexpr int64_t kLargestSum = int64_t{1} << 30;
  Pool& pool = context.pool;
  Phase& phase = path.phases[0];
  if (path.phases.size() > 1 || !phase.writes.empty()) return;
  FlowState state(pool, context.givens);
  for (size_t i = 0; i < phase.carried.size(); ++i) {
    const Expr total = phase.carried[i];
    const bool is_guarded = phase.next[i]->op == Op::Select && (*phase.next[i])[2] == total;
    const Expr sum = is_guarded ? (*phase.next[i])[1] : phase.next[i];
    if (total->type != kInt64 || sum->op != Op::Add || ((*sum)[0] == total) == ((*sum)[1] == total)) continue;
    const Expr term = (*sum)[(*sum)[0] == total ? 1 : 0];
    const Expr guard = is_guarded ? (*phase.next[i])[0] : pool.boolean(true);
    std::vector<Expr> others = phase.next;
    others[i] = term;
    others.push_back(guard);
    Dependence uses_total;
    uses_total.add(total);
    const Wide longest = kLargestSum / std::max<Wide>(state.here.range(term).magnitude(), 1);
    if (uses_total.any(others) || state.here.range(phase.initial[i]).magnitude() >= kLargestSum ||
        longest < length_of(phase.iterations, context.facts))
      continue;

    path.conditions.push_back(pool.less_equal(phase.iterations, pool.integer(static_cast<int64_t>(longest))));
    const Expr small = phase.carried[i] = pool.value(kInt32, total->name);
    phase.initial[i] = pool.convert(phase.initial[i], kInt32);
    phase.next[i] = pool.select(guard, pool.add(small, pool.convert(term, kInt32)), small);
    Substitution widened(pool);
    const Expr result = pool.value(kInt32, total->name);
    widened.bind(std::exchange(phase.results[i], result), pool.convert(result, kInt64));
    path.stays_to_end = widened(path.stays_to_end);
    widened.apply(path.rest);
    path.leaf_sources[small] = kCarried;
    path.leaf_sources[result] = kResult;
  }
}

}  // namespace cudapy::opt
