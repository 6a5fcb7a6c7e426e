#pragma once

#include "compiler/ir/stmt.h"

namespace cudapy::opt {

/// Roughly how many instructions one run of `block` compiles to, leaving out addresses. It decides what is cheap
/// enough to run unconditionally, and how many copies of a body the back end can build in good time.
int weight_of(const ir::Block& block);

/// The GPU's 32-bit registers that these values fill, if small ones are packed.
int64_t registers_for(const std::vector<ir::Expr>& values);

}  // namespace cudapy::opt
