#pragma once

#include "compiler/analysis/knowledge.h"
#include "compiler/ir/stmt.h"

namespace cudapy::opt {

/// Computes in 32 bits whatever fits in them or is truncated to them, turns division by a power of two into a shift,
/// and marks the operations and loops that cannot overflow as proven. It runs last: a proof holds only where it stands.
void narrow_integers(ir::Pool& pool, const Givens& givens, ir::Block& body);

}  // namespace cudapy::opt
