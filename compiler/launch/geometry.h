#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "compiler/ir/evaluate.h"
#include "compiler/ir/slots.h"
#include "compiler/schedule/mapping.h"

namespace cudapy::launch {

using opt::Extents;
using opt::Mapping;

/// The block that a kernel sees when the launch names none.
constexpr Extents default_block(const Extents& threads) {
  if (threads[1] == 1 && threads[2] == 1) return {256, 1, 1};
  return {32, 8, 1};
}

constexpr Extents kMaxGrid = {2147483647, 65535, 65535};

template <class Launch>
void for_each_grid_of_step(const Mapping& mapping, int processors, uint64_t* slots, const Launch& launch) {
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

/// Calls `launch(grid, block)` for each step, or for each part of a step that one grid cannot hold, having set the step
/// and origin slots. The other slots must be filled in, and no extent may be 0.
template <class Launch>
void for_each_grid(const Mapping& mapping, int processors, uint64_t* slots, const Launch& launch) {
  for (int step = 0; step < mapping.steps; ++step) {
    slots[ir::kStepSlot] = step;
    for_each_grid_of_step(mapping, processors, slots, launch);
  }
}

}  // namespace cudapy::launch
