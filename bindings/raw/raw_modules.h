#pragma once

#include "bindings/support/ref.h"

namespace cudapy::bindings {

/// What cudapy.driver is built from: hand-written CUDA, built, looked into and launched.
void add_raw_module_functions(PyObject* module);

}  // namespace cudapy::bindings
