#pragma once

// Small conversions and calls. Each throws PythonError on failure.

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bindings/support/ref.h"

namespace cudapy::bindings {

Ref attribute(PyObject* object, const char* name);
/// Null if there is no such attribute.
Ref optional_attribute(PyObject* object, const char* name);
/// The same for the new reference that a look-up has just given.
Ref if_present(PyObject* found);

Ref call(PyObject* function, std::initializer_list<PyObject*> arguments);

/// The extension's only way to the package's Python: an entry of the table in cudapy/_callbacks.
Ref callback(const char* name);
Ref call_back(const char* name, std::initializer_list<PyObject*> arguments);
/// Importing the package calls this first.
void set_callbacks(PyObject* table);

/// Bytes that are not UTF-8, as in some paths, are escaped as `os.fsdecode` does.
Ref make_text(std::string_view text);
Ref make_int(int64_t value);
Ref make_bool(bool value);
Ref make_tuple(std::span<const int64_t> values);
Ref make_tuple(std::initializer_list<PyObject*> items);

void append(const Ref& list, const Ref& item);

/// A list or a tuple.
inline bool is_sequence(PyObject* object) { return PyList_Check(object) || PyTuple_Check(object); }

/// Of a `str`; lives as long as it does.
std::string_view text_of(PyObject* text);
/// Of a `str`. Lone surrogates become the bytes that they stand for in a path.
std::string bytes_of(PyObject* text);
/// Of anything with `__index__`.
int64_t int_of(PyObject* number);
/// Of a sequence of those.
std::vector<int64_t> ints_of(PyObject* sequence);
bool truth_of(PyObject* object);
/// The name of the object's class.
std::string type_name(PyObject* object);

/// The items of a tuple, while it lives. Raises TypeError for another object.
std::span<PyObject* const> items_of(PyObject* tuple);

/// They live for good.
void add_functions(PyObject* module, std::initializer_list<PyMethodDef> functions);
/// Makes the class that `spec` describes and adds it to the module. It lives for good.
PyTypeObject* add_type(PyObject* module, PyType_Spec& spec);

/// For tables of methods and slots.
template <typename Function>
PyCFunction as_method(Function* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}
template <typename Function>
void* as_slot(Function* function) {
  return reinterpret_cast<void*>(function);
}

}  // namespace cudapy::bindings
