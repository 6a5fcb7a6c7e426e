#pragma once

#include "compiler/ir/module.h"

namespace cudapy::ir {

/// Throws InternalError unless every value is defined once and in scope, every jump has its target, and types agree.
void verify(const Module& module);
/// `function` may be apart from the module whose tables it uses.
void verify(const Module& module, const Function& function);

}  // namespace cudapy::ir
