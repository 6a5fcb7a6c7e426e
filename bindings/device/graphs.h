#pragma once

// Recording graphs. cudapy/_runtime/graphs.py wraps them in cp.Graph.

#include <string_view>

#include "bindings/device/accesses.h"
#include "runtime/device.h"

namespace cudapy::bindings {

/// Inside `with cp.Graph():`, the stream that takes all of this thread's work; else null.
inline thread_local runtime::Stream* recording_stream = nullptr;

/// Raises ValueError inside `with cp.Graph():`.
void refuse_if_recording(std::string_view what);

/// These two tell the graph that this thread is recording what its work touches.
void record_access(Access access);
void record_pinned_copy();

}  // namespace cudapy::bindings
