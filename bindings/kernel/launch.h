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

struct ReadyLaunch {
  Specialisation& specialisation;
  std::shared_ptr<runtime::Stream> stream;
};
/// For `tune`: does all that comes before the choice of a form, and waits until the frame's arrays hold their values.
ReadyLaunch get_ready(Kernel& kernel, const LaunchShape& shape, PyObject* stream, const CallArguments& call,
                      Frame& frame);

/// Raises for an array that the kernel would write but may not. Says whether any array is on the host.
bool check_arrays(Frame& frame);
/// After `check_arrays` has found some. Gives `resolved`, unless they share memory in a way that needs other code.
Specialisation& lay_out_host_arrays(Kernel& kernel, Specialisation& resolved, const CallArguments& call, Frame& frame);
/// What CUDAPY_OPTIMIZE says.
launch::Optimize optimize_mode();

}  // namespace cudapy::bindings
