#pragma once

#include "compiler/ir/stmt.h"

namespace cudapy::opt {

/// Roughly how many instructions one pass through `block` compiles to, leaving out addresses. It decides what is cheap
/// enough to run unconditionally, and how many copies of a body the back end can build in good time.
int weight_of(const ir::Block& block);

}  // namespace cudapy::opt
