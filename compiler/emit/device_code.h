#pragma once

#include <string>
#include <vector>

#include "compiler/emit/emit.h"
#include "compiler/emit/names.h"
#include "compiler/emit/prelude.h"

namespace cudapy::emit {

struct DeviceCodeOptions {
  std::string entry;
  bool line_directives = false;
  /// The CPU device will not run it, and its compiler may fuse whatever it is not told to keep apart.
  bool for_nvcc = false;
  /// With that, for a module from `lower_for_reading`. The kernel takes a `cpy::Launch` in place of the reserved slots.
  bool for_reading = false;
  /// If not empty, the array of `cpy::Reports` in which the tag, less one, finds the status.
  std::string reports;
  /// See `Options::max_registers`.
  int max_registers = 0;
};

/// A name for the `__global__` function, which profilers show. It differs from all that `Names` hands out.
std::string entry_name(const ir::Module& module);

/// `head(items...)`, over several lines if it is long.
std::string signature(const std::string& head, const std::vector<std::string>& items);

/// A module's arrays, helpers and kernel, without the prelude. `names` gives out their file-level names.
KernelText write_device_code(const ir::Module& lowered, const DeviceCodeOptions& options, Names& names,
                             Prelude& prelude);

/// A function called `name` that gives `ir::evaluate(e, slots)`.
std::string write_formula(const ir::Module& module, ir::Expr e, const std::string& name, Prelude& prelude);

}  // namespace cudapy::emit
