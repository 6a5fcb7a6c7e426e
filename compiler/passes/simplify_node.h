#pragma once

#include "compiler/analysis/flow_walker.h"

namespace cudapy::opt {

/// An expression with the value that `e` has at this point. Its operands are simplified already.
ir::Expr simplify_node(FlowState& state, ir::Expr e);

}  // namespace cudapy::opt
