#include "compiler/schedule/fuse_phases.h"

#include <algorithm>
#include <map>

#include "compiler/ir/rewrite.h"
#include "compiler/schedule/terms.h"

namespace cudapy::opt {

using namespace ir;

std::optional<MainPath> fuse_phases(Pool& pool, MainPath path) {
  const auto stands_alone = [&](const Phase& phase) {
    uint32_t sources = 0;
    for (const auto* exprs : {&phase.reads, &phase.initial, &phase.next}) {
      for (const Expr e : *exprs) sources |= path.sources_of(e);
    }
    return (sources & kResult) == 0 && path.sources_of(phase.iterations) == 0 && as_integer(phase.stays) == 1 &&
           phase.outer == nullptr && phase.writes.empty() && phase.writes_before.empty();
  };
  if (path.phases.size() < 2 || !std::ranges::all_of(path.phases, stands_alone)) return std::nullopt;

  Phase fused{.span = path.phases[0].span, .stays = path.phases[0].stays, .counter = path.phases[0].counter};
  for (const Phase& phase : path.phases) {
    const bool is_new = fused.iterations != nullptr && fused.iterations != phase.iterations;
    fused.iterations = is_new ? pool.make(Op::Max, {fused.iterations, phase.iterations}) : phase.iterations;
  }
  fused.inner = fused.counter;
  fused.inner_count = fused.iterations;
  // By pointer and offset, so that the loops share their loads.
  std::map<std::pair<uint32_t, uint32_t>, Expr> loaded;
  for (const Phase& phase : path.phases) {
    Substitution joined(pool);
    joined.bind(phase.counter, fused.counter);
    for (const Expr read : reads_in(path, phase.next)) {
      Cell& cell = path.reads[read];
      cell.offset = joined(cell.offset);
      joined.bind(read, loaded.try_emplace({cell.pointer->id, cell.offset->id}, read).first->second);
    }
    const Expr runs =
        phase.iterations == fused.iterations ? pool.boolean(true) : pool.less(fused.counter, phase.iterations);
    for (size_t i = 0; i < phase.next.size(); ++i)
      fused.next.push_back(pool.select(runs, joined(phase.next[i]), phase.carried[i]));
    for (const auto list : {&Phase::reads, &Phase::carried, &Phase::initial, &Phase::results})
      (fused.*list).insert((fused.*list).end(), (phase.*list).begin(), (phase.*list).end());
  }
  path.phases = {std::move(fused)};
  path.known_sources = {};
  return path;
}

}  // namespace cudapy::opt
