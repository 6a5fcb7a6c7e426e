#pragma once

#include <vector>

#include "compiler/schedule/apply/draft.h"
#include "compiler/schedule/folds.h"
#include "compiler/schedule/mapping.h"

namespace cudapy::opt {

/// Whether the path's loops can be cut into parts. Step n of the launch then runs the parts of loop n, and one more
/// step does the rest. Each works out afresh all that lies between the loops.
bool can_split(const MainPath& path, const std::vector<Fold>& folds);

/// The outcome of each part of each loop, for each of the user's threads, in the launch's scratch memory.
class Partials {
 public:
  Partials(Draft& draft, const MainPath& path, const std::vector<Fold>& folds, int64_t parts);

  void put(size_t phase, ir::Expr part, const PathThread& thread, const Exprs& outcome);
  Exprs get(size_t phase, ir::Expr part, const PathThread& thread);

  struct Stretch {
    ir::Expr first;
    ir::Expr count;
  };
  /// The share of `count` items that falls to `part`. It starts at a multiple of `granule`.
  Stretch stretch_of(ir::Expr part, ir::Expr count, int64_t granule);

  int64_t parts() const { return parts_; }
  ir::Expr step() const;
  /// From the grids of the steps that run parts, and of the last.
  Mapping mapping(Mapping of_parts, const Mapping& of_last) const;

 private:
  struct Column {
    ir::Type type;
    /// Its start, for each of the parts and threads.
    int64_t bytes_before;
  };

  ir::Expr pointer_to_column(const Column& column);
  ir::Expr index_of(ir::Expr part, const PathThread& thread);

  Draft& draft_;
  ir::Pool& pool_;
  int64_t parts_;
  ir::Expr threads_;
  /// By phase.
  std::vector<std::vector<Column>> columns_;
  int64_t bytes_ = 0;
};

}  // namespace cudapy::opt
