// Single values, between Python objects and the bytes of an element.

#include <bit>
#include <cmath>
#include <cstring>

#include "bindings/array/elements.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

static_assert(std::endian::native == std::endian::little);

template <typename T>
void write(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

template <typename T>
T read(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// After a conversion has failed: overflow is the caller's to report, and anything else is raised.
Stored out_of_range() {
  if (PyErr_ExceptionMatches(PyExc_OverflowError) == 0) throw PythonError();
  PyErr_Clear();
  return Stored::OutOfRange;
}

Stored store_integer(PyObject* value, Scalar scalar, std::byte* to) {
  const Ref integer = PyLong_Check(value) ? Ref::borrow(value) : checked(PyNumber_Long(value));
  const int width_bytes = size_bytes(scalar);
  const int spare_bits = 64 - 8 * width_bytes;
  uint64_t bits = 0;
  bool fits = false;
  if (is_unsigned(scalar)) {
    bits = PyLong_AsUnsignedLongLong(integer.get());
    fits = bits <= UINT64_MAX >> spare_bits;
  } else {
    const int64_t number = PyLong_AsLongLong(integer.get());
    bits = number;
    fits = number >= INT64_MIN >> spare_bits && number <= INT64_MAX >> spare_bits;
  }
  if (bits == UINT64_MAX && PyErr_Occurred() != nullptr) return out_of_range();
  if (!fits) return Stored::OutOfRange;
  std::memcpy(to, &bits, width_bytes);
  return Stored::Ok;
}

uint16_t bfloat16_bits(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if (std::isnan(value)) return (bits >> 16) | 0x40;
  return (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;  // To nearest, ties to even.
}

void write_float16(std::byte* to, double value) {
  constexpr double kRoundsToInfinity = 65520;
  if (std::abs(value) >= kRoundsToInfinity) value = std::copysign(HUGE_VAL, value);
  checked(PyFloat_Pack2(value, reinterpret_cast<char*>(to), 1));
}

Stored store_float(PyObject* value, Scalar scalar, std::byte* to) {
  const double number = PyFloat_AsDouble(value);
  if (number == -1 && PyErr_Occurred() != nullptr) return out_of_range();
  if (scalar == Scalar::Float64) {
    write(to, number);
  } else if (scalar == Scalar::Float32) {
    write(to, static_cast<float>(number));
  } else if (scalar == Scalar::BFloat16) {
    write(to, bfloat16_bits(static_cast<float>(number)));
  } else {
    write_float16(to, number);
  }
  return Stored::Ok;
}

Stored store_complex(PyObject* value, Scalar scalar, std::byte* to) {
  const Py_complex number = PyComplex_AsCComplex(value);
  if (number.real == -1 && PyErr_Occurred() != nullptr) return out_of_range();
  if (scalar == Scalar::Complex128) {
    write(to, number);
  } else {
    write(to, static_cast<float>(number.real));
    write(to + sizeof(float), static_cast<float>(number.imag));
  }
  return Stored::Ok;
}

Stored store_record(PyObject* value, const Element& element, std::byte* to) {
  const Ref bytes = Ref::steal(
      PyObject_CallFunctionObjArgs(callback("record_bytes").get(), value, element_object(element).get(), nullptr));
  if (!bytes) return out_of_range();
  if (bytes.get() == Py_None) return Stored::WrongKind;
  std::memcpy(to, PyBytes_AS_STRING(bytes.get()), size_bytes(element));
  return Stored::Ok;
}

Ref load_record(const Element& element, const std::byte* from) {
  return call_back("record_value", make_bytes(from, size_bytes(element)), element_object(element));
}

PyObject* load_number(Scalar scalar, const std::byte* from) {
  switch (scalar) {
    case Scalar::Bool: return PyBool_FromLong(read<uint8_t>(from));
    case Scalar::Int8: return PyLong_FromLong(read<int8_t>(from));
    case Scalar::Int16: return PyLong_FromLong(read<int16_t>(from));
    case Scalar::Int32: return PyLong_FromLong(read<int32_t>(from));
    case Scalar::Int64: return PyLong_FromLongLong(read<int64_t>(from));
    case Scalar::UInt8: return PyLong_FromLong(read<uint8_t>(from));
    case Scalar::UInt16: return PyLong_FromLong(read<uint16_t>(from));
    case Scalar::UInt32: return PyLong_FromUnsignedLong(read<uint32_t>(from));
    case Scalar::UInt64: return PyLong_FromUnsignedLongLong(read<uint64_t>(from));
    case Scalar::Float16: return PyFloat_FromDouble(PyFloat_Unpack2(reinterpret_cast<const char*>(from), 1));
    case Scalar::BFloat16: return PyFloat_FromDouble(std::bit_cast<float>(uint32_t{read<uint16_t>(from)} << 16));
    case Scalar::Float32: return PyFloat_FromDouble(read<float>(from));
    case Scalar::Float64: return PyFloat_FromDouble(read<double>(from));
    case Scalar::Complex64: return PyComplex_FromDoubles(read<float>(from), read<float>(from + sizeof(float)));
    case Scalar::Complex128: return PyComplex_FromCComplex(read<Py_complex>(from));
  }
  return nullptr;
}

}  // namespace

NumberKind kind_of(Scalar scalar) {
  if (scalar == Scalar::Bool) return NumberKind::Bool;
  if (is_integer(scalar)) return NumberKind::Integer;
  return is_float(scalar) ? NumberKind::Float : NumberKind::Complex;
}

std::optional<NumberKind> number_kind(PyObject* value) {
  if (PyLong_Check(value)) return PyBool_Check(value) ? NumberKind::Bool : NumberKind::Integer;
  if (PyFloat_Check(value)) return NumberKind::Float;
  if (PyComplex_Check(value)) return NumberKind::Complex;
  if (!PyObject_TypeCheck(value, numpy_scalar_type()) || PyUnicode_Check(value)) return std::nullopt;
  const std::optional<Element> element = element_of_value(value);
  if (!element || element->record != nullptr) return std::nullopt;
  return kind_of(element->scalar);
}

Stored store_value(PyObject* value, const Element& element, std::byte* to) {
  if (element.record != nullptr) return store_record(value, element, to);
  const std::optional<NumberKind> kind = number_kind(value);
  if (!kind || *kind > kind_of(element.scalar)) return Stored::WrongKind;
  switch (kind_of(element.scalar)) {
    case NumberKind::Bool: write(to, truth_of(value)); break;
    case NumberKind::Integer: return store_integer(value, element.scalar, to);
    case NumberKind::Float: return store_float(value, element.scalar, to);
    case NumberKind::Complex: return store_complex(value, element.scalar, to);
  }
  return Stored::Ok;
}

Ref load_value(const Element& element, const std::byte* from) {
  return element.record != nullptr ? load_record(element, from) : checked(load_number(element.scalar, from));
}

}  // namespace cudapy::bindings
