#pragma once

// A launch that the package's gradients keep, to run it again or backwards on other memory. cudapy/_core.pyi describes
// the functions by which they do.

#include "bindings/kernel/specialisation.h"

namespace cudapy::bindings {

/// Whether they must be told of a launch on these arrays.
bool touches_watched(const Frame& frame);

/// Tells them of a launch that is about to be queued. Says whether they have queued a kernel in its place.
bool report_launch(PyObject* kernel, Specialisation& specialisation, const Frame& frame, runtime::Stream& stream);

}  // namespace cudapy::bindings
