#pragma once

#include <string>

#include "compiler/emit/emit.h"
#include "compiler/emit/names.h"
#include "compiler/emit/prelude.h"

namespace cudapy::emit {

struct DeviceCodeOptions {
  std::string entry;
  bool line_directives = false;
  /// The CPU device may run it.
  bool for_cpu_too = true;
  /// See `Options::max_registers`.
  int max_registers = 0;
};

/// A name for the `__global__` function, which profilers show. It differs from all that `Names` hands out.
std::string entry_name(const ir::Module& module);

/// A module's arrays, helpers and kernel, without the prelude. `names` gives out their file-level names.
KernelText write_device_code(const ir::Module& lowered, const DeviceCodeOptions& options, Names& names,
                             Prelude& prelude);

}  // namespace cudapy::emit
