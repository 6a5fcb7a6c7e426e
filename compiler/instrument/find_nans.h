#pragma once

#include "compiler/ir/module.h"

namespace cudapy::instrument {

/// Makes each statement raise FloatingPointError if an operation in it makes a NaN of operands that are not NaN.
/// One that Python would not reach, such as the arm of a Select that is not taken, does not count. A builtin that is
/// written in the kernel language counts as one operation, if it takes only numbers.
void find_nans(ir::Module& module);

}  // namespace cudapy::instrument
