#pragma once

#include "bindings/array/view.h"
#include "bindings/support/ref.h"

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

Ref make_cuda_array(ArrayView view);

/// As `view_of`, but raises TypeError.
const ArrayView& array_argument(PyObject* object);
/// Of an integer or a sequence of them.
std::vector<int64_t> shape_of(PyObject* length_or_shape);

void add_array_type(PyObject* module);
/// The primitives that cudapy/_arrays/ builds on.
void add_array_functions(PyObject* module);

}  // namespace cudapy::bindings
