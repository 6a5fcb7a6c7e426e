#pragma once

#include "compiler/ir/stmt.h"

namespace cudapy::opt {

/// Moves the loads that both arms of a branch start with, and the stores that both end with, out of it; then turns a
/// branch that is left with a little arithmetic into selections.
void convert_branches(ir::Pool& pool, ir::Block& body);

/// Makes a check pass wherever `guard` does not hold.
void predicate_check(ir::Pool& pool, ir::Expr guard, ir::Stmt& check);

}  // namespace cudapy::opt
