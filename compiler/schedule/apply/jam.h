#pragma once

#include "compiler/ir/rewrite.h"

namespace cudapy::opt {

/// Interleaves copies of `body`, one for each substitution, statement by statement. Each copy keeps its own order of
/// operations. A loop or a branch on which all copies agree appears once, with their bodies jammed inside it, and
/// copies that would compute, load or check the very same thing share it. A store's `tile_thread` tells which copy made
/// it.
ir::Block jam(ir::Pool& pool, const ir::Block& body, std::vector<ir::Substitution>& copies);

/// The first loop of `body` that threads which differ in `indices` cannot run together, or null.
const ir::Stmt* first_divergent_loop(const ir::Block& body, const std::vector<ir::Expr>& indices);

/// Breaks a light branch that threads may take differently into its statements, each under the branch's condition. The
/// copies of a tile can then interleave them, and have all their loads in flight at once. No access becomes
/// unconditional.
void predicate_branches(ir::Pool& pool, ir::Block& body);

}  // namespace cudapy::opt
