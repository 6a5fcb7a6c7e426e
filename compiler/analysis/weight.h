#pragma once

#include "compiler/analysis/facts.h"
#include "compiler/ir/module.h"
#include "compiler/ir/stmt.h"

namespace cudapy::opt {

/// Roughly how many instructions one run of `block` compiles to, leaving out addresses. It decides what is cheap
/// enough to run unconditionally, and how many copies of a body the back end can build in good time.
int weight_of(const ir::Block& block);
/// The same, for each thread of a tile. Loads from one stretch of memory, as a window's are, count once where they are
/// many, since the threads share them.
int weight_in_tile(const ir::Module& module, const Facts& facts, const ir::Block& block);

/// The GPU's 32-bit registers that these values fill, if small ones are packed.
int64_t registers_for(const std::vector<ir::Expr>& values);

}  // namespace cudapy::opt
