#include "bindings/support/objects.h"
#include "bindings/support/function.h"

namespace cudapy::bindings {
namespace {

PyObject* callback_table = Py_None;

const Exports kCallbackExports{{"set_callbacks", [](PyObject* table) { callback_table = Py_NewRef(table); }}};

}  // namespace

Ref attribute(PyObject* object, const char* name) { return checked(PyObject_GetAttrString(object, name)); }

Ref optional_attribute(PyObject* object, const char* name) { return if_present(PyObject_GetAttrString(object, name)); }

Ref if_present(PyObject* found) {
  Ref value = Ref::steal(found);
  if (!value) {
    if (PyErr_ExceptionMatches(PyExc_AttributeError) == 0) throw PythonError();
    PyErr_Clear();
  }
  return value;
}

Ref callback(const char* name) { return attribute(callback_table, name); }

Ref make_text(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape"));
}

Ref make_bytes(const void* data, size_t size_bytes) {
  return checked(PyBytes_FromStringAndSize(static_cast<const char*>(data), static_cast<Py_ssize_t>(size_bytes)));
}

void append(const Ref& list, const Ref& item) { checked(PyList_Append(list.get(), item.get())); }

std::string_view text_of(PyObject* text) {
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(text, &size);
  if (data == nullptr) throw PythonError();
  return {data, static_cast<size_t>(size)};
}

std::string bytes_of(PyObject* text) {
  const Ref bytes = checked(PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape"));
  return {PyBytes_AS_STRING(bytes.get()), static_cast<size_t>(PyBytes_GET_SIZE(bytes.get()))};
}

int64_t int_of(PyObject* number) {
  const int64_t value = PyLong_AsLongLong(number);
  if (value == -1 && PyErr_Occurred() != nullptr) throw PythonError();
  return value;
}

std::vector<int64_t> ints_of(PyObject* sequence) {
  const Ref tuple = checked(PySequence_Tuple(sequence));
  std::vector<int64_t> values;
  for (PyObject* item : items_of(tuple.get())) values.push_back(int_of(item));
  return values;
}

bool truth_of(PyObject* object) { return checked(PyObject_IsTrue(object)) != 0; }

std::span<PyObject* const> items_of(PyObject* tuple) {
  if (!PyTuple_Check(tuple)) raise_error(PyExc_TypeError, "expected a tuple");
  return {PySequence_Fast_ITEMS(tuple), static_cast<size_t>(PyTuple_GET_SIZE(tuple))};
}

std::string type_name(PyObject* object) { return Py_TYPE(object)->tp_name; }

PyTypeObject* add_type(PyObject* module, PyType_Spec& spec) {
  auto* type = reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release());
  checked(PyModule_AddType(module, type));
  return type;
}

}  // namespace cudapy::bindings
