#pragma once

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Replaces a load by the value that an earlier load or store had at that address, unless something that may write
/// there, or that lets another thread's writes in, lies between them. An integer at a fixed place in a
/// constant table becomes a constant.
void share_loads(Context& context, ir::Block& body);

}  // namespace cudapy::opt
