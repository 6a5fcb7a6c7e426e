#pragma once

#include "compiler/ir/module.h"

namespace cudapy::opt {

/// Makes independent divisions and roots side by side without their branches, so that they overlap. One branch then
/// makes a whole group again if any of its operands was extreme. No bit changes.
///
/// It works inside loops, or on all of `body` if `everywhere`. Checks keep their order, after what they now follow.
void group_divisions(const ir::Module& module, ir::Block& body, bool everywhere);

}  // namespace cudapy::opt
