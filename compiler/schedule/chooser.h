#pragma once

#include <vector>

#include "compiler/schedule/tile_plan.h"

namespace cudapy::opt {

/// Chooses how to lay out the threads of a kernel that cannot tell how they are arranged, and reports what it declines.
/// It rewrites nothing. The pipeline asks in this order, between its passes.
class Chooser {
 public:
  explicit Chooser(Context& context);

  /// For a launch that is too small to tune.
  TilePlan plain_plan();

  /// Each iteration of a grid-stride loop is now a thread.
  void note_flattened();
  void size_blocks(const ir::Block& body, bool combines_atomics);
  /// If not, each real thread runs one of the user's, by `single_plan`.
  bool may_tile_source(const ir::Block& body);
  bool may_tile_interior(const ir::Block& interior);
  TilePlan single_plan(const ir::Block& body);
  TilePlan cpu_plan(const ir::Block& interior);

  /// Says whether a tile may have several threads.
  bool limit_copies(const ir::Block& interior);
  /// Those worth trying, the likeliest first.
  std::vector<TilePlan> plans(const ir::Block& interior) { return plan_tiles(context_, interior, limits_); }
  /// Whether another plan is legal; and some that may be, for `tune` to time.
  bool allows(const TilePlan& plan, const ir::Block& interior) const;
  std::vector<Schedule> alternatives(const TilePlan& chosen) const;
  /// Whether another plan might serve memory better.
  static bool has_narrow_access(const ir::Block& jammed);
  /// See `Module::resident_blocks`.
  static int resident_blocks(const TilePlan& plan, const ir::Block& jammed);

 private:
  bool decline(Span span, const std::string& reason);
  bool loops_along_own_rows(const ir::Block& body);

  Context& context_;
  const LaunchFacts& launch_;
  TileLimits limits_;
  bool flattened_ = false;
  bool combines_atomics_ = false;
  bool may_jam_ = false;
  int weight_ = 1;
};

}  // namespace cudapy::opt
