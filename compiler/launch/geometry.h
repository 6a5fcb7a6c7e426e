#pragma once

// The grids of a launch. A standalone file holds a copy of this text, so it is C++17 and names nothing of the IR.

#include <algorithm>
#include <array>
#include <cstdint>

#include "compiler/ir/evaluate.h"
#include "compiler/ir/slots.h"

namespace cudapy::launch {

using Extents = std::array<int64_t, 3>;

/// The block that a kernel sees when the launch names none.
constexpr Extents default_block(const Extents& threads) {
  return threads[1] == 1 && threads[2] == 1 ? Extents{256, 1, 1} : Extents{32, 8, 1};
}

constexpr Extents kMaxGrid = {2147483647, 65535, 65535};

constexpr int64_t blocks_for(int64_t threads, int64_t covered) { return (threads - 1) / covered + 1; }

constexpr int64_t whole_blocks(int64_t threads, int64_t block) { return blocks_for(threads, block) * block; }

/// Calls `start(origin, grid)` once, or several times if one grid cannot hold the blocks.
template <class Start>
void split_into_grids(const Extents& blocks, const Start& start) {
  const auto extent = [&](int axis, int64_t first) { return std::min(kMaxGrid[axis], blocks[axis] - first); };
  for (int64_t z = 0; z < blocks[2]; z += kMaxGrid[2])
    for (int64_t y = 0; y < blocks[1]; y += kMaxGrid[1])
      for (int64_t x = 0; x < blocks[0]; x += kMaxGrid[0]) start({x, y, z}, {extent(0, x), extent(1, y), extent(2, z)});
}

template <class AnyMapping, class Start>
void for_each_grid_of_step(const AnyMapping& mapping, int processors, uint64_t* slots, const Start& start) {
  Extents block = mapping.block;
  Extents blocks{};
  int64_t room = std::min(mapping.blocks_per_processor * processors, kMaxGrid[1]);
  for (int real = 0; real < 3; ++real) {
    const int axis = mapping.axis[real];
    if (mapping.block[0] == 0) block[real] = static_cast<int64_t>(slots[ir::kBlockSlot + axis]);
    const auto formula = mapping.threads[real];
    const auto threads =
        formula != nullptr ? evaluate(formula, slots) : static_cast<int64_t>(slots[ir::kExtentSlot + axis]);
    blocks[real] = threads == 1 ? 1 : blocks_for(threads, mapping.block[0] == 0 ? block[real] : mapping.covered[real]);
    if (room == 0) continue;
    blocks[real] = std::min(blocks[real], room);
    room /= blocks[real];
  }
  split_into_grids(blocks, [&](const Extents& origin, const Extents& grid) {
    std::copy(origin.begin(), origin.end(), slots + ir::kOriginSlot);
    start(grid, block);
  });
}

/// Calls `start(grid, block)` for each step of an `opt::Mapping`, or for each part of a step that one grid cannot hold,
/// having set the step and origin slots. The other slots must be filled in, and no extent may be 0.
template <class AnyMapping, class Start>
void for_each_grid(const AnyMapping& mapping, int processors, uint64_t* slots, const Start& start) {
  for (int step = 0; step < mapping.steps; ++step) {
    slots[ir::kStepSlot] = step;
    for_each_grid_of_step(mapping, processors, slots, start);
  }
}

}  // namespace cudapy::launch
