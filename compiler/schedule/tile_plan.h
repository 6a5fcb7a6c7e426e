#pragma once

#include "compiler/passes/context.h"
#include "compiler/schedule/mapping.h"

namespace cudapy::opt {

constexpr int64_t kWarp = 32;
/// Of one load or store.
constexpr int64_t kWidestBytes = 16;

/// How the user's threads are laid on real ones. All is by real axis; axis 0 runs along the warp.
struct TilePlan {
  /// The user's axis.
  std::array<int, 3> axis = {0, 1, 2};
  /// Real threads to a block: powers of two.
  Extents lanes = {1, 1, 1};
  /// The user's threads to a real one: powers of two.
  Extents tile = {1, 1, 1};
  /// Along axis 0 a tile's threads are `lanes[0]` apart, so that narrow accesses of a warp fall side by side.
  /// Otherwise they are neighbours, so that their accesses merge.
  bool spread = false;

  int64_t copies() const { return tile[0] * tile[1] * tile[2]; }
  int64_t block_threads() const { return lanes[0] * lanes[1] * lanes[2]; }
  int64_t spacing(int real) const { return real == 0 && spread ? lanes[0] : 1; }
};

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
