#pragma once

#include "compiler/ir/stmt.h"

namespace cudapy::opt {

/// Moves a division by a variable ahead of a loop that does not change it, as the back end dares not.
void raise_divisions(ir::Pool& pool, ir::Block& block);

}  // namespace cudapy::opt
