#pragma once

#include "compiler/passes/context.h"
#include "compiler/schedule/schedule.h"

namespace cudapy::opt {

struct TileLimits {
  int64_t copies = 1;
  int64_t block_threads = 256;
  /// By the user's axis: the most threads that it can have, where that is few; otherwise 0.
  std::array<uint16_t, 3> lengths{};
  /// The launch lasts about as long as its slowest warp, which is one with edge tiles.
  bool brief = false;
};

/// Chooses from the strides at which `body` walks its arrays. Gives the plans worth trying, the likeliest first.
std::vector<TilePlan> plan_tiles(Context& context, const ir::Block& body, const TileLimits& limits);

/// The work that the memory system does for each of the user's threads, in a body jammed under `plan`, in which
/// `first` is the tile's first index along the warp.
double memory_cost(Context& context, const ir::Block& jammed, const TilePlan& plan, ir::Expr first);

/// Sets the report's first line.
void report_plan(Context& context, const TilePlan& plan);

/// Says, by source line, which accesses of `jammed` are wide, and which checks of `as_written` it still has.
void report_interior(Context& context, const ir::Block& jammed, const ir::Block& as_written);

}  // namespace cudapy::opt
