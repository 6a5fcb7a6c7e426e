#pragma once

// Small conversions and calls. Each throws PythonError on failure.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "bindings/support/capsule.h"
#include "bindings/support/ref.h"

namespace cudapy::bindings {

Ref attribute(PyObject* object, const char* name);
/// Null if there is no such attribute.
Ref optional_attribute(PyObject* object, const char* name);
/// The same for the new reference that a look-up has just given.
Ref if_present(PyObject* found);

/// The extension's only way to the package's Python: an entry of the table in cudapy/_callbacks.
Ref callback(const char* name);

/// Bytes that are not UTF-8, as in some paths, are escaped as `os.fsdecode` does.
Ref make_text(std::string_view text);
Ref make_bytes(const void* data, size_t size_bytes);
void append(const Ref& list, const Ref& item);

inline Ref to_python(Ref&& object) { return std::move(object); }

/// An address becomes an int, a shared object a capsule, an empty optional None, and any other sequence a tuple.
template <typename T>
Ref to_python(const T& value) {
  if constexpr (std::is_same_v<T, Ref>)
    return value.share();
  else if constexpr (std::is_same_v<T, PyObject*>)
    return Ref::borrow(value);
  else if constexpr (std::is_same_v<T, bool>)
    return Ref::borrow(value ? Py_True : Py_False);
  else if constexpr (std::is_floating_point_v<T>)
    return checked(PyFloat_FromDouble(value));
  else if constexpr (std::is_same_v<T, std::byte*>)
    return checked(PyLong_FromVoidPtr(value));
  else if constexpr (std::is_signed_v<T>)
    return checked(PyLong_FromLongLong(value));
  else if constexpr (std::is_unsigned_v<T>)
    return checked(PyLong_FromUnsignedLongLong(value));
  else if constexpr (std::is_convertible_v<T, std::string_view>)
    return make_text(value);
  else if constexpr (requires { value.use_count(); })
    return make_capsule(value);
  else if constexpr (requires { value.has_value(); })
    return value ? to_python(*value) : none();
  else {
    Ref tuple = checked(PyTuple_New(std::ssize(value)));
    for (Py_ssize_t i = 0; i < std::ssize(value); ++i) PyTuple_SET_ITEM(tuple.get(), i, to_python(value[i]).release());
    return tuple;
  }
}

// These three convert what they are given by `to_python`.
Ref python_tuple(const auto&... items) { return checked(PyTuple_Pack(sizeof...(items), to_python(items).get()...)); }
Ref call(const Ref& function, const auto&... arguments) {
  return checked(PyObject_CallFunctionObjArgs(function.get(), to_python(arguments).get()..., nullptr));
}
Ref call_back(const char* name, const auto&... arguments) { return call(callback(name), arguments...); }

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
