#pragma once

// What the emitter needs to know of a whole module.

#include <cstdint>
#include <vector>

#include "compiler/ir/call_graph.h"
#include "compiler/ir/module.h"

namespace cudapy::emit {

/// Whether a loop around it could be waiting for another thread.
bool may_wait(const ir::Stmt& stmt);
/// Whether a thread can rightly read what another wrote in the same launch.
bool threads_communicate(const ir::Module& module);

/// A generous estimate of the stack that is used between two stack checks; 0 without recursion.
uint32_t stack_margin_bytes(const ir::Module& module, const ir::CallGraph& calls);

/// By function: whether the back end must not inline it.
std::vector<bool> kept_out_of_line(const ir::Module& module, const ir::CallGraph& calls);

}  // namespace cudapy::emit
