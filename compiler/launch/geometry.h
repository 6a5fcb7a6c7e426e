#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "compiler/ir/slots.h"

namespace cudapy::launch {

using Extents = std::array<int64_t, 3>;

/// The block that a kernel sees when the launch names none.
constexpr Extents default_block(const Extents& threads) {
  if (threads[1] == 1 && threads[2] == 1) return {256, 1, 1};
  return {32, 8, 1};
}

/// How a form of a kernel lays the user's threads on real ones.
struct Mapping {
  /// The user's axis that runs along each real one.
  std::array<int, 3> axis = {0, 1, 2};
  /// By real axis: how many of the user's threads one real thread runs.
  Extents tile = {1, 1, 1};
  /// The real block; zeros for the one that the user's program sees.
  Extents block = {0, 0, 0};
  /// If not 0, there are at most this many blocks along the first real axis, and each loops over its share.
  int64_t max_blocks = 0;
};

constexpr Extents kMaxGrid = {2147483647, 65535, 65535};

/// Calls `launch(grid, block)` once, or for each part of a launch that one grid cannot hold, having set the origin
/// slots. The extent and block slots must be filled in, and no extent may be 0.
template <class Launch>
void for_each_grid(const Mapping& mapping, uint64_t* slots, const Launch& launch) {
  Extents block = mapping.block;
  Extents blocks{};
  for (int real = 0; real < 3; ++real) {
    const int axis = mapping.axis[real];
    if (block[real] == 0) block[real] = static_cast<int64_t>(slots[ir::kBlockSlot + axis]);
    const auto threads = static_cast<int64_t>(slots[ir::kExtentSlot + axis]);
    blocks[real] = threads == 1 ? 1 : (threads - 1) / (block[real] * mapping.tile[real]) + 1;
  }
  if (mapping.max_blocks != 0) blocks[0] = std::min(blocks[0], mapping.max_blocks);
  Extents origin{};
  for (origin[2] = 0; origin[2] < blocks[2]; origin[2] += kMaxGrid[2]) {
    for (origin[1] = 0; origin[1] < blocks[1]; origin[1] += kMaxGrid[1]) {
      for (origin[0] = 0; origin[0] < blocks[0]; origin[0] += kMaxGrid[0]) {
        Extents grid{};
        for (int real = 0; real < 3; ++real) {
          slots[ir::kOriginSlot + real] = origin[real];
          grid[real] = std::min(kMaxGrid[real], blocks[real] - origin[real]);
        }
        launch(grid, block);
      }
    }
  }
}

}  // namespace cudapy::launch
