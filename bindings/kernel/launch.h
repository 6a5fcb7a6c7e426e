#pragma once

#include <cstdint>
#include <optional>

#include "bindings/kernel/kernel.h"

namespace cudapy::bindings {

/// What the first of a launch's two calls says.
struct LaunchShape {
  launch::Extents threads = {1, 1, 1};
  std::optional<launch::Extents> block;
  int64_t shared_bytes = 0;
  /// A kernel that cooperates may run in the default block, as under `forall`.
  bool any_block = false;
};

/// `object` is a `cp.Kernel`. `stream` is as the user gave it, and may be null.
void launch_kernel(PyObject* object, const LaunchShape& shape, PyObject* stream, const CallArguments& call);

/// A `cudapy._compile.Inspection` of what that launch would run on a GPU. Without `threads`, they are the extents of
/// the largest array.
Ref inspect_kernel(Kernel& kernel, const std::optional<launch::Extents>& threads, const CallArguments& call);

/// Adds `set_optimize` and `set_sync`.
void add_launch_functions(PyObject* module);

}  // namespace cudapy::bindings
