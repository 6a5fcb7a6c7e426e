#pragma once

#include "compiler/ir/module.h"

namespace cudapy::opt {

/// Turns each `Op::Axis` into its product and sum. Every form needs it, once it is scheduled.
void flatten_axes(ir::Module& module);

}  // namespace cudapy::opt
