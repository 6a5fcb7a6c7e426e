// Which tiles suit a loop whose threads form a table.

#include "compiler/analysis/weight.h"
#include "compiler/schedule/policy.h"

namespace cudapy::opt {
namespace {

constexpr int64_t kNarrowestSide = 16;

/// By side: a bound on its number of threads.
std::array<int64_t, 2> most_along(const MainPath& path, const Reuse& reuse) {
  std::array<int64_t, 2> most = {1, 1};
  for (const int side : {0, 1}) {
    for (const int axis : reuse.sides[side].axes)
      most[side] = std::min(most[side] * (path.axes[axis].most > 0 ? path.axes[axis].most : INT32_MAX), kLongestLoop);
  }
  return most;
}

int useful_thread_bits(const Reuse& reuse, const LaunchFacts& launch) {
  return launch.thread_bits - (reuse.is_triangular ? 1 : 0);
}

}  // namespace

void add_tiles(const Summary& summary, const Facts& facts, std::vector<Schedule>& to) {
  constexpr int64_t kSmallestTable = 4096;
  constexpr int64_t kLongestUnrolled = 1280;
  constexpr int64_t kStagedBytes = 128;
  constexpr int64_t kShortestPart = 256;
  constexpr int64_t kLongInOrder = 4096;
  constexpr int kFullDeviceBits = 16;
  if (!summary.reuse) return;
  const Reuse& reuse = *summary.reuse;
  const Phase& phase = summary.path.phases[0];
  const std::array most = most_along(summary.path, reuse);
  const int64_t weight = std::max(weight_of(reuse.next), 1);
  const int64_t registers = registers_for(phase.carried);
  const auto terms = static_cast<int64_t>(std::max(reuse.sides[0].terms.size(), reuse.sides[1].terms.size()));
  const int64_t length = length_of(phase.iterations, facts.launch);
  if (std::min(most[0], most[1]) < kNarrowestSide || registers > 16 || weight > 200 * terms || length * terms < 32)
    return;

  // The largest tile that registers allow, and that leaves blocks for every processor.
  int64_t copies = phase.carried.size() == 1 ? 64 : power_below(64 / registers);
  copies = std::min(copies, power_below(std::max<int64_t>(256 * terms / weight, 4)));
  const int64_t threads = power_of_two(useful_thread_bits(reuse, facts.launch));
  const bool may_split = !summary.folds[0].in_order && summary.folds[0].selections.empty();
  const int64_t wanted = std::min(copies, std::max<int64_t>(most[0] * most[1] / kWarp, 1)) << kFullDeviceBits;
  const int64_t parts = may_split && threads * 4 <= wanted ? parts_for(threads, wanted, length, kShortestPart) : 1;
  if (parts == 1 && threads < power_of_two(kFewThreadBits) && length >= kLongInOrder && weight <= 4) {
    // The time is that of one thread's sum, so each has a real thread, and enough is staged to cover the wait for more.
    const int64_t bytes = bytes_of(reuse.sides[0].terms) + bytes_of(reuse.sides[1].terms);
    const int64_t depth = power_below(8 * kStagedBytes / bytes);
    return to.push_back({StagedTiles{{8, 8}, {1, 1}, depth, std::min<int64_t>(depth, 32), 1}});
  }
  if (threads * parts < power_of_two(kFewThreadBits) || (parts == 1 && most[0] * most[1] < kSmallestTable)) return;
  copies = std::min(copies, std::max<int64_t>(threads * parts >> kFullDeviceBits, 4));

  // Where the loop is nearly all of the time, a larger block loads less. A sum on the matrix units has two registers.
  const bool is_large =
      weight <= 2 && terms == 1 && threads >= 1 << 23 && length >= 2048 && std::min(most[0], most[1]) > 256;
  if (reuse.suits_matrix_units) copies = std::min<int64_t>(copies, is_large ? 32 : 16);

  StagedTiles tiles{.lanes = {is_large ? 16 : 8, 16}, .on_matrix_units = reuse.suits_matrix_units};
  tiles.each[1] = power_of_two(std::countr_zero(static_cast<uint64_t>(copies)) / 2);
  tiles.each[0] = copies / tiles.each[1];
  if (tiles.on_matrix_units) std::swap(tiles.each[0], tiles.each[1]);
  if (most[1] < tiles.covered(1)) std::swap(tiles.lanes[0], tiles.lanes[1]);
  for (const int side : {0, 1}) {
    while (tiles.covered(side) > most[side]) (tiles.lanes[side] > 8 ? tiles.lanes : tiles.each)[side] /= 2;
  }
  copies = tiles.each[0] * tiles.each[1];
  // A wide block spreads the cost of many terms, whose loads are seldom side by side.
  if (terms > 2 && threads >= 1 << 22 && most[1] >= 2 * tiles.covered(1)) tiles.lanes[1] *= 2;
  // Narrow loads in flight take more registers than wide ones.
  const bool is_crowded = copies * registers > 64 || (terms == 1 && reuse.sides[0].run + reuse.sides[1].run == 2);
  if (is_crowded && is_large) tiles.lanes[0] /= 2;
  tiles.resident = std::max<int64_t>((is_crowded ? 256 : 512) / tiles.block_threads(), 1);
  // A loop over the staged iterations measured a quarter slower than writing them all out.
  const int64_t bytes = bytes_of(reuse.sides[0].terms) + bytes_of(reuse.sides[1].terms);
  const int64_t staged = (is_large ? 2 : 1) * kStagedBytes / bytes;
  const int64_t unrolled = kLongestUnrolled / (copies * weight);
  for (int64_t depth = power_below(std::min(staged, std::max(unrolled, std::min<int64_t>(2 * unrolled, 8)))); depth > 0;
       depth /= 2) {
    tiles.depth = tiles.unroll = depth;
    to.push_back({tiles, parts});
  }
  if (parts == 1) return;
  for (size_t i = 0, count = to.size(); i < count; ++i) to.push_back({to[i].layout});
}

void add_halves(const Summary& summary, const Facts& facts, std::vector<Schedule>& to) {
  constexpr int kFirstWithCopies = 80;
  constexpr int kHopper = 90;
  constexpr int64_t kShortestPart = 512;
  if (!summary.reuse || !summary.halves || facts.target.architecture < kFirstWithCopies) return;
  const std::array most = most_along(summary.path, *summary.reuse);
  const int64_t length = length_of(summary.path.phases[0].iterations, facts.launch);
  if (std::min(most[0], most[1]) < kNarrowestSide || length < kNarrowestSide) return;
  const int64_t threads = power_of_two(useful_thread_bits(*summary.reuse, facts.launch));
  const int64_t blocks = power_below(facts.target.processors);

  HalfTiles tiles{.by_groups = facts.target.architecture == kHopper};
  // Only a long loop repays a tile so large that no other block can run during its start and end.
  if (!tiles.by_groups || length < 1024 || threads < blocks * tiles.covered(0) * tiles.covered(1)) {
    tiles.columns = 128;
    tiles.stages = 3;
    tiles.resident = 2;
  }
  tiles.columns = std::clamp(most[1], HalfTiles::kSide, tiles.columns);
  if (most[0] <= HalfTiles::kSide) tiles.groups = 1;
  // A warp that loads its own operands should use each twice.
  if (!tiles.by_groups && tiles.groups == 2) std::swap(tiles.groups, tiles.slabs);
  const int64_t covered = std::min(tiles.covered(0), most[0]) * std::min(tiles.covered(1), most[1]);
  const int64_t parts = parts_for(threads / covered, blocks * tiles.resident, length, kShortestPart);
  for (; tiles.stages >= 2; --tiles.stages) to.insert(to.end(), {{tiles, parts}, {tiles}});
}

}  // namespace cudapy::opt
