#pragma once

#include "compiler/schedule/apply/tile_builder.h"

namespace cudapy::opt {

/// If a one-dimensional kernel finds a row and a column as `idx // w` and `idx % w`, for a long `w`, makes those the
/// two indices of its threads, and gives the new numbers of threads. The launch's facts then have rank 2. Faults
/// still report the user's `idx`.
std::optional<ThreadCounts> unflatten_index(Context& context, ir::Block& body);

}  // namespace cudapy::opt
