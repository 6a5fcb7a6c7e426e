#pragma once

// The passes that run once on a checked kernel, before any form is made. Each has a file of its name.

#include "compiler/ir/module.h"

namespace cudapy::opt {

/// Gives each barrier and warp operation a fault site, by which the CPU device reports threads that wait for each other
/// in vain.
void add_sync_sites(ir::Module& checked);

/// Turns `a * b + c` into one operation with one rounding: where a loop adds a product to one variable or element time
/// after time, or anywhere if the module allows. It runs once, before any form is made, and the back ends may fuse
/// nothing: so every form, and every thread of a tile, rounds alike.
void fuse_multiply_adds(ir::Module& module);

/// Sets `Stmt::in_update`, by which a search for races knows an update once it has become plain or atomic.
void mark_updates(ir::Module& module);

/// Finds the updates at which no two threads can meet. Those that are so in any launch become plain. For the others it
/// fills in `Module::separations`, and names in each update's branch those that it needs. It runs once, before any form
/// is made, so that all forms choose alike.
void find_meetings(ir::Module& module);

}  // namespace cudapy::opt
