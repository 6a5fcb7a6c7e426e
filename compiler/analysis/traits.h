#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "compiler/ir/module.h"

namespace cudapy::opt {

/// What a kernel does, as written. Each of its forms behaves accordingly.
struct Traits {
  /// Uses shared memory, barriers or warp operations.
  bool cooperates = false;
  /// Cooperates, or reads blockDim or gridDim.
  bool whole_blocks = false;
  bool prints = false;
  bool recursive = false;
  bool has_loops = false;
  bool has_nested_loops = false;
  bool has_fences = false;
  /// Its blocks wait for one another, by a counter in the scratch slot, so they must all run at once.
  bool syncs_grid = false;
  /// Sorted: the first slots of the array inputs that it can write, can read or write, and can update atomically.
  std::vector<uint32_t> written;
  std::vector<uint32_t> accessed;
  std::vector<uint32_t> updated;
  /// Those too that it updates plainly where threads keep apart.
  std::vector<uint32_t> contestable;
  /// The integer slots that reach an index by sums and products, and those that reach an index or a limit at all.
  std::vector<ir::Expr> index_terms;
  std::vector<ir::Expr> limits;
  /// Those of them by which it divides.
  std::vector<ir::Expr> divisors;
  /// The integer slots and constants that reach the limit of a loop; whether anything else does, such as data.
  std::vector<ir::Expr> loop_limits;
  bool has_open_limits = false;
  /// The integer slots that limit an inner loop or a window, as a radius does, or that multiply or divide a thread
  /// index, as a stride does.
  std::vector<ir::Expr> window_sizes;
  /// By axis: the slots that its index is compared with, as in a guard.
  std::array<std::vector<ir::Expr>, 3> axis_limits;

  bool writes(uint32_t slot) const;
  bool accesses(uint32_t slot) const;
  bool updates(uint32_t slot) const;
};

/// An update counts as plain if it can be.
Traits traits_of(const ir::Module& checked);

}  // namespace cudapy::opt
