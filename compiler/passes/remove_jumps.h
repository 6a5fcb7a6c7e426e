#pragma once

#include "compiler/ir/module.h"

namespace cudapy::opt {

/// Turns early returns, and `continue`, into branches around what they skip:
///
///     if c: return        becomes     if not c:
///     rest                                rest
///
/// so that a guard looks the same however it is spelled. It copies no code, and leaves the jumps that would need that.
void remove_jumps(ir::Pool& pool, ir::Block& body);

/// `body`, with an Exit from the Scope `label` in place of each Return.
ir::Block returning_to(ir::Label label, ir::Block body);

/// Makes each of the kernel's own returns an exit from one scope around its body, which can then be copied and moved.
void enclose_returns(ir::Module& module);

}  // namespace cudapy::opt
