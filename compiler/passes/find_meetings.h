#pragma once

#include "compiler/ir/module.h"

namespace cudapy::opt {

/// Finds the updates at which no two threads can meet. Those that are so in any launch become plain. For the others it
/// fills in `Module::separations`, and names in each update's branch those that it needs. It runs once, before any form
/// is made, so that all forms choose alike.
void find_meetings(ir::Module& module);

}  // namespace cudapy::opt
