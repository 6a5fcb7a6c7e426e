#pragma once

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
  /// Sorted: the first slots of the array inputs that it can write, and of those that it can read or write.
  std::vector<uint32_t> written;
  std::vector<uint32_t> accessed;

  bool writes(uint32_t slot) const;
  bool accesses(uint32_t slot) const;
};

Traits traits_of(const ir::Module& checked);

}  // namespace cudapy::opt
