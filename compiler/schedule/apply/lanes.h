#pragma once

#include "compiler/schedule/apply/draft.h"
#include "compiler/schedule/schedule.h"

namespace cudapy::opt {

/// The real threads that serve one row, and how they tell each other things. All of a block must make each call, or all
/// of a warp if no row reaches beyond one.
class Lanes {
 public:
  Lanes(Draft& draft, const SharedRows& rows);

  void meet();
  ir::Expr from_other_lane(ir::Expr value, int64_t distance);
  /// The first lane's.
  Exprs tell_others(const Exprs& values);
  /// Gives every lane what `merge` makes of all their values, in a fixed order.
  Exprs merge_all(Exprs own, FunctionRef<Exprs(const Exprs&, const Exprs&)> merge);

  /// Within the block, and within the row.
  ir::Expr row = nullptr;
  ir::Expr lane = nullptr;
  ir::Expr is_first = nullptr;

 private:
  Exprs publish(const Exprs& values, int64_t count, ir::Expr index, ir::Expr when);
  Exprs look_up(const Exprs& arrays, Exprs like, ir::Expr index);

  Draft& draft_;
  ir::Pool& pool_;
  SharedRows rows_;
  ir::Expr far_ = nullptr;
};

}  // namespace cudapy::opt
