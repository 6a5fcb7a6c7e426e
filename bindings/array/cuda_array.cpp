#include "bindings/array/cuda_array.h"

#include <structmember.h>

#include <new>

#include "bindings/array/elements.h"
#include "bindings/array/indexing.h"
#include "bindings/device/devices.h"
#include "bindings/support/errors.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {

PyTypeObject* cuda_array_type = nullptr;

namespace {

const ArrayView& view_in(PyObject* self) { return reinterpret_cast<CudaArray*>(self)->view; }

PyObject* construct(PyTypeObject* /*type*/, PyObject* arguments, PyObject* keywords) noexcept {
  return guarded([&] {
    static std::array<const char*, 3> names{"data", "dtype", nullptr};
    PyObject* data = nullptr;
    PyObject* dtype = Py_None;
    if (PyArg_ParseTupleAndKeywords(arguments, keywords, "O|O:CudaArray", const_cast<char**>(names.data()), &data,
                                    &dtype) == 0) {
      throw PythonError();
    }
    return call_back("from_data", {data, dtype});
  });
}

void destroy(PyObject* self) noexcept {
  auto* array = reinterpret_cast<CudaArray*>(self);
  if (array->weak_references != nullptr) PyObject_ClearWeakRefs(self);
  array->view.~ArrayView();
  PyObject_Free(self);
  Py_DECREF(cuda_array_type);
}

PyObject* allocate_zeros(PyObject* /*unused*/, PyObject* arguments, PyObject* keywords) noexcept {
  return guarded([&] {
    static std::array<const char*, 3> names{"length_or_shape", "type", nullptr};
    PyObject* shape = nullptr;
    PyObject* type = nullptr;
    if (PyArg_ParseTupleAndKeywords(arguments, keywords, "OO:allocate", const_cast<char**>(names.data()), &shape,
                                    &type) == 0) {
      throw PythonError();
    }
    ArrayView view = contiguous_view(element_of_type(type), shape_of(shape));
    runtime::Stream& stream = current_stream(current_device());
    allocate(view, stream);
    stream.device().fill(view.data, 0, size_bytes(view), stream);
    return make_cuda_array(std::move(view));
  });
}

Py_ssize_t length(PyObject* self) noexcept {
  if (view_in(self).type.rank > 0) return view_in(self).shape[0];
  PyErr_SetString(PyExc_TypeError, "an array with no dimensions has no length");
  return -1;
}

/// Whether an index is, or holds, something with a length: an array or a list.
bool has_arrays(PyObject* key) {
  const auto has_length = [](PyObject* item) {
    return Py_TYPE(item)->tp_as_mapping != nullptr && Py_TYPE(item)->tp_as_mapping->mp_length != nullptr;
  };
  if (!PyTuple_Check(key)) return has_length(key);
  const auto items = items_of(key);
  return std::any_of(items.begin(), items.end(), has_length);
}

PyObject* subscript(PyObject* self, PyObject* key) noexcept {
  return guarded([&] {
    if (PyUnicode_Check(key)) return call_back("field", {self, key});
    if (has_arrays(key)) return call_back("get_items", {self, key});
    Selection selection = select(view_in(self), key);
    Ref view = make_cuda_array(std::move(selection.view));
    return selection.is_element ? call_back("read_element", {view.get()}) : std::move(view);
  });
}

Ref shape(const ArrayView& view) {
  if (!view.is_ragged()) return make_tuple(view.extents());
  Ref extents = checked(PyTuple_New(view.type.rank));
  for (int axis = 0; axis < view.type.rank; ++axis) {
    PyTuple_SET_ITEM(extents.get(), axis, (axis == 0 ? make_int(view.shape[0]) : none()).release());
  }
  return extents;
}

Ref ndim(const ArrayView& view) { return make_int(view.type.rank); }
Ref size(const ArrayView& view) { return make_int(element_count(view.is_ragged() ? flat_elements(view) : view)); }
Ref itemsize(const ArrayView& view) { return make_int(size_bytes(view.type.element)); }
Ref nbytes(const ArrayView& view) { return make_int(size_bytes(view.is_ragged() ? flat_elements(view) : view)); }
Ref device(const ArrayView& view) { return make_text(view.device().name()); }
Ref element(const ArrayView& view) { return element_object(view.type.element); }
Ref ragged(const ArrayView& view) { return make_bool(view.is_ragged()); }
Ref read_only(const ArrayView& view) { return make_bool(view.read_only); }
Ref shared_with_host(const ArrayView& view) { return make_bool(view.allocation->is_shared_with_host()); }
Ref contiguous(const ArrayView& view) { return make_bool(!view.is_ragged() && is_contiguous(view)); }

Ref address(const ArrayView& view) {
  return checked(PyLong_FromVoidPtr(view.is_ragged() ? flat_elements(view).data : view.data));
}

Ref steps(const ArrayView& view) {
  if (view.is_ragged()) {
    raise_error(PyExc_TypeError, "this needs an array whose rows have one length, and this one is ragged; take a row");
  }
  return make_tuple({view.strides.data(), view.extents().size()});
}

/// Bytes that are equal for arrays of numbers that differ only in their address; None for other arrays.
Ref layout(const ArrayView& view) {
  if (view.is_ragged() || view.type.element.record != nullptr) return none();
  std::array<int64_t, 3 + 2 * limits::kRank> words;
  words[0] = reinterpret_cast<intptr_t>(&view.device());
  words[1] = static_cast<int64_t>(view.type.element.scalar);
  words[2] = view.read_only ? 1 : 0;
  int64_t* end = std::copy_n(view.shape.data(), view.type.rank, words.data() + 3);
  end = std::copy_n(view.strides.data(), view.type.rank, end);
  const auto size_bytes = (end - words.data()) * static_cast<Py_ssize_t>(sizeof(int64_t));
  return checked(PyBytes_FromStringAndSize(reinterpret_cast<const char*>(words.data()), size_bytes));
}

template <Ref (*Read)(const ArrayView&)>
PyGetSetDef property(const char* name, const char* doc = nullptr) noexcept {
  return {name, [](PyObject* self, void*) { return guarded([&] { return Read(view_in(self)); }); }, nullptr, doc};
}

PyObject* get_is_scalar(PyObject* self, void* /*unused*/) noexcept {
  return Py_NewRef(reinterpret_cast<CudaArray*>(self)->is_scalar ? Py_True : Py_False);
}

int set_is_scalar(PyObject* self, PyObject* value, void* /*unused*/) noexcept {
  reinterpret_cast<CudaArray*>(self)->is_scalar = value == Py_True;
  return 0;
}

PyGetSetDef properties[] = {
    property<shape>("shape", "The extents. Those of a ragged array's rows are None."),
    property<ndim>("ndim", "The number of dimensions."),
    property<size>("size", "The number of elements."),
    property<itemsize>("itemsize", "The bytes of one element."),
    property<nbytes>("nbytes", "The bytes of all the elements."),
    property<device>("device", "The name of the device that holds the array."),
    property<element>("_element"),
    property<ragged>("_ragged"),
    property<read_only>("_read_only"),
    property<contiguous>("_contiguous"),
    property<shared_with_host>("_shared_with_host"),
    property<address>("_address"),
    property<steps>("_steps"),
    property<layout>("_layout"),
    {"_is_scalar", get_is_scalar, set_is_scalar},
    {},
};

PyMethodDef methods[] = {
    {"allocate", as_method(allocate_zeros), METH_VARARGS | METH_KEYWORDS | METH_STATIC,
     "allocate(length_or_shape, type)\n--\n\n"
     "An array of zeros on the current device. `int` and `float` mean int32 and float32."},
    {},
};

PyMemberDef members[] = {{"__weaklistoffset__", T_PYSSIZET, sizeof(PyObject), READONLY, nullptr}, {}};

PyType_Slot slots[] = {
    {Py_tp_doc,
     const_cast<char*>(
         "CudaArray(data, dtype=None)\n--\n\n"
         "An array in a device's memory: a copy of a list, iterable, buffer or array.\n\n"
         "Pass it to kernels, or use it as a NumPy array: operators, reductions and indexing run on the device.\n"
         "`toHost()` and `toList()` wait for the device and copy the elements back.")},
    {Py_tp_new, as_slot(construct)},
    {Py_tp_dealloc, as_slot(destroy)},
    {Py_mp_length, as_slot(length)},
    {Py_mp_subscript, as_slot(subscript)},
    {Py_tp_getset, properties},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {},
};

}  // namespace

Ref make_cuda_array(ArrayView view) {
  CudaArray* array = PyObject_New(CudaArray, cuda_array_type);
  if (array == nullptr) throw PythonError();
  array->weak_references = nullptr;
  array->is_scalar = false;
  new (&array->view) ArrayView(std::move(view));
  return Ref::steal(&array->ob_base);
}

const ArrayView& array_argument(PyObject* object) {
  const ArrayView* view = view_of(object);
  if (view == nullptr) raise_error(PyExc_TypeError, "expected a CudaArray, not a `" + type_name(object) + "`");
  return *view;
}

std::vector<int64_t> shape_of(PyObject* length_or_shape) {
  const bool is_shape = PySequence_Check(length_or_shape) != 0;
  return is_shape ? ints_of(length_or_shape) : std::vector{int_of(length_or_shape)};
}

void add_array_type(PyObject* module) {
  static PyType_Spec spec = {"cudapy.CudaArray", sizeof(CudaArray), 0, Py_TPFLAGS_DEFAULT, slots};
  cuda_array_type = add_type(module, spec);
}

}  // namespace cudapy::bindings
