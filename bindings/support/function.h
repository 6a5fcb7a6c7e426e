#pragma once

#include <cstddef>
#include <utility>

#include "bindings/support/errors.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace detail {

template <typename Result, typename... Parameters>
constexpr size_t arity(Result (* /*function*/)(Parameters...)) {
  return sizeof...(Parameters);
}

template <auto Body, size_t... Index>
Ref spread([[maybe_unused]] PyObject* const* arguments, std::index_sequence<Index...> /*indices*/) {
  if constexpr (std::is_void_v<decltype(Body(arguments[Index]...))>) {
    Body(arguments[Index]...);
    return none();
  } else {
    return Body(arguments[Index]...);
  }
}

template <auto Body>
PyObject* enter(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) noexcept {
  return guarded([&] {
    if (static_cast<size_t>(count) != arity(Body)) raise_error(PyExc_TypeError, "wrong number of arguments");
    return spread<Body>(arguments, std::make_index_sequence<arity(Body)>());
  });
}

}  // namespace detail

/// For a private function of positional arguments: a `Ref` or `void` `body(PyObject*, ...)`, which may throw.
template <auto Body>
PyMethodDef module_function(const char* name) noexcept {
  return {name, as_method(detail::enter<Body>), METH_FASTCALL, nullptr};
}

}  // namespace cudapy::bindings
