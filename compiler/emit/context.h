#pragma once

// What the emitter needs to know of a whole module.

#include <string>
#include <vector>

#include "compiler/emit/prelude.h"
#include "compiler/ir/call_graph.h"

namespace cudapy::emit {

/// Whether a loop around it could be waiting for another thread.
bool may_wait(const ir::Stmt& stmt);
/// Whether a thread can rightly read what another wrote in the same launch.
bool threads_communicate(const ir::Module& module);

/// A generous estimate of the stack that is used between two stack checks; 0 without recursion.
uint32_t stack_margin_bytes(const ir::Module& module, const ir::CallGraph& calls);

/// By function: whether the back end must not inline it.
std::vector<bool> kept_out_of_line(const ir::Module& module, const ir::CallGraph& calls);

/// What all the functions of a module share while they are written.
struct Context {
  struct Helper {
    std::string name;
    /// `void`, the one result's type, or a struct with the members `r0`, `r1`...
    std::string result_type;
  };

  const ir::Module& module;
  Prelude& prelude;
  ir::CallGraph calls;
  uint32_t stack_margin_bytes = emit::stack_margin_bytes(module, calls);
  /// Barriers and warp operations tell the CPU device their sites.
  bool reports_syncs = false;
  bool has_local_arrays = false;
  /// See `DeviceCodeOptions`.
  bool for_nvcc = false;
  bool for_reading = false;
  /// By function.
  std::vector<Helper> helpers;
  std::vector<std::string> global_names;
};

}  // namespace cudapy::emit
