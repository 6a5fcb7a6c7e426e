#pragma once

#include <cstddef>

#include "compiler/ir/module.h"

namespace cudapy::ir {

/// The stack on which `module` can be copied, optimised, printed and emitted: see common/stack.h. Does not recurse.
size_t stack_bytes_for(const Module& module);

}  // namespace cudapy::ir
