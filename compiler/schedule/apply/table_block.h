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

  /// The iterations that the block makes. It makes none unless some thread of it has `is_needed`.
  Partials::Stretch iterations(ir::Expr is_needed, int64_t granule);
  ir::Expr part() const { return part_; }
  Mapping mapping(int64_t block_threads);

 private:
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
};

}  // namespace cudapy::opt
