#pragma once

// What the emitter needs to know of a whole module.

#include <cstdint>
#include <vector>

#include "compiler/ir/module.h"

namespace cudapy::emit {

/// Whether any statement of any function satisfies `test`.
template <class Test>
bool any_statement(const ir::Module& module, const Test& test) {
  bool found = false;
  for (const ir::Function& function : module.functions) {
    ir::walk(function.body, [&](const ir::Stmt& stmt) { found = found || test(stmt); });
  }
  return found;
}

/// Whether it is a barrier or a warp operation.
inline bool cooperates(const ir::Stmt& stmt) {
  return stmt.kind == ir::Kind::Sync && stmt.sync < ir::SyncOp::FenceBlock;
}
/// Whether a loop around it could be waiting for another thread.
bool may_wait(const ir::Stmt& stmt);
/// Whether a thread can rightly read what another wrote in the same launch.
bool threads_communicate(const ir::Module& module);

inline bool derives_pointer(ir::Expr e) { return e->op == ir::Op::Advance || e->op == ir::Op::Bitcast; }
/// The pointer that `pointer` is an offset or a cast of.
ir::Expr root_of(ir::Expr pointer);

struct CallGraph {
  /// By function: whether the kernel can reach it.
  std::vector<bool> reachable;
  /// By function: whether it can call itself, directly or not.
  std::vector<bool> recursive;
  /// A generous estimate of the stack that is used between two stack checks; 0 without recursion.
  uint32_t stack_margin_bytes = 0;
};

CallGraph call_graph_of(const ir::Module& module);

}  // namespace cudapy::emit
