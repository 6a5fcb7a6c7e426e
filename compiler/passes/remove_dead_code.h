#pragma once

#include "compiler/ir/module.h"

namespace cudapy::opt {

/// Removes what has no effect and gives nothing that is used: lets, loads, results, carried values, whole branches and
/// counted loops. An atomic whose result is unused loses it.
void remove_dead_code(ir::Block& body);

/// Removes the helpers that the kernel no longer reaches.
void remove_dead_functions(ir::Module& module);

}  // namespace cudapy::opt
