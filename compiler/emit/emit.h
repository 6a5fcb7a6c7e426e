#pragma once

// Lowered IR to CUDA C++. It prints decisions already made, and the same module always gives the same text.

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/ir/module.h"

namespace cudapy::emit {

struct KernelParameter {
  uint32_t slot = 0;
  /// The kernel reads this many of the slot's low bytes.
  uint32_t size_bytes = 0;
};

struct KernelText {
  /// Self-contained: NVRTC builds it as it is, and the host's compiler builds it after the CPU device's header.
  std::string cuda;
  /// The `extern "C" __global__` function.
  std::string entry;
  std::vector<KernelParameter> parameters;
  /// Recursion faults once less than this is left of the stack-bytes slot, which counts from below the kernel's own
  /// frame. So reserve this much, and that frame, on top of what the calls are to have. 0 without recursion.
  uint32_t stack_margin_bytes = 0;
};

struct Options {
  /// Adds `#line` directives, by which profilers show the user's Python.
  bool line_directives = false;
  /// What the back end will be told, or 0. It ignores that under launch bounds, so those go where this is tighter.
  int max_registers = 0;
};

KernelText emit_kernel(const ir::Module& lowered, const Options& options = {});

/// A module from `lower_for_reading` as a person would write it for nvcc, with no more of the prelude than it uses.
std::string emit_for_reading(const ir::Module& lowered);

}  // namespace cudapy::emit
