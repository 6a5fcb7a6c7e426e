#include "bindings/device/accesses.h"

#include <functional>

#include "bindings/device/devices.h"
#include "bindings/device/graphs.h"
#include "runtime/graph.h"

namespace cudapy::bindings {

void finish_call(std::span<const Access> accesses, runtime::Stream& stream) {
  if (runtime::as_recording(stream) != nullptr) {
    for (const Access& access : accesses) record_access(access);
    return;
  }
  inherit_writers(accesses, std::identity());
  if (!shares_with_host(accesses, std::identity())) return;
  stream.wait();
  for (const Access& access : accesses) {
    if (access.written) report_after_read(*access.memory);
  }
}

void finish_pinned_copy(Access access, runtime::Stream& stream) {
  if (runtime::as_recording(stream) != nullptr) {
    record_access(access);
    return record_pinned_copy();
  }
  if (stream.device().is_gpu()) {
    if (!access.written) report_read_later(*access.memory);
    return;
  }
  stream.wait();
  if (!access.written) report_after_read(*access.memory);
}

}  // namespace cudapy::bindings
