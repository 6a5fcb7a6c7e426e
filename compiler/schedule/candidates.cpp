#include "compiler/schedule/candidates.h"

#include <algorithm>
#include <bit>

#include "compiler/analysis/polynomial.h"
#include "compiler/analysis/weight.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/apply/share_rows.h"
#include "compiler/schedule/tile_plan.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// With more threads than this, the device has enough loads in flight when each is a real one.
constexpr int kFewThreadBits = 14;
// Enough real threads to fill it.
constexpr int kFullDeviceBits = 17;

int64_t power_of_two(int bits) { return int64_t{1} << std::max(bits, 0); }

int64_t power_below(int64_t limit) {
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(limit, 1)));
}

int64_t most_along(const MainPath& path, const std::vector<int>& axes) {
  int64_t most = 1;
  for (const int axis : axes)
    most = std::min(most * (path.axes[axis].most > 0 ? path.axes[axis].most : INT32_MAX), kLongestLoop);
  return most;
}

void add_tiles(const MainPath& path, const Reuse& reuse, const LaunchFacts& launch, std::vector<Schedule>& to) {
  constexpr int64_t kNarrowestSide = 16;
  constexpr int64_t kSmallestTable = 4096;
  constexpr int64_t kLongestUnrolled = 1280;
  constexpr int64_t kStagedBytes = 128;
  const std::array most = {most_along(path, reuse.sides[0].axes), most_along(path, reuse.sides[1].axes)};
  const int64_t weight = std::max(weight_of(reuse.next), 1);
  const int64_t registers = registers_for(path.phases[0].carried);
  const auto terms = static_cast<int64_t>(std::max(reuse.sides[0].terms.size(), reuse.sides[1].terms.size()));
  if (std::min(most[0], most[1]) < kNarrowestSide || most[0] * most[1] < kSmallestTable || registers > 16 ||
      weight > 200 * terms)
    return;

  // The largest tile that registers allow, and that leaves blocks for every processor.
  const int bits = launch.thread_bits - (reuse.is_triangular ? 1 : 0);
  int64_t copies = registers <= 2 ? 64 : power_below(64 / registers);
  copies = std::min(
      {copies, power_below(std::max<int64_t>(256 * terms / weight, 4)), std::max<int64_t>(power_of_two(bits - 16), 4)});
  StagedTiles tiles{.lanes = {8, 16}, .on_matrix_units = reuse.suits_matrix_units};
  tiles.each[1] = power_of_two(std::countr_zero(static_cast<uint64_t>(copies)) / 2);
  tiles.each[0] = copies / tiles.each[1];
  if (most[1] < tiles.covered(1)) std::swap(tiles.lanes[0], tiles.lanes[1]);
  for (const int side : {0, 1}) {
    while (tiles.covered(side) > most[side]) (tiles.lanes[side] > 8 ? tiles.lanes : tiles.each)[side] /= 2;
  }
  copies = tiles.each[0] * tiles.each[1];
  // A wide block spreads the cost of many terms, whose loads are seldom side by side.
  if (terms > 2 && bits >= 22 && most[1] >= 2 * tiles.covered(1)) tiles.lanes[1] *= 2;
  // Narrow loads in flight take more registers than wide ones.
  const bool is_crowded = copies * registers > 64 || (terms == 1 && reuse.sides[0].run + reuse.sides[1].run == 2);
  tiles.resident = std::max<int64_t>((is_crowded ? 256 : 512) / tiles.block_threads(), 1);
  // A loop over the staged iterations measured a quarter slower than writing them all out.
  const int64_t bytes = bytes_of(reuse.sides[0].terms) + bytes_of(reuse.sides[1].terms);
  for (int64_t depth = power_below(std::min(kStagedBytes / bytes, kLongestUnrolled / (copies * weight))); depth > 0;
       depth /= 2) {
    tiles.depth = tiles.unroll = depth;
    to.emplace_back(tiles);
  }
}

struct Layout {
  /// A loop walks along memory in which the next thread is far away; across memory in which it is near.
  bool along = false;
  bool across = false;
  /// An array is walked by more than one loop.
  bool repeats = false;
};

Layout layout_of(const MainPath& path) {
  Layout layout;
  Polynomials polynomials;
  const std::vector<int> axes = path.axes_in(kAnyAxis);
  std::vector<const Facts::Array*> walked;
  for (const Phase& phase : path.phases) {
    std::vector<Expr> values = phase.next;
    for (const Write& write : phase.writes) values.push_back(write.value);
    std::vector<Cell> cells = path.cells_in(values);
    for (const Write& write : phase.writes) cells.push_back(write.cell);
    const auto earlier = walked;
    for (const Cell& cell : cells) {
      const uint32_t sources = path.sources_of(cell.offset);
      if ((sources & kCounter) == 0 || (sources & kAnyAxis) == 0) continue;
      const bool is_near = std::ranges::any_of(polynomials(cell.offset).terms(), [&](const Polynomial::Term& term) {
        const uint32_t of_term = path.sources_of(term.atoms[0]);
        return term.degree() == 1 && std::abs(term.coefficient) <= kLongestStep && (of_term & kAnyAxis) != 0 &&
               (of_term & kRead) == 0;
      });
      const bool is_own = std::ranges::all_of(axes, [&](int axis) { return (sources >> axis & 1) != 0; });
      layout.across |= is_near && !is_along(cell, phase.counter);
      layout.along |= !is_near && is_own && is_along(cell, phase.counter);
      layout.repeats |= std::ranges::count(earlier, cell.array) > 0;
      walked.push_back(cell.array);
    }
  }
  return layout;
}

void add_rows(const Summary& summary, const LaunchFacts& launch, std::vector<Schedule>& to) {
  constexpr int kHeaviestStep = 40;
  constexpr int kLightestShared = 16;
  constexpr int kHeaviestIteration = 400;
  const Layout layout = layout_of(summary.path);
  const bool are_few = launch.thread_bits <= kFewThreadBits && launch.iteration_bits >= 8;
  if (!are_few && (!layout.along || layout.across)) return;
  int step = 0;
  int iteration = 0;
  size_t terms = 0;
  bool writes = false;
  for (size_t i = 0; i < summary.folds.size(); ++i) {
    const Phase& phase = summary.path.phases[i];
    std::vector<Expr> values = phase.next;
    for (const Write& write : phase.writes) values.push_back(write.value);
    iteration += weight_of(values);
    if (summary.folds[i].in_order) step = std::max(step, weight_of(summary.folds[i].steps));
    terms = std::max(terms, summary.folds[i].terms.size());
    writes |= !phase.writes.empty();
  }
  if (step > kHeaviestStep || iteration > kHeaviestIteration) return;
  // Loads that the cache serves, and little arithmetic, leave nothing to share.
  if (!layout.along && !layout.across && iteration < 4 * step + kLightestShared) return;
  const int64_t length = power_of_two(launch.iteration_bits);
  if (is_ragged(summary.path) && step <= 12) {
    // A warp takes as long as its longest row, so it should have few.
    const int64_t near = length >= 64 ? 16 : 8;
    to.emplace_back(SharedRows{.near = near, .rows = 2 * kWarp / near, .each = 4, .resident = 16});
  }
  if (is_ragged(summary.path)) return;

  // The more there is to do in order, the more rows a warp should do it for at once.
  SharedRows rows{.near = step <= 4 ? 8 : step <= 12 ? 4 : 2, .each = iteration > 200 ? 4 : terms > 2 ? 8 : 16};
  if (layout.across && !layout.along) rows.near = 1;
  rows.near = std::min(rows.near, length / 16);
  rows.rows = std::min(kWarp / rows.near, power_of_two(launch.thread_bits - 7));
  rows.rows = std::max<int64_t>(rows.rows, rows.near == 1 ? 8 : 1);
  if (rows.near > 1) rows.near = kWarp / rows.rows;
  // Many lanes to a row fill the device from few rows, and keep few rows in the cache between their loops. Too many
  // leave too few rows being folded at once.
  int64_t lanes = power_of_two(kFullDeviceBits - launch.thread_bits);
  if (layout.repeats) lanes = std::max(lanes, std::min<int64_t>(length / 32, writes ? 64 : 32));
  lanes = std::min({lanes, length / rows.each, 512 / rows.rows});
  rows.far = std::max<int64_t>({lanes / rows.near, kWarp / (rows.near * rows.rows), 1});
  if (rows.far == 1) rows.rows *= 2;
  for (; rows.block_threads() >= kWarp; (rows.each > 4 ? rows.each : rows.far) /= 2) {
    const bool is_crowded = rows.each * static_cast<int64_t>(terms) > 16;
    rows.resident = std::max<int64_t>(kMaxBlockThreads / (is_crowded ? 2 : 1) / rows.block_threads(), 1);
    to.emplace_back(rows);
  }
}

}  // namespace

std::vector<Schedule> candidates(const Summary& summary, const LaunchFacts& launch) {
  std::vector<Schedule> schedules;
  // Many atomics cost more than the loops, unless they are combined.
  if (launch.thread_bits > kFewThreadBits && contains(summary.path.rest, Kind::Atomic)) return schedules;
  if (summary.reuse && launch.thread_bits >= kFewThreadBits) add_tiles(summary.path, *summary.reuse, launch, schedules);
  add_rows(summary, launch, schedules);
  return schedules;
}

}  // namespace cudapy::opt
