#pragma once

// The one translator from C++ exceptions to Python's.

#include <string_view>
#include <type_traits>

#include "bindings/support/objects.h"

namespace cudapy::bindings {

/// Sets Python's error from the exception being handled:
///   PythonError, runtime::Interrupted   already set
///   CompileError                        cp.CompileError, with its place
///   runtime::Error                      cp.CudaError (also a MemoryError when out of memory; a ValueError instead for
///                                       a bad request)
///   std::bad_alloc                      MemoryError
///   anything else                       cp.CudaPyError, as a bug of ours
void set_python_error() noexcept;

/// Whether a failure of the driver or the installation has ever been raised.
bool has_raised_cuda_error();

/// Raises a builtin exception, such as PyExc_TypeError. The message is plain text, never a format.
[[noreturn]] void raise_error(PyObject* type, std::string_view message);

/// Wraps the body of an entry point. Gives its result as `to_python` makes it, None if it has none, or else null.
template <typename Body>
PyObject* guarded(Body&& body) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(body())>)
      return body(), none().release();
    else
      return to_python(body()).release();
  } catch (...) {
    set_python_error();
    return nullptr;
  }
}

/// `Guarded<body>::call` is a guarded function with the same parameters, for a method or a slot.
template <auto Body>
struct Guarded;
template <typename Result, typename... Parameters, Result (*Body)(Parameters...)>
struct Guarded<Body> {
  static PyObject* call(Parameters... arguments) noexcept {
    return guarded([&] { return Body(arguments...); });
  }
};

}  // namespace cudapy::bindings
