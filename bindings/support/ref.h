#pragma once

// Owned references to Python objects. All of it needs the GIL.

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <exception>
#include <utility>

namespace cudapy::bindings {

/// Thrown when Python's error indicator is set; the translator leaves that error as it is.
class PythonError : public std::exception {
 public:
  const char* what() const noexcept override { return "a Python exception is pending"; }
};

class Ref {
 public:
  Ref() = default;
  Ref(Ref&& other) noexcept : object_(other.release()) {}
  Ref& operator=(Ref&& other) noexcept {
    Py_XDECREF(std::exchange(object_, other.release()));
    return *this;
  }
  ~Ref() { Py_XDECREF(object_); }

  /// Both accept null.
  static Ref steal(PyObject* object) { return Ref(object); }
  static Ref borrow(PyObject* object) { return Ref(Py_XNewRef(object)); }

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }
  Ref share() const { return borrow(object_); }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  explicit Ref(PyObject* object) : object_(object) {}

  PyObject* object_ = nullptr;
};

/// Takes the new reference that a C API call returned, or throws its error.
inline Ref checked(PyObject* result) {
  if (result == nullptr) throw PythonError();
  return Ref::steal(result);
}

/// For the C API calls that fail with a negative status.
inline int checked(int status) {
  if (status < 0) throw PythonError();
  return status;
}

inline Ref none() { return Ref::borrow(Py_None); }

}  // namespace cudapy::bindings
