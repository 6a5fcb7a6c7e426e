#pragma once

#include "bindings/array/view.h"
#include "bindings/support/function.h"

namespace cudapy::bindings {

/// `cp.CudaArray`. Its view never changes. The methods that need no speed are in cudapy/_arrays/.
struct CudaArray {
  PyObject ob_base;
  PyObject* weak_references;
  ArrayView view;
  /// It stands for a NumPy scalar, so `+=` makes a new array. Views of it do not.
  bool is_scalar;
};

/// It has no subclasses.
extern PyTypeObject* cuda_array_type;

/// Null if the object is not a CudaArray.
inline const ArrayView* view_of(PyObject* object) {
  return Py_IS_TYPE(object, cuda_array_type) ? &reinterpret_cast<CudaArray*>(object)->view : nullptr;
}

/// A CudaArray.
Ref to_python(ArrayView view);

/// As `view_of`, but raises TypeError.
template <>
const ArrayView& from_python(PyObject* object);

void add_array_type(PyObject* module);

}  // namespace cudapy::bindings
