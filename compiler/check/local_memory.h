#pragma once

#include "compiler/check/builder.h"

namespace cudapy::check {

/// Warns if the local arrays along some chain of calls are more than a GPU's thread can have, and fails if they are too
/// much for the CPU device as well. A recursive function counts once: its further frames are checked at run time.
void check_local_memory(Builder& b);

}  // namespace cudapy::check
