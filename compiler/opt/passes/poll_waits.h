#pragma once

#include "compiler/opt/context.h"

namespace cudapy::opt {

/// Finds the `while` loops that may wait for another thread: those whose conditions depend on an atomic's result, or on
/// memory that the kernel writes. Each polls for a fault, since the thread that it waits for may have ended, and reads
/// a fixed address afresh in every pass. On the CPU device every `while` loop polls, so that Ctrl-C can end it.
/// Says whether any loop may wait.
bool poll_waits(Context& context);

}  // namespace cudapy::opt
