#pragma once

#include <array>
#include <cstdint>

#include "compiler/ir/expr.h"

namespace cudapy::opt {

using Extents = std::array<int64_t, 3>;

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
  /// Shared memory that the form takes at launch. The user's kernel then has none.
  int64_t shared_bytes = 0;

  /// The kernel is launched this many times over, and `threads` may depend on the step.
  int steps = 1;
  /// If not null, the size of the scratch memory.
  ir::Expr scratch_bytes = nullptr;
};

}  // namespace cudapy::opt
