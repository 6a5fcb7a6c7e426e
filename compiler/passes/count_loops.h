#pragma once

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Turns `while i < n: ...; i += step` into a counted loop, which other passes can hoist from, jam and flatten.
/// Declines unless the limit and the step are fixed, the step is positive, and the counter cannot overflow.
void count_loops(Context& context, ir::Block& body);

}  // namespace cudapy::opt
