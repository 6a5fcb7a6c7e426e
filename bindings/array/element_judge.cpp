#include "bindings/array/element_judge.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

// Whether float32 would make it 0 or infinite, or drop digits of a whole number. It drops none of 1e12, which it cannot
// hold exactly but shows as that.
bool is_ruined_as_single(double value) {
  const auto single = static_cast<float>(value);
  if (single == value || std::isnan(value)) return false;
  if (single == 0 || std::isinf(single)) return true;
  if (value != std::trunc(value) || std::abs(value) >= 0x1p53) return false;
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), single, std::chars_format::scientific).ptr;
  double shown = 0;
  std::from_chars(digits.begin(), end, shown);
  return shown != value;
}

bool needs_doubles(PyObject* number) {
  if (PyFloat_Check(number)) return is_ruined_as_single(PyFloat_AS_DOUBLE(number));
  std::array<double, 2> parts{};
  store_value(number, {Scalar::Complex128}, reinterpret_cast<std::byte*>(parts.data()));
  return is_ruined_as_single(parts[0]) || is_ruined_as_single(parts[1]);
}

}  // namespace

ElementJudge::ElementJudge(Builtins numbers)
    : numbers_(numbers),
      integer_(numbers == Builtins::C ? Scalar::Int32 : Scalar::Int64),
      needs_doubles_(numbers == Builtins::Python) {}

bool ElementJudge::see_item(PyObject* item) {
  const std::optional<NumberKind> kind = number_kind(item);
  if (!kind) {
    if (!fixed_) fixed_ = element_of_value(item);
    return fixed_.has_value();
  }
  kind_ = std::max(kind_.value_or(NumberKind::Bool), *kind);
  if (numbers_ == Builtins::Python) see_numpy_number(item);
  needs_doubles_ = needs_doubles_ || needs_doubles(item);
  if (*kind != NumberKind::Integer) return true;
  std::array<std::byte, sizeof(int64_t)> scratch{};
  while (integer_ != Scalar::UInt64 && store_value(item, {integer_}, scratch.data()) != Stored::Ok) {
    integer_ = integer_ == Scalar::Int32 ? Scalar::Int64 : Scalar::UInt64;
  }
  return true;
}

void ElementJudge::see_numpy_number(PyObject* item) {
  const std::optional<Element> own =
      PyFloat_CheckExact(item) || PyLong_Check(item) ? std::nullopt : element_of_value(item);
  is_uniform_ = is_uniform_ && own && own->scalar == numpy_type_.value_or(own->scalar);
  if (own) numpy_type_ = std::max(numpy_type_.value_or(Scalar::Bool), own->scalar);
}

void ElementJudge::see_array(PyObject* array) {
  if (!fixed_) fixed_ = element_of_type(attribute(array, "dtype").get());
}

Element ElementJudge::element() const {
  if (fixed_) return *fixed_;
  if (kind_ == NumberKind::Bool) return {Scalar::Bool};
  if (kind_ == NumberKind::Integer) return {is_uniform_ && numpy_type_ == Scalar::UInt64 ? Scalar::UInt64 : integer_};
  if (is_uniform_ && numpy_type_) return {*numpy_type_};
  if (kind_ == NumberKind::Complex) return {needs_doubles_ ? Scalar::Complex128 : Scalar::Complex64};
  return {needs_doubles_ ? Scalar::Float64 : Scalar::Float32};
}

bool ElementJudge::saw_numpy_numbers() const {
  if (fixed_ || !numpy_type_) return fixed_.has_value();
  // Narrower integers compute as Python's do.
  return kind_ == NumberKind::Integer ? is_uniform_ && size_bytes(*numpy_type_) == 8
                                      : kind_of(*numpy_type_) >= NumberKind::Float;
}

}  // namespace cudapy::bindings
