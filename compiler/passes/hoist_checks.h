#pragma once

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Puts one test ahead of each loop that proves the loop's affine checks, and runs a copy without them if it holds.
/// Otherwise the loop runs as it was, and reports the fault. Declines for loops in which threads meet.
void hoist_checks(Context& context, ir::Block& body);

}  // namespace cudapy::opt
