#pragma once

// `cp.Kernel`.

#include "bindings/support/ref.h"

namespace cudapy::bindings {

class Kernel;

constexpr unsigned kCallableTypeFlags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
                                        Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION;

/// The object must be a `cp.Kernel`.
Kernel& kernel_of(PyObject* object);

/// Adds all that compiles and launches kernels.
void add_kernel_types(PyObject* module);

}  // namespace cudapy::bindings
