#pragma once

// The passes that give a kernel other threads than its launch names. Each has a file of its name.

#include "compiler/schedule/apply/tile_builder.h"

namespace cudapy::opt {

/// If the kernel is one grid-stride loop (or a nest of them) whose iterations are independent, makes each iteration a
/// thread of its own, and gives the new numbers of threads. That happens under a test, the same in all threads, that no
/// iteration can fault; if it fails, the kernel runs as written. The branch on that test is marked likely.
std::optional<ThreadCounts> flatten_grid_strides(Context& context, ir::Block& body);

/// Where an axis is short and the whole kernel is under a guard such as `idx < n`, gives numbers of threads without the
/// surplus that the guard stops.
ThreadCounts trim_threads(Context& context, const ir::Block& body, ThreadCounts counts);

/// If a one-dimensional kernel finds a row and a column as `idx // w` and `idx % w`, for a long `w`, makes those the
/// two indices of its threads, and gives the new numbers of threads. The launch's facts then have rank 2. Faults
/// still report the user's `idx`.
std::optional<ThreadCounts> unflatten_index(Context& context, ir::Block& body);

}  // namespace cudapy::opt
