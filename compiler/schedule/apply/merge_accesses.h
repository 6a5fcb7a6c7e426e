#pragma once

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Merges loads, and stores, of neighbouring elements into aligned accesses of up to 16 bytes. A load moves up and a
/// store moves down, never past an access of the same thread that it may meet, nor past a check that may keep it from
/// happening. A wide store writes only what the source writes; a wide load may have gaps, but stays inside its array.
void merge_accesses(Context& context, ir::Block& body);

}  // namespace cudapy::opt
