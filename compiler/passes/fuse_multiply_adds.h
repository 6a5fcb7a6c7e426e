#pragma once

#include "compiler/ir/module.h"

namespace cudapy::opt {

/// Turns `a * b + c` into one operation with one rounding: where a loop adds a product to one variable or element time
/// after time, or anywhere if the module allows. It runs once, before any form is made, and the back ends may fuse
/// nothing: so every form, and every thread of a tile, rounds alike.
void fuse_multiply_adds(ir::Module& module);

}  // namespace cudapy::opt
