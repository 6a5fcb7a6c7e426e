#pragma once

// Between Python's types and values and the compiler's.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "bindings/support/ref.h"
#include "compiler/support/types.h"

namespace cudapy::bindings {

/// What Python's `int`, `float` and `complex` mean where a type is expected.
enum class Builtins : uint8_t {
  Python,  ///< Themselves (`DataType::python`): in annotations, casts and captured values.
  C,       ///< int32, float32 and complex64: in `sig=` lists and `CudaArray.allocate`.
};

/// Of one of our type objects, a `@cp.struct` class, a NumPy type or dtype, one of Numba's types, or `bool`, `int`,
/// `float` or `complex`. Nothing for any other object, None and strings included. Raises TypeError for a dtype that
/// kernels cannot hold. Enters Python code.
std::optional<DataType> data_type_of(PyObject* type, Builtins builtins);
/// Of `void(float32[:], int32)`, ours or Numba's; of `[result, parameter, ...]`; or with `numba`, of a tuple of
/// parameter types. Nothing for any other object.
std::optional<Signature> signature_of(PyObject* signature, bool numba);

/// Of a type as for `data_type_of` with `Builtins::C`, or what `np.dtype` takes, whatever its byte order. Equal records
/// share one `Record`. Raises TypeError for a dtype that kernels cannot hold.
Element element_of_type(PyObject* type);
/// Our type object for a number, and the dtype for a record.
Ref element_object(const Element& element);

/// `numpy.ndarray` and `numpy.generic`.
PyTypeObject* numpy_array_type();
PyTypeObject* numpy_scalar_type();

/// A `Record::host_class` has this bit set, so it differs from any handle that counts up from 0.
constexpr uint32_t kStructHandleBit = uint32_t{1} << 31;
/// The `@cp.struct` class of a `Record::host_class`.
Ref struct_class(uint32_t handle);

/// Of a NumPy scalar (a record too) or an instance of a `@cp.struct` class; nothing for any other object.
std::optional<Element> element_of_value(PyObject* value);

enum class NumberKind : uint8_t { Bool, Integer, Float, Complex };
NumberKind kind_of(Scalar scalar);
/// Of a Python or NumPy number; nothing for any other object.
std::optional<NumberKind> number_kind(PyObject* value);

enum class Stored : uint8_t { Ok, WrongKind, OutOfRange };
/// Writes `size_bytes(element)` bytes for a Python or NumPy number, or a record. A value may only move up the order
/// bool, integer, float, complex; a record needs the same fields. Sets no Python error for the failures it returns.
Stored store_value(PyObject* value, const Element& element, std::byte* to);
/// As a Python bool, int, float or complex; a record as an instance of its class, or else as a NumPy scalar.
Ref load_value(const Element& element, const std::byte* from);

}  // namespace cudapy::bindings
