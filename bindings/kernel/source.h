#pragma once

// Syntax trees and signatures, as the Python package hands them over.

#include <vector>

#include "bindings/support/ref.h"
#include "compiler/check/host.h"

namespace cudapy::bindings {

/// The fields of `cudapy._kernels.definition.Definition`, borrowed from it.
struct Definition {
  explicit Definition(PyObject* definition);

  /// A function or a bound method.
  PyObject* callable;
  PyObject* signatures;
  bool numba;
  /// A dict, or null.
  PyObject* bindings;

  PyObject* function() const { return PyMethod_Check(callable) ? PyMethod_GET_FUNCTION(callable) : callable; }
};

/// The tree of a live function, with no signatures. Raises CompileError if its text cannot be found.
check::FunctionSource source_of(PyObject* function);

/// The name of a `def`, or a whole lambda: where to put an error about the function as a whole.
Span header_of(const check::FunctionSource& source);

/// Of a tuple of texts, lists of types or signature objects.
std::vector<Signature> signatures_of(PyObject* signatures, bool numba);

}  // namespace cudapy::bindings
