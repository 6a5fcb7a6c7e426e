#pragma once

#include <string>
#include <vector>

#include "compiler/emit/module_facts.h"
#include "compiler/emit/prelude.h"
#include "compiler/ir/module.h"

namespace cudapy::emit {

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
  /// By function.
  std::vector<Helper> helpers;
  std::vector<std::string> global_names;
};

}  // namespace cudapy::emit
