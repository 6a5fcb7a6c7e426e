#pragma once

// The current device and stream of a thread, and what follows a wait.

#include "bindings/support/ref.h"
#include "runtime/device.h"

namespace cudapy::bindings {

/// The one chosen by `with cp.device(...)` or `cuda.select_device` on this thread, else the default.
runtime::Device& current_device();
/// The device of that name; for None, the current one.
runtime::Device& device_argument(PyObject* name);
/// The stream of this thread's innermost `with stream:`, if it is of that device; else null.
runtime::Stream* chosen_stream(runtime::Device& device);
/// The chosen stream, else the device's default one.
runtime::Stream& current_stream(runtime::Device& device);

/// What a `stream=` argument means for work on `device`: null, None and 0 give the current stream; a cp.Stream,
/// another library's stream or a raw handle give that one. Raises TypeError for anything else, or for a stream of
/// another device.
std::shared_ptr<runtime::Stream> stream_argument(PyObject* stream, runtime::Device& device);
/// The device of a cp.Stream; null for any other object.
runtime::Device* device_of_stream(PyObject* stream);

/// Writes out what kernels have printed, then throws PythonError for a pending fault, once. It runs with the GIL after
/// each wait of ours; at exit, what it raises is printed.
using ReportHook = void (*)(runtime::Device& device);
void set_report_hook(ReportHook hook);
void report_after_wait(runtime::Device& device);

/// Also gives the runtime its hooks.
void add_device_functions(PyObject* module);
void add_stream_functions(PyObject* module);

}  // namespace cudapy::bindings
