#pragma once

#include "compiler/schedule/apply/predict_interior.h"
#include "compiler/schedule/tile_plan.h"

namespace cudapy::opt {

/// The user's threads, by the user's axis: launch constants.
using ThreadCounts = std::array<ir::Expr, 3>;

/// Writes a kernel whose real threads are laid out by a plan.
class TileBuilder {
 public:
  /// If `persistent`, the grid is small and each block loops over its share of the launch.
  TileBuilder(Context& context, const TilePlan& plan, const ThreadCounts& counts, bool persistent);

  /// Each real thread runs one of the user's.
  void add_single(const ir::Block& body);
  /// A tile that passes the test runs jammed copies of the interior.
  void add_jammed(const Interior& interior);
  /// Shares out the threads of the other tiles, and runs `body` for each. If `alone` has a loop, it runs instead for
  /// a thread that passes its test.
  void add_edges(const ir::Block& body, const Interior& alone);
  /// For the CPU device: a tile is a loop along axis 0, over the interior or else over `body`.
  void add_looped(const Interior& interior, const ir::Block& body);

  /// Makes what was added the kernel's body.
  Mapping finish();

  const TilePlan& plan() const { return plan_; }
  /// What has been added so far, and the interior within it.
  const ir::Block& draft() const { return tile_; }
  ir::Block& jammed() { return ir::Branch(tile_.statements[jammed_at_]).then(); }
  double cost() { return memory_cost(context_, jammed(), plan_, first_[plan_.axis[0]]); }

 private:
  using Indices = std::array<ir::Expr, 3>;

  /// The first of the user's threads in the tile of real thread `thread` of this block.
  Indices define_first(ir::Expr thread, ir::Block& out);
  ir::Expr is_inside(const Indices& indices);
  ir::Expr test_for(const Interior& interior, const Indices& first, const Extents& tile);
  ir::Block body_at(const ir::Block& body, const Indices& indices);
  /// Digit `place` of `number`, where the digits have these bases, the lowest first.
  ir::Expr digit_of(ir::Expr number, const Extents& bases, int place);
  ir::Expr named(ir::Expr e, ir::Block& out, const std::string& name = {});
  /// Runs one of the user's threads, if it is inside the launch.
  ir::Stmt edge_thread(const ir::Block& body, const Interior& alone, const Indices& indices);
  // In these, `edges` has a bit for each lane of a warp whose tile failed the test.
  ir::Stmt share_in_warp(const ir::Block& body, const Interior& alone, ir::Expr edges);
  ir::Stmt share_in_block(const ir::Block& body, const Interior& alone, ir::Expr edges);
  /// The user's thread number `item` among those of the tiles `edges` of `warp`.
  Indices define_item(ir::Expr warp, ir::Expr edges, ir::Expr item, ir::Block& out);
  ir::Expr tiles_in(ir::Expr edges);
  ir::Expr threads_in(ir::Expr edges);
  ir::Expr nth_set_bit(ir::Expr mask, ir::Expr n, ir::Block& out);
  void insert_before_jammed(ir::Stmt stmt);

  Context& context_;
  ir::Pool& pool_;
  TilePlan plan_;
  ThreadCounts counts_;
  bool persistent_;
  Span span_;
  ir::Expr thread_;
  /// By real axis.
  Indices blocks_{};
  Indices first_{};
  ir::Block tile_;
  size_t jammed_at_ = 0;
};

}  // namespace cudapy::opt
