#pragma once

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Makes one store of a default and its exception:
///
///     out[i] = 0                  becomes     out[i] = 255 if c else 0
///     if c: out[i] = 255
///
/// Declines if anything between the two could see the default, or fault.
void overwrite_stores(Context& context, ir::Block& body);

}  // namespace cudapy::opt
