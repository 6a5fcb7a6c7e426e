#pragma once

#include "compiler/passes/context.h"
#include "compiler/schedule/mapping.h"

namespace cudapy::opt {

struct Arrangement {
  Mapping mapping;
  /// It uses barriers or warp operations.
  bool cooperates = false;
};

/// For a kernel that cannot tell how its threads are arranged: chooses the mapping, and for a tuned form the tile, and
/// rewrites the kernel in terms of real threads. The kernel must have no Return.
Arrangement arrange_threads(Context& context);

}  // namespace cudapy::opt
