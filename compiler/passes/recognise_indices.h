#pragma once

#include "compiler/ir/stmt.h"

namespace cudapy::opt {

/// Finds `idx` in `blockIdx.x * blockDim.x + threadIdx.x`, and the number of threads in `blockDim.x * gridDim.x`,
/// however the sum is arranged. Says whether `body` still uses a block's coordinates or size, and so can tell how
/// threads are grouped.
bool recognise_indices(ir::Pool& pool, ir::Block& body);

}  // namespace cudapy::opt
