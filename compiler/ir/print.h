#pragma once

#include <span>
#include <string>

#include "compiler/ir/module.h"

namespace cudapy::ir {

/// For people and golden tests. Values are numbered in order of definition.
std::string print(const Module& module, std::span<const Function> functions);
inline std::string print(const Module& module) { return print(module, module.functions); }

/// The name of a slot in the user's terms, such as `x`, `x.shape[0]` or `threads.x`.
std::string slot_name(const Module& module, uint32_t slot);

}  // namespace cudapy::ir
