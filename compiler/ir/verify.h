#pragma once

#include "compiler/ir/module.h"

namespace cudapy::ir {

/// Throws InternalError unless every value is defined once and in scope, every jump has its target, and types agree.
void verify(const Module& module);

}  // namespace cudapy::ir
