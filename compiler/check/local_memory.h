#pragma once

#include "compiler/check/builder.h"

namespace cudapy::check {

/// Warns if the local arrays along some chain of calls are more than a GPU's thread can have, and fails if they are too
/// much for the CPU device as well. A recursive function counts once: its further frames are checked at run time.
void check_local_memory(Builder& b);

/// Warns if a pass of `loop` uses a local array of the pass before beside its own. Its body made those from
/// `first_allocation` on.
void warn_of_reused_arrays(Builder& b, const ir::Stmt& loop, size_t first_allocation);

}  // namespace cudapy::check
