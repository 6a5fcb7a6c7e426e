#pragma once

#include <array>

#include "compiler/schedule/apply/partials.h"
#include "compiler/schedule/reuse.h"

namespace cudapy::opt {

/// A block's tile in the table of the user's threads, and its part of their loop.
class TableBlock {
 public:
  /// `covered` is by side. `partials` is null unless the loop is split.
  TableBlock(Draft& draft, const MainPath& path, const Reuse& reuse, std::array<int64_t, 2> covered,
             Partials* partials);

  /// At these places in the tile.
  PathThread thread_at(ir::Expr row, ir::Expr column);
  /// For what depends only on that side.
  PathThread thread_along(int side, ir::Expr place);

  /// Whether it holds in some real thread of the block.
  ir::Expr any(ir::Expr condition);
  /// Leaves the results of the path's preface in shared memory. The threads that are made afterwards have them.
  void run_preface(ir::Expr is_needed, int64_t block_threads);
  /// Of a swept table: moves the tile along its rows.
  void start_at_column(ir::Expr first) { first_[1] = first; }

  /// The iterations that the block makes, which are none unless `is_needed`.
  Partials::Stretch iterations(const Phase& phase, ir::Expr is_needed, int64_t granule);
  ir::Expr part() const { return part_; }
  Mapping mapping(int64_t block_threads);

 private:
  /// One of `MainPath::prefaced`, by place along a side.
  struct Kept {
    ir::Expr name;
    ir::Expr value;
    int side;
    ir::Expr array;
  };

  PathThread placed(const std::array<ir::Expr, 2>& places);
  void run_preface_along(int side, ir::Expr place, ir::Expr is_needed, const std::vector<Kept>& kept);

  Draft& draft_;
  ir::Pool& pool_;
  const MainPath& path_;
  const Reuse& reuse_;
  std::array<int64_t, 2> covered_;
  Partials* partials_;
  int64_t parts_;
  ir::Expr part_ = nullptr;
  /// Placed in its batch, and no further.
  PathThread batch_;
  std::array<ir::Expr, 2> first_{};
  std::vector<Kept> kept_;
};

}  // namespace cudapy::opt
