#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/numbers/integers.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/small_arrays.h"

namespace cudapy::check {
namespace {

int order_of_kind(Scalar type) { return type == Scalar::Bool ? 0 : is_integer(type) ? 1 : is_float(type) ? 2 : 3; }

bool is_pythons_int(const Number& x) { return x.grade == Grade::Int && x.width == Scalar::Int64 && !x.wraps; }

Scalar signed_to_hold(Scalar natural) {
  if (natural == Scalar::UInt64) return Scalar::Float64;
  return natural == Scalar::UInt8 ? Scalar::Int16 : natural == Scalar::UInt16 ? Scalar::Int32 : Scalar::Int64;
}

Scalar with_python_number(Scalar type, const Number& x) {
  // Arithmetic has forgotten how wide a narrow element was, and a wider type loses nothing.
  if (x.from_array && order_of_kind(type) <= 1 && type != Scalar::UInt64) return Scalar::Int64;
  if (order_of_kind(x.width) <= order_of_kind(type)) return type;
  return is_float(type) ? common_scalar(type, Scalar::Complex64) : x.width;
}

}  // namespace

Scalar common_scalar(Scalar x, Scalar y) {
  if (x == y || y == Scalar::Bool) return x;
  if (x == Scalar::Bool) return y;
  if (is_integer(x) && is_integer(y)) {
    if (is_signed(x) == is_signed(y)) return std::max(x, y);
    return is_signed(x) ? std::max(x, signed_to_hold(y)) : std::max(y, signed_to_hold(x));
  }
  const auto float_bytes = [](Scalar each) { return size_bytes(part_of(each)) * (is_integer(each) ? 2 : 1); };
  const int bytes = std::max(float_bytes(x), float_bytes(y));
  if (is_complex(x) || is_complex(y)) return bytes <= 4 ? Scalar::Complex64 : Scalar::Complex128;
  if (bytes == 2 && is_float(x) != is_float(y)) return std::max(x, y);
  return bytes <= 4 ? Scalar::Float32 : Scalar::Float64;
}

Scalar scalar_of(const Value& value) {
  if (value.is<Gathered>()) return value.as<Gathered>().type;
  if (!value.is<Number>()) return element_of(value).scalar;
  return value.as<Number>().is_unsigned ? Scalar::UInt64 : value.as<Number>().width;
}

Scalar common_scalar(std::span<const Value> values) {
  const auto is_weak = [](const Value& value) {
    return value.is<Number>() && (value.as<Number>().grade == Grade::PyFloat || is_pythons_int(value.as<Number>()));
  };
  Scalar type = Scalar::Bool;
  for (const Value& value : values) type = is_weak(value) ? type : common_scalar(type, scalar_of(value));
  for (const Value& value : values) type = is_weak(value) ? with_python_number(type, value.as<Number>()) : type;
  return type;
}

bool is_same_kind(Scalar from, Scalar to) {
  return order_of_kind(from) <= order_of_kind(to) && !(is_signed(from) && is_unsigned(to));
}

Number wrapped_to(Builder& b, const Number& x, Scalar type) {
  const Override unchecked(b.checked, false);
  Number result = cast(b, x, type);
  result.from_array = result.is_integral();
  return result;
}

Number fitted_to(Builder& b, const Number& x, Scalar type) {
  Number result = cast(b, x, type);
  result.from_array = result.is_integral();
  if (!is_pythons_int(x) || !is_integer(type) || !b.checks_numbers()) return result;
  if (size_bytes(type) == 8 && x.big == nullptr) {
    result.real = b.pool.convert(storable(b, x, type).real, result.real->type);
    return result;
  }
  b.check(compare(b, syntax::CompareOp::Eq, result, x), "OverflowError",
          Message("the int ").add(x).add(fmt::format(" is out of bounds for {}", name_of(type))));
  return result;
}

}  // namespace cudapy::check
