#pragma once

#include "compiler/ir/module.h"

namespace cudapy::opt {

/// Turns `a * b + c` into one operation with one rounding. It runs once, before any form is made, and the back ends
/// may fuse nothing: so every form, and every thread of a tile, rounds alike. A product that the user named is fused
/// only if that is its one use, so that the name never has two values.
void fuse_multiply_adds(ir::Module& module);

}  // namespace cudapy::opt
