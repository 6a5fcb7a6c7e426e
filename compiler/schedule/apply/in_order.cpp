#include "compiler/schedule/apply/in_order.h"

namespace cudapy::opt {

using namespace ir;

Exprs run_in_order(Draft& draft, const PathThread& thread, const Phase& phase, const Partials::Stretch& stretch,
                   Exprs values, int64_t run, FunctionRef<void(std::span<PathThread>, Expr)> prepare) {
  Pool& pool = draft.pool;
  const Expr count = draft.name_up_to(kLongestLoop, pool.make(Op::Max, {stretch.count, draft.number(0)}), "count");
  Expr done = draft.number(0);
  for (const int64_t size : {run, int64_t{1}}) {
    const Expr runs = pool.make(Op::FloorDiv, {count, draft.number(size)});
    values = draft.loop(done, runs, 1, Draft::Unroll::Never, values, [&](Expr number, Exprs now) {
      const Expr offset = draft.times(number, size);
      std::vector<PathThread> iterations(size, thread);
      for (int64_t i = 0; i < size; ++i)
        iterations[i].bind(phase.counter, draft.plus(pool.add(stretch.first, offset), i));
      prepare(iterations, offset);
      // No iteration touches what another writes, so all the loads can come first.
      Block stores;
      for (PathThread& iteration : iterations) {
        iteration.bind(phase.carried, now);
        now = draft.name(iteration(phase.next));
        const Block writes = block_of(phase.writes);
        splice(stores, iteration.prepare(writes).clone(writes));
      }
      draft.append(std::move(stores));
      return now;
    });
    done = draft.times(runs, size);
  }
  return values;
}

}  // namespace cudapy::opt
