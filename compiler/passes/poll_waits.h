#pragma once

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Finds the `while` loops that may wait for another thread: those whose conditions depend on an atomic's result, or on
/// memory that the kernel writes. Each polls for a fault, since the thread that it waits for may have ended, and reads
/// a fixed address afresh in every iteration. So that Ctrl-C can end it, a loop with no limit and no effect polls too,
/// and on the CPU device every one. Says whether any loop may wait.
bool poll_waits(Context& context);

}  // namespace cudapy::opt
