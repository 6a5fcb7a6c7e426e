#pragma once

// The passes on the arithmetic of indices and addresses. Each has a file of its name.

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Finds `idx` in `blockIdx.x * blockDim.x + threadIdx.x`, and the number of threads in `blockDim.x * gridDim.x`,
/// however the sum is arranged. Says whether `body` still uses a block's coordinates or size, and so can tell how
/// threads are grouped.
bool recognise_indices(ir::Pool& pool, ir::Block& body);

/// Moves a division by a variable ahead of a loop that does not change it, as the back end dares not.
void raise_divisions(ir::Pool& pool, ir::Block& block);

/// Arranges each address as the back end can best use it: what an outer loop fixes is added to the pointer first, and a
/// constant comes last, where it costs nothing. In an array below 2^30 elements, an offset with no such outer part is
/// computed in 32 bits, which is right whatever its intermediate values, because the offset itself fits. So is every
/// offset in an innermost loop that steps by a stride.
void split_addresses(Context& context, ir::Block& body);

/// Computes in 32 bits whatever fits in them or is truncated to them, turns division by a power of two into a shift,
/// and marks the operations and loops that cannot overflow as proven. It runs last: a proof holds only where it stands.
void narrow_integers(ir::Pool& pool, const Givens& givens, ir::Block& body);

/// Makes the proofs of `narrow_integers`, and keeps every type.
void prove_arithmetic(ir::Pool& pool, const Givens& givens, ir::Block& body);

}  // namespace cudapy::opt
