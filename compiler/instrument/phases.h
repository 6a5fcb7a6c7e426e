#pragma once

#include <set>
#include <unordered_map>

#include "compiler/ir/module.h"

namespace cudapy::instrument {

/// The barriers of the block that a thread may have passed last; null stands for the kernel's start. All the threads of
/// a block pass the same barriers, so two accesses with no phase in common have one between them.
using Phases = std::set<const ir::Stmt*>;

/// For each access that the kernel can reach.
std::unordered_map<const ir::Stmt*, Phases> phases_of(const ir::Module& module);

}  // namespace cudapy::instrument
