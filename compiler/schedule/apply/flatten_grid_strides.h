#pragma once

#include "compiler/schedule/apply/tile_builder.h"

namespace cudapy::opt {

/// If the kernel is one grid-stride loop (or a nest of them) whose iterations are independent, makes each iteration a
/// thread of its own, and gives the new numbers of threads. That happens under a test, the same in all threads, that no
/// iteration can fault; if it fails, the kernel runs as written. The branch on that test is marked likely.
std::optional<ThreadCounts> flatten_grid_strides(Context& context, ir::Block& body);

}  // namespace cudapy::opt
