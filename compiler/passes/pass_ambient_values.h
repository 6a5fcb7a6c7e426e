#pragma once

#include "compiler/ir/module.h"

namespace cudapy::opt {

/// Gives each helper parameters for the slots and thread indices that it or its callees use, so that afterwards only
/// the kernel has any. The thread that a call passes has the call's site pushed on it.
void pass_ambient_values(ir::Module& module);

}  // namespace cudapy::opt
