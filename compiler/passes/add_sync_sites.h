#pragma once

#include "compiler/ir/module.h"

namespace cudapy::opt {

/// Gives each barrier and warp operation a fault site, by which the CPU device reports threads that wait for each other
/// in vain.
void add_sync_sites(ir::Module& checked);

}  // namespace cudapy::opt
