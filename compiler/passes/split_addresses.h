#pragma once

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Arranges each address as the back end can best use it: what an outer loop fixes is added to the pointer first, and a
/// constant comes last, where it costs nothing. In an array below 2^30 elements, an offset with no such outer part is
/// computed in 32 bits, which is right whatever its intermediate values, because the offset itself fits. So is every
/// offset in an innermost loop that steps by a stride.
void split_addresses(Context& context, ir::Block& body);

}  // namespace cudapy::opt
