#pragma once

#include "compiler/ir/module.h"

namespace cudapy::opt {

/// Puts helpers' bodies in place of their calls, so that later passes see one function. Declines for recursive
/// helpers, and for all but small ones where the kernel would grow too large.
void inline_calls(ir::Module& module);

}  // namespace cudapy::opt
