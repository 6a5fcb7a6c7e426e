#pragma once

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Makes a light innermost loop take several iterations at a time, with their loads first, so that they wait for memory
/// together. Left alone, the back end batches few loads, and none across a check.
///
/// Runs once threads are mapped, and before `narrow_integers`. Checks, stores and atomics keep their order. A load
/// moves only if the loop cannot write what it reads, and never before a check that preceded it in its own iteration.
/// Declines a loop that jumps, cooperates, calls or uses a local array, and one that may raise in an unchecked kernel.
void batch_loads(Context& context, ir::Block& body);

}  // namespace cudapy::opt
