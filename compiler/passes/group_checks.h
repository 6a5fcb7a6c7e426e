#pragma once

#include "compiler/ir/stmt.h"

namespace cudapy::opt {

/// Puts each run of checks that have a quick test (see `Stmt::has_quick_test`) behind one branch on all those tests. It
/// comes last, since other passes understand a check better than a branch.
void group_checks(ir::Pool& pool, ir::Block& body);

}  // namespace cudapy::opt
