#pragma once

#include "compiler/ir/rewrite.h"
#include "compiler/passes/context.h"
#include "compiler/schedule/mapping.h"

namespace cudapy::opt {

/// Runs each of the user's threads as a real one, in the blocks that the launch names.
Mapping map_threads_as_given(Context& context);

/// Binds the user's indices, their numbers, and the thread that faults report.
void bind_thread(ir::Pool& pool, ir::Substitution& substitution, const std::array<ir::Expr, 3>& indices);

/// The number of this real block along `real`, counted across the grids of a launch that needs several.
ir::Expr real_block_index(Context& context, int real);

}  // namespace cudapy::opt
