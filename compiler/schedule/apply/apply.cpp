#include "compiler/schedule/apply/apply.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/schedule/apply/draft.h"
#include "compiler/schedule/apply/share_rows.h"
#include "compiler/schedule/apply/stage_tiles.h"

namespace cudapy::opt {
namespace {

void report_tiles(Context& context, const Summary& summary, const Reuse& reuse, const StagedTiles& tiles) {
  context.report.set_summary(fmt::format("tuned: a block runs {} x {} of your threads, and each real thread {} x {}",
                                         tiles.covered(0), tiles.covered(1), tiles.each[0], tiles.each[1]));
  if (tiles.on_matrix_units)
    context.report.say(summary.path.phases[0].span, "uses the float64 matrix units, where the GPU has them");
  for (const Reuse::Side& side : reuse.sides) {
    for (const Term& term : side.terms) {
      for (const Cell& cell : summary.path.cells_in({&term.value, 1})) {
        context.report.say(summary.path.phases[0].span,
                           fmt::format("the block loads {} once, into shared memory", context.name_of(cell.pointer)));
      }
    }
  }
}

void report_rows(Context& context, const Summary& summary, const SharedRows& rows) {
  context.report.set_summary(fmt::format("tuned: {} real threads share the loops of each of yours", rows.lanes()));
  for (size_t i = 0; i < summary.folds.size(); ++i) {
    context.report.say(
        summary.path.phases[i].span,
        summary.folds[i].in_order
            ? "they share the loads and the arithmetic, and one does in order what builds on the iteration before"
            : "they share out the iterations");
  }
}

}  // namespace

bool is_legal(const Schedule& schedule, const Summary& summary, const LaunchFacts& launch) {
  if (!most_positions(launch, summary.path)) return false;
  if (const auto* rows = std::get_if<SharedRows>(&schedule)) return is_legal(*rows, summary.path, summary.folds);
  return summary.reuse && is_legal(std::get<StagedTiles>(schedule), *summary.reuse);
}

Mapping apply(Context& context, const Summary& summary, const Schedule& schedule) {
  context.report.say({}, "schedule: " + to_text(schedule));
  if (const auto* tiles = std::get_if<StagedTiles>(&schedule); tiles != nullptr && summary.reuse) {
    report_tiles(context, summary, *summary.reuse, *tiles);
    return stage_tiles(context, summary.path, *summary.reuse, *tiles);
  }
  report_rows(context, summary, std::get<SharedRows>(schedule));
  return share_rows(context, summary.path, summary.folds, std::get<SharedRows>(schedule));
}

}  // namespace cudapy::opt
