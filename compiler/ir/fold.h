#pragma once

#include "compiler/ir/pool.h"

namespace cudapy::ir {

/// A simpler expression with the value of `node`, to the bit, or null. Looks only at the node and its operands.
Expr fold(Pool& pool, const Node& node);

}  // namespace cudapy::ir
