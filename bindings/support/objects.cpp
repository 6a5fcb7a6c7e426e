#include "bindings/support/objects.h"

#include <deque>

namespace cudapy::bindings {
namespace {

PyObject* callback_table = Py_None;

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

Ref call(PyObject* function, std::initializer_list<PyObject*> arguments) {
  return checked(PyObject_Vectorcall(function, arguments.begin(), arguments.size(), nullptr));
}

Ref callback(const char* name) { return attribute(callback_table, name); }

Ref call_back(const char* name, std::initializer_list<PyObject*> arguments) {
  return call(callback(name).get(), arguments);
}

void set_callbacks(PyObject* table) { callback_table = Py_NewRef(table); }

Ref make_text(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape"));
}

Ref make_int(int64_t value) { return checked(PyLong_FromLongLong(value)); }

Ref make_bool(bool value) { return Ref::borrow(value ? Py_True : Py_False); }

Ref make_tuple(std::span<const int64_t> values) {
  Ref tuple = checked(PyTuple_New(static_cast<Py_ssize_t>(values.size())));
  Py_ssize_t index = 0;
  for (const int64_t value : values) PyTuple_SET_ITEM(tuple.get(), index++, make_int(value).release());
  return tuple;
}

Ref make_tuple(std::initializer_list<PyObject*> items) {
  Ref tuple = checked(PyTuple_New(static_cast<Py_ssize_t>(items.size())));
  Py_ssize_t index = 0;
  for (PyObject* item : items) PyTuple_SET_ITEM(tuple.get(), index++, Py_NewRef(item));
  return tuple;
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
  if (!PyTuple_Check(tuple)) {
    PyErr_SetString(PyExc_TypeError, "expected a tuple");
    throw PythonError();
  }
  return {PySequence_Fast_ITEMS(tuple), static_cast<size_t>(PyTuple_GET_SIZE(tuple))};
}

std::string type_name(PyObject* object) { return Py_TYPE(object)->tp_name; }

void add_functions(PyObject* module, std::initializer_list<PyMethodDef> functions) {
  static auto& kept = *new std::deque<PyMethodDef>;
  for (const PyMethodDef& function : functions) {
    const Ref made = checked(PyCFunction_New(&kept.emplace_back(function), module));
    checked(PyModule_AddObjectRef(module, function.ml_name, made.get()));
  }
}

PyTypeObject* add_type(PyObject* module, PyType_Spec& spec) {
  auto* type = reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release());
  checked(PyModule_AddType(module, type));
  return type;
}

}  // namespace cudapy::bindings
