#pragma once

#include "compiler/analysis/requirements.h"
#include "compiler/passes/context.h"

namespace cudapy::opt {

/// A kernel's body as it is for threads well inside the launch.
struct Interior {
  ir::Block body;
  /// In terms of idx, idy and idz. Where they hold, `body` does what the kernel does.
  Requirements requirements;
};

/// Takes the kernel's guards, border cases and clamps to go the way that they do for most threads, and its affine
/// checks to pass. A wrong guess costs only time: the threads for which it is wrong run the kernel as written.
/// `interior` starts as a copy of the body with values of its own, or as an earlier prediction.
void predict_interior(Context& context, Interior& interior);

}  // namespace cudapy::opt
