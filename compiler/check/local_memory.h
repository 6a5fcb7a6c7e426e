#pragma once

#include "compiler/ir/module.h"

namespace cudapy::check {

/// Throws CompileError if the local arrays along some chain of calls are more than a thread can have. A recursive
/// function counts once: its further frames are checked at run time.
void require_local_arrays_fit(const ir::Module& module);

}  // namespace cudapy::check
