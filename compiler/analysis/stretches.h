#pragma once

#include "compiler/ir/stmt.h"

namespace cudapy::opt {

/// Sets the `label` of each Store to the number of its stretch. The threads of a block are in one stretch at a time,
/// since barriers part them. Sets its `index` to the number of barriers that stand before it in the text.
void number_stretches(ir::Block& body);

/// Whether every pass of the loop reaches a barrier, unless it leaves.
bool has_barrier_in_each_pass(const ir::Stmt& loop);

}  // namespace cudapy::opt
