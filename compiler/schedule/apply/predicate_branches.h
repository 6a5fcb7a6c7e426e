#pragma once

#include "compiler/ir/stmt.h"

namespace cudapy::opt {

/// Breaks a light branch that threads may take differently into its statements, each under the branch's condition. The
/// copies of a tile can then interleave them, and have all their loads in flight at once. No access becomes
/// unconditional.
void predicate_branches(ir::Pool& pool, ir::Block& body);

}  // namespace cudapy::opt
