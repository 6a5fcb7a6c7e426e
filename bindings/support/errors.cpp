#include "bindings/support/errors.h"

#include <new>
#include <string>

#include "bindings/support/objects.h"
#include "compiler/support/diagnostic.h"
#include "runtime/error.h"

namespace cudapy::bindings {
namespace {

bool raised_cuda_error = false;

void set_error(PyObject* type, std::string_view message) { PyErr_SetObject(type, make_text(message).get()); }

void set_internal_error(const char* what) {
  set_error(callback("CudaPyError").get(), std::string("this is a bug in cudapy; please report it: ") + what);
}

void set_runtime_error(const runtime::Error& error) {
  switch (error.kind()) {
    case runtime::ErrorKind::kEnvironment:
      raised_cuda_error = true;
      return set_error(callback("CudaError").get(), error.what());
    case runtime::ErrorKind::kOutOfMemory: return set_error(callback("OutOfMemoryError").get(), error.what());
    case runtime::ErrorKind::kBadRequest: return set_error(PyExc_ValueError, error.what());
    case runtime::ErrorKind::kRejected: return set_internal_error(error.what());
  }
}

void translate_current_exception() {
  try {
    throw;
  } catch (const PythonError&) {
    if (PyErr_Occurred() == nullptr) set_internal_error("a Python exception was lost");
  } catch (const runtime::Interrupted&) {
    if (PyErr_Occurred() == nullptr) PyErr_SetNone(PyExc_KeyboardInterrupt);
  } catch (const CompileError& error) {
    const Ref type = callback("CompileError");
    const Ref value = call(type, error.what(), error.filename(), error.position().line, error.position().column);
    PyErr_SetObject(type.get(), value.get());
  } catch (const runtime::Error& error) {
    set_runtime_error(error);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    set_internal_error(error.what());
  }
}

}  // namespace

void set_python_error() noexcept {
  try {
    translate_current_exception();
  } catch (...) {
    // Making the exception failed, so that failure is the one to report.
    if (PyErr_Occurred() == nullptr) PyErr_NoMemory();
  }
}

bool has_raised_cuda_error() { return raised_cuda_error; }

void raise_error(PyObject* type, std::string_view message) {
  set_error(type, message);
  throw PythonError();
}

}  // namespace cudapy::bindings
