#pragma once

#include "compiler/ir/module.h"

namespace cudapy::opt {

/// For `fastmath`: a division by a square root becomes a product with its `rsqrt`. A division in a loop by what the
/// loop does not change, or one of several by the same value, becomes a product with the reciprocal. A quotient of
/// two integers stays as it is.
void cheapen_divisions(ir::Module& module);

}  // namespace cudapy::opt
