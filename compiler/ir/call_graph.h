#pragma once

#include <cstdint>
#include <vector>

#include "compiler/ir/module.h"

namespace cudapy::ir {

/// The calls that the kernel can reach.
struct CallGraph {
  /// By function: how many statements call it. 0 for the kernel, and for a helper that it cannot reach.
  std::vector<uint32_t> callers;
  /// By function: whether it can call itself, directly or not.
  std::vector<bool> recursive;
  /// The kernel and the helpers that it reaches. Outside a recursion, each comes after all that it calls.
  std::vector<uint32_t> callees_first;

  bool has_recursion() const;
};

CallGraph call_graph_of(const Module& module);

}  // namespace cudapy::ir
