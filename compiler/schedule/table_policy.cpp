// Which tiles suit a loop whose threads form a table.

#include "compiler/analysis/weight.h"
#include "compiler/schedule/policy.h"

namespace cudapy::opt {
namespace {

constexpr int64_t kNarrowestSide = 16;
constexpr int64_t kStagedBytes = 128;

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

/// Of the loop in a table.
struct TableWork {
  /// For each of the user's threads.
  int64_t weight = 1;
  int64_t registers = 0;
  /// For a row and a column together: what their threads share.
  int64_t shared_registers = 0;
  int64_t terms = 0;
  int64_t bytes = 0;
};

TableWork work_in_table(const Phase& phase, const Reuse& reuse) {
  TableWork work{
      .terms = std::ssize(std::ranges::max(reuse.sides, {}, [](const auto& side) { return side.terms.size(); }).terms),
      .bytes = bytes_of(reuse.sides[0].terms) + bytes_of(reuse.sides[1].terms)};
  std::vector<ir::Expr> own;
  for (size_t i = 0; i < phase.carried.size(); ++i) {
    const bool is_own = reuse.sides[0].varies[i] && reuse.sides[1].varies[i];
    (is_own ? work.registers : work.shared_registers) += registers_for({phase.carried[i]});
    if (is_own) own.push_back(reuse.next[i]);
  }
  work.weight = std::max(weight_of(own), 1);
  work.registers = std::max<int64_t>(work.registers, 1);
  return work;
}

// A loop over the staged iterations measured a quarter slower than writing them all out.
void add_depths(StagedTiles tiles, const TableWork& work, int64_t staged_bytes, int64_t parts,
                std::vector<Schedule>& to) {
  constexpr int64_t kLongestUnrolled = 1280;
  const int64_t unrolled = kLongestUnrolled / (tiles.each[0] * tiles.each[1] * work.weight);
  const int64_t most = std::min(staged_bytes / work.bytes, std::max(unrolled, std::min<int64_t>(2 * unrolled, 8)));
  for (int64_t depth = power_below(most); depth > 0; depth /= 2) {
    tiles.depth = tiles.unroll = depth;
    to.push_back({tiles, parts});
  }
}

// A small tile is through its iterations long before the next arrive, so many are on their way.
void add_deep(StagedTiles tiles, const TableWork& work, std::vector<Schedule>& to) {
  constexpr int64_t kBytesOfStage = 16 << 10;
  tiles.stages = 4;
  const int64_t bytes = work.bytes * (tiles.covered(0) + tiles.covered(1)) / 2;
  for (tiles.depth = std::min<int64_t>(power_below(kBytesOfStage / bytes), 128); tiles.depth >= 8; tiles.depth /= 2) {
    tiles.unroll = std::min<int64_t>(tiles.depth, 32);
    to.push_back({tiles});
  }
}

}  // namespace

void add_tiles(const Summary& summary, const Facts& facts, std::vector<Schedule>& to) {
  constexpr int64_t kSmallestTable = 4096;
  constexpr int64_t kShortestPart = 256;
  constexpr int64_t kLongInOrder = 4096;
  constexpr int kFullDeviceBits = 16;
  if (!summary.reuse) return;
  const Reuse& reuse = *summary.reuse;
  const Phase& phase = summary.path.phases[0];
  const std::array most = most_along(summary.path, reuse);
  const TableWork work = work_in_table(phase, reuse);
  const auto [weight, registers, shared_registers, terms, bytes] = work;
  const int64_t length = length_of(phase.iterations, facts);
  if (std::min(most[0], most[1]) < (length >= kShortestPart / 2 ? 2 : kNarrowestSide) ||
      registers + shared_registers > 16 || weight > 200 * terms || length * terms < 32)
    return;

  // The largest tile that registers allow, and that leaves blocks for every processor.
  int64_t copies = phase.carried.size() == 1 ? 64 : power_below(64 / (registers + shared_registers / 4));
  copies = std::min(copies, power_below(std::max<int64_t>(256 * terms / weight, 4)));
  const int64_t threads = power_of_two(useful_thread_bits(reuse, facts.launch));
  const bool may_split = !summary.folds[0].in_order && summary.folds[0].selections.empty();
  const int64_t wanted = std::min(copies, std::max<int64_t>(most[0] * most[1] / kWarp, 1)) << kFullDeviceBits;
  const int64_t parts = may_split && threads * 4 <= wanted ? parts_for(threads, wanted, length, kShortestPart) : 1;
  if (parts == 1 && threads < power_of_two(kFewThreadBits) && length >= kLongInOrder && weight <= 4) {
    // The time is that of one thread's sum, so each has a real thread, and enough is staged to cover the wait for more.
    return add_deep({.lanes = {4, 8}, .each = {1, 1}, .resident = 1}, work, to);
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
    const int64_t least = tiles.on_matrix_units == (side == 0) ? 8 : 4;
    while (tiles.covered(side) > std::max(most[side], least * (tiles.on_matrix_units ? 2 : 1))) {
      const bool has_spare_lanes = tiles.lanes[side] > (tiles.each[side] > 2 ? 8 : least);
      (has_spare_lanes ? tiles.lanes : tiles.each)[side] /= 2;
    }
  }
  copies = tiles.each[0] * tiles.each[1];
  // Narrow loads in flight take more registers than wide ones.
  const bool is_crowded = copies * registers > 64 || (terms == 1 && reuse.sides[0].run + reuse.sides[1].run == 2);
  if (is_crowded && is_large) tiles.lanes[0] /= 2;
  const bool is_tight = copies * registers == 64 && (shared_registers > 0 || terms > 2);
  tiles.resident = std::max<int64_t>((is_crowded ? 256 : is_tight ? 384 : 512) / tiles.block_threads(), 1);
  if (copies * weight <= 16 && parts == 1 && length >= kShortestPart / 2 && !tiles.on_matrix_units)
    add_deep(tiles, work, to);
  add_depths(tiles, work, (is_large ? 2 : 1) * kStagedBytes, parts, to);
  if (parts == 1) return;
  for (size_t i = 0, count = to.size(); i < count; ++i) to.push_back({to[i].layout});
}

void add_sweeps(const Summary& summary, const Facts& facts, Candidates& to) {
  // A shorter inner loop does better written out, with the thread's own row in registers.
  constexpr int64_t kShortestInner = 24;
  constexpr int kFewestThreadBits = 9;
  constexpr int kBitsOfBlocks = 9;
  if (!summary.reuse) return;
  const Phase& phase = summary.path.phases[0];
  const TableWork work = work_in_table(phase, *summary.reuse);
  const int64_t columns = power_above(length_of(summary.path.axes[summary.path.swept_axis].count, facts));
  const int64_t length = length_of(phase.iterations, facts) * work.terms;
  const int64_t rows = std::min(most_along(summary.path, *summary.reuse)[0], power_of_two(facts.launch.thread_bits));
  if (columns < 8 || rows < kNarrowestSide || length < 8 || work.registers + work.shared_registers > 8 ||
      work.weight > 100)
    return;

  const int64_t copies = std::min(power_below(64 / (work.registers + work.shared_registers / 4)),
                                  power_below(std::max<int64_t>(256 * work.terms / work.weight, 4)));
  // Each row has one real thread for the outer loop, so few rows make wide tiles.
  const int64_t covered =
      std::clamp<int64_t>(power_of_two(facts.launch.thread_bits - kBitsOfBlocks), 16, std::min<int64_t>(rows, 128));
  StagedTiles tiles;
  tiles.each[0] = std::min(covered / 4, power_of_two((std::countr_zero(static_cast<uint64_t>(copies)) + 1) / 2));
  tiles.lanes[0] = covered / tiles.each[0];
  tiles.each[1] = std::min(copies / tiles.each[0], std::min<int64_t>(columns / 8, 8));
  tiles.lanes[1] = std::clamp<int64_t>(128 / tiles.lanes[0], 8, columns / tiles.each[1]);
  tiles.resident = std::max<int64_t>(384 / tiles.block_threads(), 1);
  const bool is_likely = length >= kShortestInner && facts.launch.thread_bits >= kFewestThreadBits;
  add_depths(tiles, work, kStagedBytes, 1, is_likely ? to.likely : to.possible);
}

void add_narrow_tiles(const Summary& summary, const Facts& facts, std::vector<Schedule>& to) {
  constexpr int kFirstWithCopies = 80;
  constexpr int kHopper = 90;
  constexpr int64_t kShortestPart = 512;
  if (!summary.reuse || !summary.narrow || facts.target.architecture < kFirstWithCopies) return;
  const std::array most = most_along(summary.path, *summary.reuse);
  const int64_t length = length_of(summary.path.phases[0].iterations, facts);
  if (std::min(most[0], most[1]) < kNarrowestSide || length < kNarrowestSide) return;
  const int64_t threads = power_of_two(useful_thread_bits(*summary.reuse, facts.launch));
  const int64_t blocks = power_below(facts.target.processors);

  NarrowTiles tiles{.by_groups = facts.target.architecture == kHopper};
  // Only a long loop repays a tile so large that no other block can run during its start and end.
  if (!tiles.by_groups || length < 1024 || threads < blocks * tiles.covered(0) * tiles.covered(1)) {
    tiles.columns = 128;
    tiles.stages = 3;
    tiles.resident = 2;
  }
  tiles.columns = std::clamp(most[1], NarrowTiles::kSlabRows, tiles.columns);
  if (most[0] <= NarrowTiles::kSlabRows) tiles.groups = 1;
  // A warp that loads its own operands should use each twice.
  if (!tiles.by_groups && tiles.groups == 2) std::swap(tiles.groups, tiles.slabs);
  const int64_t covered = std::min(tiles.covered(0), most[0]) * std::min(tiles.covered(1), most[1]);
  const int64_t parts = parts_for(threads / covered, blocks * tiles.resident, length, kShortestPart);
  for (; tiles.stages >= 2; --tiles.stages) to.insert(to.end(), {{tiles, parts}, {tiles}});
}

}  // namespace cudapy::opt
