#pragma once

#include "compiler/analysis/knowledge.h"
#include "compiler/ir/stmt.h"

namespace cudapy::opt {

/// Narrows the ranges of the values that only count: they start modest, and each step changes them by little. No thread
/// makes 2^48 steps, which would take days, so they cannot overflow however the loops around them end.
void bound_counters(const ir::Block& body, Givens& givens);

}  // namespace cudapy::opt
