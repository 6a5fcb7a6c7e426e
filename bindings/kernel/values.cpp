#include "bindings/kernel/values.h"

#include <array>
#include <bit>
#include <cmath>

#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

DataType value_type(Scalar scalar, bool python) {
  return {.kind = DataType::Kind::Value, .element = {.scalar = scalar}, .python = python};
}

bool is_above_int64(PyObject* integer) {
  int overflow = 0;
  PyLong_AsLongLongAndOverflow(integer, &overflow);
  return overflow > 0;
}

Stored store_narrowed(PyObject* value, const Element& element, bool truncate, std::byte* to) {
  const std::optional<DataType> own = type_of_value(value);
  if (!own || own->element.record != nullptr || element.record != nullptr) return Stored::WrongKind;
  if (element.scalar == Scalar::Bool && is_integer(own->element.scalar)) {
    const bool truth = truth_of(value);
    if (truth && !truncate && checked(PyObject_RichCompareBool(value, Py_True, Py_EQ)) == 0) return Stored::OutOfRange;
    return store_value(truth ? Py_True : Py_False, element, to);
  }
  if (!truncate || !is_integer(element.scalar) || !is_float(own->element.scalar)) return Stored::WrongKind;
  const double real = PyFloat_AsDouble(value);
  if (!std::isfinite(real)) return Stored::OutOfRange;
  return store_value(checked(PyLong_FromDouble(real)).get(), element, to);
}

}  // namespace

std::optional<DataType> type_of_value(PyObject* value) {
  if (PyBool_Check(value)) return value_type(Scalar::Bool, false);
  if (PyLong_Check(value)) return value_type(is_above_int64(value) ? Scalar::UInt64 : Scalar::Int64, true);
  // NumPy's float64 and complex128 derive from Python's types, so they are asked for first.
  if (const std::optional<Element> element = PyFloat_CheckExact(value) ? std::nullopt : element_of_value(value)) {
    return DataType{.kind = DataType::Kind::Value, .element = *element};
  }
  if (PyFloat_Check(value)) return value_type(Scalar::Float64, true);
  if (PyComplex_Check(value)) return value_type(Scalar::Complex128, true);
  return std::nullopt;
}

Stored write_value(PyObject* value, const DataType& type, bool truncate, uint64_t* slots) {
  const Element& element = type.element;
  if (PyFloat_CheckExact(value) && element.record == nullptr) {  // The usual case, without the calls below.
    const double real = PyFloat_AS_DOUBLE(value);
    if (element.scalar == Scalar::Float32 || element.scalar == Scalar::Float64) {
      slots[0] = element.scalar == Scalar::Float64 ? std::bit_cast<uint64_t>(real)
                                                   : std::bit_cast<uint32_t>(static_cast<float>(real));
      return Stored::Ok;
    }
  }
  auto* bytes = reinterpret_cast<std::byte*>(slots);
  slots[0] = 0;
  Stored stored = store_value(value, element, bytes);
  if (stored == Stored::WrongKind) stored = store_narrowed(value, element, truncate, bytes);
  if (stored != Stored::Ok || element.record != nullptr) return stored;
  if (element.scalar == Scalar::Complex64) {
    slots[1] = slots[0] >> 32U;
    slots[0] &= UINT32_MAX;
  } else if (is_signed(element.scalar)) {
    const int unused_bits = 64 - (8 * size_bytes(element.scalar));
    slots[0] = static_cast<int64_t>(slots[0] << unused_bits) >> unused_bits;
  }
  return Stored::Ok;
}

std::optional<check::host::Number> number_of(PyObject* value, const DataType& type) {
  const Scalar scalar = type.element.scalar;
  if (is_float(scalar) || is_complex(scalar)) {
    std::array<double, 2> parts{};
    store_value(value, {.scalar = Scalar::Complex128}, reinterpret_cast<std::byte*>(parts.data()));
    return check::host::Number{.type = type, .real = {parts[0], parts[1]}};
  }
  uint64_t bits = 0;
  if (write_value(value, type, false, &bits) != Stored::Ok) return std::nullopt;
  return check::host::Number{.type = type, .bits = bits};
}

bool same_literal(PyObject* first, PyObject* second) {
  if (Py_TYPE(first) != Py_TYPE(second)) return false;
  if (PyUnicode_CheckExact(first) || PyLong_CheckExact(first))
    return PyObject_RichCompareBool(first, second, Py_EQ) == 1;
  const std::optional<DataType> type = type_of_value(first);
  if (!type || type->element.record != nullptr) return false;
  std::array<uint64_t, 2> first_bits{};
  std::array<uint64_t, 2> second_bits{};
  return write_value(first, *type, false, first_bits.data()) == Stored::Ok &&
         write_value(second, *type, false, second_bits.data()) == Stored::Ok && first_bits == second_bits;
}

bool serves(const DataType& actual, const DataType& declared) {
  const bool kind_serves = actual.kind == declared.kind || declared.kind == DataType::Kind::Ragged;
  return kind_serves && actual.rank == declared.rank && same_layout(actual.element, declared.element);
}

std::string take_conversion_error() {
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0 && PyErr_ExceptionMatches(PyExc_ValueError) == 0 &&
      PyErr_ExceptionMatches(PyExc_OverflowError) == 0) {
    throw PythonError();
  }
  std::array<PyObject*, 3> parts{};
  PyErr_Fetch(parts.data(), &parts[1], &parts[2]);
  const std::array<Ref, 3> owned = {Ref::steal(parts[0]), Ref::steal(parts[1]), Ref::steal(parts[2])};
  return std::string(text_of(checked(PyObject_Str(owned[1].get())).get()));
}

}  // namespace cudapy::bindings
