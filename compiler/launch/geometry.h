#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "compiler/ir/evaluate.h"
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
  /// The real block; zeros for the one that the user's program sees.
  Extents block = {0, 0, 0};
  /// By real axis: how many of the user's threads a block runs, if `block` is given.
  Extents covered = {0, 0, 0};
  /// By real axis: the number of threads where it is not the user's own, as in a flattened grid-stride loop. The
  /// program owns these.
  std::array<ir::Expr, 3> threads{};
  /// If not 0, the grid has at most this many blocks for each processor, and each loops over its share.
  int64_t blocks_per_processor = 0;
};

constexpr Extents kMaxGrid = {2147483647, 65535, 65535};

/// Calls `launch(grid, block)` once, or for each part of a launch that one grid cannot hold, having set the origin
/// slots. The other slots must be filled in, and no extent may be 0.
template <class Launch>
void for_each_grid(const Mapping& mapping, int processors, uint64_t* slots, const Launch& launch) {
  Extents block = mapping.block;
  Extents blocks{};
  int64_t room = std::min(mapping.blocks_per_processor * processors, kMaxGrid[1]);
  for (int real = 0; real < 3; ++real) {
    const int axis = mapping.axis[real];
    if (mapping.block[0] == 0) block[real] = static_cast<int64_t>(slots[ir::kBlockSlot + axis]);
    const ir::Expr formula = mapping.threads[real];
    const auto threads =
        formula != nullptr ? ir::evaluate(formula, slots) : static_cast<int64_t>(slots[ir::kExtentSlot + axis]);
    blocks[real] = threads == 1 ? 1 : (threads - 1) / (mapping.block[0] == 0 ? block[real] : mapping.covered[real]) + 1;
    if (room == 0) continue;
    blocks[real] = std::min(blocks[real], room);
    room /= blocks[real];
  }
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
