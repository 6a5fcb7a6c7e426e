#pragma once

// The current device and stream of a thread, and what follows a wait.

#include "bindings/support/function.h"
#include "runtime/device.h"

namespace cudapy::bindings {

/// The one chosen by `with cp.device(...)` or `cuda.select_device` on this thread, else the default.
runtime::Device& current_device();
/// The device of that name; for None, the current one.
template <>
runtime::Device& from_python(PyObject* name);
/// The stream of this thread's innermost `with stream:`, if it is of that device; else null.
runtime::Stream* chosen_stream(runtime::Device& device);
/// The chosen stream, else the device's default one.
runtime::Stream& current_stream(runtime::Device& device);

/// What a `stream=` argument means for work on `device`: null, None and 0 give the current stream; a cp.Stream,
/// another library's stream or a raw handle give that one. Raises TypeError for anything else, or for a stream of
/// another device.
std::shared_ptr<runtime::Stream> stream_argument(PyObject* stream, runtime::Device& device);
/// The device that a `stream=` argument belongs to; null if it means the current stream.
runtime::Device* device_of_stream(PyObject* stream);

/// Writes out what kernels have printed, then throws PythonError for a pending fault, once: one of this thread's, or
/// else of one of the launches in `read`. It runs with the GIL after each wait of ours.
using ReportHook = void (*)(runtime::Device& device, const runtime::Writers& read);
void set_report_hook(ReportHook hook);
void report_after_wait(runtime::Device& device);
/// After a wait for the work on that memory.
void report_after_read(runtime::Allocation& memory);
/// For a read that is only queued: this thread's later waits report as if they made it.
void report_read_later(runtime::Allocation& memory);

/// Lets the runtime release the GIL, see signals, warn and collect garbage.
void set_runtime_hooks();

}  // namespace cudapy::bindings
