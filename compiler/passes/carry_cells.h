#pragma once

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Keeps an element that a loop updates in every iteration, as in `c[i, j] += ...`, in a register: it is loaded before
/// the loop and stored after it. Declines if the loop can fault or jump, or touches that array in any other way.
void carry_cells(Context& context, ir::Block& body);

}  // namespace cudapy::opt
