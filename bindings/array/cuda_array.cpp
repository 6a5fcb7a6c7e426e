#include "bindings/array/cuda_array.h"

#include <structmember.h>

#include <new>

#include "bindings/array/elements.h"
#include "bindings/array/indexing.h"
#include "bindings/support/errors.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {

PyTypeObject* cuda_array_type = nullptr;

namespace {

const ArrayView& view_in(PyObject* self) { return reinterpret_cast<CudaArray*>(self)->view; }

Ref construct(PyTypeObject* /*type*/, PyObject* arguments, PyObject* keywords) {
  static std::array<const char*, 3> names{"data", "dtype", nullptr};
  PyObject* data = nullptr;
  PyObject* dtype = Py_None;
  if (PyArg_ParseTupleAndKeywords(arguments, keywords, "O|O:CudaArray", const_cast<char**>(names.data()), &data,
                                  &dtype) == 0) {
    throw PythonError();
  }
  return call_back("from_data", data, dtype);
}

void destroy(PyObject* self) noexcept {
  auto* array = reinterpret_cast<CudaArray*>(self);
  if (array->weak_references != nullptr) PyObject_ClearWeakRefs(self);
  array->view.~ArrayView();
  PyObject_Free(self);
  Py_DECREF(cuda_array_type);
}

Py_ssize_t length(PyObject* self) noexcept {
  if (view_in(self).type.rank > 0) return view_in(self).shape[0];
  PyErr_SetString(PyExc_TypeError, "an array with no dimensions has no length");
  return -1;
}

/// Whether an index is, or holds, an array or a list; or a bool, which is a mask with no dimensions.
bool has_arrays(PyObject* key) {
  const auto is_array = [](PyObject* item) {
    if (PyLong_CheckExact(item) || PySlice_Check(item)) return false;
    const PyMappingMethods* mapping = Py_TYPE(item)->tp_as_mapping;
    return (mapping != nullptr && mapping->mp_length != nullptr) || number_kind(item) == NumberKind::Bool;
  };
  if (!PyTuple_Check(key)) return is_array(key);
  const auto items = items_of(key);
  return std::any_of(items.begin(), items.end(), is_array);
}

Ref subscript(PyObject* self, PyObject* key) {
  if (PyUnicode_Check(key)) return call_back("field", self, key);
  if (has_arrays(key)) return call_back("get_items", self, key);
  Selection selection = select(view_in(self), key);
  Ref view = to_python(std::move(selection.view));
  return selection.is_element ? call_back("read_element", view) : std::move(view);
}

Ref shape(const ArrayView& view) {
  if (!view.is_ragged()) return to_python(view.extents());
  std::vector<std::optional<int64_t>> extents(view.type.rank);
  extents[0] = view.shape[0];
  return to_python(extents);
}

int64_t size(const ArrayView& view) { return element_count(view.is_ragged() ? flat_elements(view) : view); }
int64_t itemsize(const ArrayView& view) { return size_bytes(view.type.element); }
Ref device(const ArrayView& view) { return make_text(view.device().name()); }
int64_t nbytes(const ArrayView& view) { return size_bytes(view.is_ragged() ? flat_elements(view) : view); }

Ref steps(const ArrayView& view) {
  if (view.is_ragged()) {
    raise_error(PyExc_TypeError, "this needs an array whose rows have one length, and this one is ragged; take a row");
  }
  return to_python(std::span(view.strides.data(), view.extents().size()));
}

/// Bytes that are equal for arrays of numbers that differ only in their address; None for other arrays.
Ref layout(const ArrayView& view) {
  if (view.is_ragged() || view.type.element.record != nullptr) return none();
  std::array<int64_t, 3 + 2 * limits::kRank> words;
  words[0] = reinterpret_cast<intptr_t>(&view.device());
  words[1] = static_cast<int64_t>(view.type.element.scalar);
  words[2] = (view.read_only ? 1 : 0) + (view.type.python ? 2 : 0);
  int64_t* end = std::copy_n(view.shape.data(), view.type.rank, words.data() + 3);
  end = std::copy_n(view.strides.data(), view.type.rank, end);
  return make_bytes(words.data(), (end - words.data()) * sizeof(int64_t));
}

/// `read` takes the view. It is a function, or a lambda that captures nothing.
template <typename Read>
PyGetSetDef property(const char* name, Read read, const char* doc = nullptr) noexcept {
  using Function = decltype(+read);
  const getter get = [](PyObject* self, void* function) {
    return guarded([&] { return reinterpret_cast<Function>(function)(view_in(self)); });
  };
  return {name, get, nullptr, doc, as_slot(+read)};
}

bool get_is_scalar(PyObject* self, void* /*unused*/) { return reinterpret_cast<CudaArray*>(self)->is_scalar; }

int set_is_scalar(PyObject* self, PyObject* value, void* /*unused*/) noexcept {
  reinterpret_cast<CudaArray*>(self)->is_scalar = value == Py_True;
  return 0;
}

PyGetSetDef properties[] = {
    property("shape", shape, "The extents. Those of a ragged array's rows are None."),
    property(
        "ndim", [](const ArrayView& view) { return view.type.rank; }, "The number of dimensions."),
    property("size", size, "The number of elements."),
    property("itemsize", itemsize, "The bytes of one element."),
    property("nbytes", nbytes, "The bytes of all the elements."),
    property("device", device, "The name of the device that holds the array."),
    property("_element", [](const ArrayView& view) { return element_object(view.type.element); }),
    property("_ragged", [](const ArrayView& view) { return view.is_ragged(); }),
    property("_read_only", [](const ArrayView& view) { return view.read_only; }),
    property("_is_python_float", [](const ArrayView& view) { return view.type.python; }),
    property("_contiguous", [](const ArrayView& view) { return !view.is_ragged() && is_contiguous(view); }),
    property("_shared_with_host", [](const ArrayView& view) { return view.allocation->is_shared_with_host(); }),
    property("_address", [](const ArrayView& view) { return view.is_ragged() ? flat_elements(view).data : view.data; }),
    property("_steps", steps),
    property("_layout", layout),
    {"_is_scalar", Guarded<get_is_scalar>::call, set_is_scalar},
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
    {Py_tp_new, as_slot(Guarded<construct>::call)},
    {Py_tp_dealloc, as_slot(destroy)},
    {Py_mp_length, as_slot(length)},
    {Py_mp_subscript, as_slot(Guarded<subscript>::call)},
    {Py_tp_getset, properties},
    {Py_tp_members, members},
    {},
};

}  // namespace

Ref to_python(ArrayView view) {
  CudaArray* array = PyObject_New(CudaArray, cuda_array_type);
  if (array == nullptr) throw PythonError();
  array->weak_references = nullptr;
  array->is_scalar = false;
  new (&array->view) ArrayView(std::move(view));
  return Ref::steal(&array->ob_base);
}

template <>
const ArrayView& from_python(PyObject* object) {
  const ArrayView* view = view_of(object);
  if (view == nullptr) raise_error(PyExc_TypeError, "expected a CudaArray, not a `" + type_name(object) + "`");
  return *view;
}

void add_array_type(PyObject* module) {
  static PyType_Spec spec = {"cudapy.CudaArray", sizeof(CudaArray), 0, Py_TPFLAGS_DEFAULT, slots};
  cuda_array_type = add_type(module, spec);
}

}  // namespace cudapy::bindings
