#pragma once

#include "compiler/ir/rewrite.h"

namespace cudapy::opt {

/// Tells which expressions in `body` can differ between threads that differ in `leaves` alone.
ir::Dependence variation_with(const std::vector<ir::Expr>& leaves, const ir::Block& body);

/// The user's idx, idy and idz.
std::vector<ir::Expr> thread_indices(ir::Pool& pool);

}  // namespace cudapy::opt
