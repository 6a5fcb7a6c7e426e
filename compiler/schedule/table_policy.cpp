// Which tiles suit a loop whose threads form a table.

#include "compiler/analysis/weight.h"
#include "compiler/schedule/policy.h"

namespace cudapy::opt {
namespace {

constexpr int64_t kNarrowestSide = 16;
// From this length on, a loop repays deep stages, and tiles however narrow its table.
constexpr int64_t kShortestDeep = 128;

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
  /// Some term is converted from fewer than 32 bits.
  bool widens = false;
};

TableWork work_in_table(const MainPath& path, const Reuse& reuse) {
  const Phase& phase = path.phases[0];
  TableWork work{
      .terms = std::ssize(std::ranges::max(reuse.sides, {}, [](const auto& side) { return side.terms.size(); }).terms),
      .bytes = bytes_of(reuse.sides[0].terms) + bytes_of(reuse.sides[1].terms)};
  std::vector<ir::Expr> own;
  for (size_t i = 0; i < phase.carried.size(); ++i) {
    const bool is_own = reuse.sides[0].varies[i] && reuse.sides[1].varies[i];
    (is_own ? work.registers : work.shared_registers) += registers_for({phase.carried[i]});
    if (is_own) own.push_back(reuse.next[i]);
  }
  for (const Cell& cell : path.cells_in(phase.next)) work.widens |= size_bytes(cell.pointer->type.scalar) < 4;
  work.weight = std::max(weight_of(own), 1);
  work.registers = std::max<int64_t>(work.registers, 1);
  return work;
}

// A loop over the staged iterations measured a quarter slower than writing them all out.
int64_t unrolled_depth(const StagedTiles& tiles, const TableWork& work) {
  constexpr int64_t kLongestUnrolled = 1280;
  constexpr int64_t kStagedBytes = 128;
  const int64_t unrolled = kLongestUnrolled / (tiles.each[0] * tiles.each[1] * work.weight);
  return power_below(std::min(kStagedBytes / work.bytes, std::max(unrolled, std::min<int64_t>(2 * unrolled, 8))));
}

// The shallower ones are for GPUs with less shared memory.
void add_depths(StagedTiles tiles, int64_t parts, std::vector<Schedule>& to) {
  for (; tiles.depth > 0; tiles.depth /= 2) {
    tiles.unroll = std::min(tiles.unroll, tiles.depth);
    to.push_back({tiles, parts});
  }
}

// A small tile is through its iterations long before the next arrive, so many are on their way.
void stage_deeply(StagedTiles& tiles, const TableWork& work) {
  constexpr int64_t kBytesOfStage = 16 << 10;
  const bool is_single = tiles.each[0] * tiles.each[1] == 1;
  tiles.stages = 4;
  tiles.depth = std::min<int64_t>(power_below(2 * kBytesOfStage / (work.bytes * (tiles.covered(0) + tiles.covered(1)))),
                                  is_single ? 256 : 128);
  tiles.unroll = is_single ? tiles.depth : 32;
}

// A block of 128 real threads with `copies` each, cut down to a narrow table.
StagedTiles shape_of(int64_t copies, const std::array<int64_t, 2>& most, const Reuse& reuse, const TableWork& work) {
  StagedTiles tiles{.lanes = {8, 16}, .on_matrix_units = reuse.suits_matrix_units};
  tiles.each[1] = power_of_two(std::countr_zero(static_cast<uint64_t>(copies)) / 2);
  tiles.each[0] = copies / tiles.each[1];
  if (tiles.on_matrix_units) std::swap(tiles.each[0], tiles.each[1]);
  if (most[1] < tiles.covered(1) || (tiles.on_matrix_units && copies > 16)) std::swap(tiles.lanes[0], tiles.lanes[1]);
  // A convolution's guards and addresses are those of its columns, so a real thread should have few.
  if (work.terms > 2 && copies == 64 && most[0] >= 64 && most[1] >= 128) tiles = {{4, 32}, {16, 4}};
  for (const int side : {0, 1}) {
    const int64_t least = tiles.on_matrix_units == (side == 0) ? 8 : 4;
    while (tiles.covered(side) > std::max(most[side], least * (tiles.on_matrix_units ? 2 : 1))) {
      const bool has_spare_lanes = tiles.lanes[side] > (tiles.each[side] > 2 ? 8 : least);
      (has_spare_lanes ? tiles.lanes : tiles.each)[side] /= 2;
    }
  }
  return tiles;
}

// Chooses how far ahead the terms are staged, and how many real threads a processor should hold.
void choose_staging(StagedTiles& tiles, const Phase& phase, const Reuse& reuse, const TableWork& work, int64_t length) {
  const int64_t copies = tiles.each[0] * tiles.each[1];
  // Narrow loads in flight take more registers than wide ones, and copies take none.
  const bool has_narrow_loads = reuse.sides[0].run + reuse.sides[1].run == 2;
  // A squarer tile of eight or more has work enough to hide its loads, and deep stages would only crowd out blocks.
  const bool is_small = copies * work.weight <= 16 && (copies <= 4 || std::ranges::min(tiles.each) == 1);
  int64_t threads = copies * work.registers > 64 ? 256 : copies * work.registers == 64 ? 384 : 512;
  tiles.depth = tiles.unroll = unrolled_depth(tiles, work);
  if (tiles.on_matrix_units) {
    tiles.depth = tiles.unroll = copies > 16 ? 16 : 8;
    tiles.stages = copies > 16 ? 2 : 4;
    threads = 512;
  } else if (is_small && length >= kShortestDeep) {
    stage_deeply(tiles, work);
  } else if (work.terms > 2 && copies == 64) {
    tiles.depth = work.terms > 10 ? 2 : 4;
    tiles.unroll = 1;
    tiles.stages = 2;
  } else if (copies == 64 && work.registers == 1 && work.shared_registers == 0 &&
             (phase.outer != nullptr || has_narrow_loads)) {
    tiles.depth = 16;
    tiles.unroll = std::min<int64_t>(tiles.unroll, 8);
    tiles.stages = 2;
    threads = 512;
  }
  tiles.resident = std::max<int64_t>(threads / tiles.block_threads(), 1);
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
  const TableWork work = work_in_table(summary.path, reuse);
  const auto [weight, registers, shared_registers, terms, bytes, widens] = work;
  const int64_t length = length_of(phase.iterations, facts);
  if (std::min(most[0], most[1]) < (length >= kShortestDeep ? 2 : kNarrowestSide) ||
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
    StagedTiles tiles{.lanes = {4, 8}, .each = {1, 1}, .resident = 1};
    stage_deeply(tiles, work);
    return add_depths(tiles, 1, to);
  }
  if (threads * parts < power_of_two(kFewThreadBits) || (parts == 1 && most[0] * most[1] < kSmallestTable)) return;
  copies = std::min(copies, std::max<int64_t>(threads * parts >> kFullDeviceBits, 4));

  // A sum on the matrix units has two registers.
  if (reuse.suits_matrix_units) copies = std::min<int64_t>(copies, threads >= 1 << 22 ? 32 : 16);

  StagedTiles tiles = shape_of(copies, most, reuse, work);
  // Where the loop is nearly all of the time, a larger block loads less.
  const bool is_large = threads >= 1 << 23 && length >= 2048 && std::min(most[0], most[1]) > 256;
  if (is_large && tiles.on_matrix_units) tiles.lanes[1] *= 2;
  if (is_large && widens && terms == 1 && weight <= 2) tiles.lanes[0] *= 2;
  choose_staging(tiles, phase, reuse, work, length);
  // Three blocks to a processor have more registers, but four take a middling table in one wave.
  if (registers == 1 && shared_registers == 0 && terms == 1 && (threads <= 1 << 22 || widens))
    tiles.resident = 512 / tiles.block_threads();
  // The back end's time goes to the loops that are written out.
  if (!summary.earlier.empty()) tiles.unroll = tiles.depth = std::min<int64_t>(tiles.depth, 8);
  add_depths(tiles, parts, to);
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
  const TableWork work = work_in_table(summary.path, *summary.reuse);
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
  tiles.depth = tiles.unroll = unrolled_depth(tiles, work);
  add_depths(tiles, 1, is_likely ? to.likely : to.possible);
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
