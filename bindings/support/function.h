#pragma once

// The private functions of `cudapy._core`, which cudapy/_core.pyi describes. They take positional arguments.

#include <deque>
#include <initializer_list>
#include <tuple>

#include "bindings/support/errors.h"

namespace cudapy::bindings {

/// A parameter that takes what `make_capsule` made.
template <typename T>
using Capsule = const std::shared_ptr<T>&;

/// The argument for a parameter of that type. Devices and arrays specialise it.
template <typename T>
T from_python(PyObject* object) {
  if constexpr (std::is_same_v<T, PyObject*>)
    return object;
  else if constexpr (std::is_same_v<T, bool>)
    return truth_of(object);
  else if constexpr (std::is_same_v<T, int64_t>)
    return int_of(object);
  else if constexpr (std::is_same_v<T, std::string_view>)
    return text_of(object);
  else
    return from_capsule<typename std::remove_reference_t<T>::element_type>(object);
}

/// A function, or a lambda that captures nothing. It may throw.
struct ModuleFunction {
  template <typename Result, typename... Parameters>
  ModuleFunction(const char* name, Result (*function)(Parameters...))
      : definition{name, as_method(enter<Result, Parameters...>), METH_FASTCALL}, body(as_slot(function)) {}
  template <typename Lambda, auto = &Lambda::operator()>
  ModuleFunction(const char* name, Lambda lambda) : ModuleFunction(name, +lambda) {}

  PyMethodDef definition;
  void* body;

 private:
  template <typename Result, typename... Parameters>
  static PyObject* enter(PyObject* capsule_of_body, PyObject* const* arguments, Py_ssize_t count) noexcept {
    return guarded([&] {
      if (count != sizeof...(Parameters)) raise_error(PyExc_TypeError, "wrong number of arguments");
      auto* function = reinterpret_cast<Result (*)(Parameters...)>(PyCapsule_GetPointer(capsule_of_body, nullptr));
      return [&]<size_t... Index>(std::index_sequence<Index...>) {
        // Braces convert them from left to right.
        return std::apply(function, std::tuple<Parameters...>{from_python<Parameters>(arguments[Index])...});
      }
      (std::index_sequence_for<Parameters...>());
    });
  }
};

/// One at a file's top level lists that file's functions, for the module to take when it is made.
struct Exports {
  Exports(std::initializer_list<ModuleFunction> functions) { all().insert(all().end(), functions); }

  static std::deque<ModuleFunction>& all() {
    static auto& functions = *new std::deque<ModuleFunction>;  // Python's objects point into it for good.
    return functions;
  }
};

}  // namespace cudapy::bindings
