#include "compiler/source_host/arithmetic.h"
#include "compiler/check/known_names.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

namespace cudapy::source_host {
namespace {

using check::host::Number;
using syntax::BinaryOp;
using Kind = Numeric::Kind;

/// Integers stay below 2^kIntBits in size, so that no sum of two overflows.
constexpr int kIntBits = 120;
constexpr double kIntLimit = 0x1p120;
/// Every integer up to this is a double.
constexpr double kExactLimit = 0x1p53;

constexpr auto kFunctions = std::to_array<std::pair<std::string_view, double (*)(double)>>({
    {"sqrt", [](double x) { return std::sqrt(x); }},
    {"exp", [](double x) { return std::exp(x); }},
    {"log", [](double x) { return std::log(x); }},
    {"log2", [](double x) { return std::log2(x); }},
    {"log10", [](double x) { return std::log10(x); }},
    {"sin", [](double x) { return std::sin(x); }},
    {"cos", [](double x) { return std::cos(x); }},
    {"tan", [](double x) { return std::tan(x); }},
    {"radians", [](double x) { return x * (std::numbers::pi / 180); }},
});

/// Empty unless it is in `math` or `numpy`.
std::string_view math_name(std::string_view dotted) {
  return dotted.starts_with("math.") || dotted.starts_with("numpy.") ? dotted.substr(dotted.find('.') + 1) : "";
}

std::optional<Numeric> integer(WideInt value) {
  if (std::abs(static_cast<double>(value)) >= kIntLimit) return std::nullopt;
  return Numeric{Kind::Int, value, static_cast<double>(value)};
}

std::optional<Numeric> truncated(double value) {
  return std::abs(value) < kIntLimit ? integer(static_cast<WideInt>(value)) : std::nullopt;
}

std::optional<Numeric> product(WideInt a, WideInt b) {
  return std::abs(static_cast<double>(a) * static_cast<double>(b)) < kIntLimit ? integer(a * b) : std::nullopt;
}

std::optional<Numeric> power(WideInt base, WideInt exponent) {
  if (exponent > kIntBits) return std::nullopt;
  std::optional<Numeric> result = integer(1);
  for (; result && exponent > 0; --exponent) result = product(result->integer, base);
  return result;
}

std::optional<Numeric> compute_integers(BinaryOp op, WideInt a, WideInt b) {
  const auto floor_quotient = [&] { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); };
  switch (op) {
    case BinaryOp::Add: return integer(a + b);
    case BinaryOp::Sub: return integer(a - b);
    case BinaryOp::Mul: return product(a, b);
    case BinaryOp::FloorDiv: return b != 0 ? integer(floor_quotient()) : std::nullopt;
    case BinaryOp::Mod: return b != 0 ? integer(a - floor_quotient() * b) : std::nullopt;
    case BinaryOp::Pow: return power(a, b);
    case BinaryOp::LShift: return b >= 0 && b < kIntBits ? product(a, WideInt{1} << b) : std::nullopt;
    case BinaryOp::RShift: return b >= 0 ? integer(a >> std::min<WideInt>(b, kIntBits)) : std::nullopt;
    case BinaryOp::BitAnd: return integer(a & b);
    case BinaryOp::BitOr: return integer(a | b);
    case BinaryOp::BitXor: return integer(a ^ b);
    case BinaryOp::Div:
    case BinaryOp::MatMul: break;
  }
  return std::nullopt;
}

std::optional<double> compute_reals(BinaryOp op, double a, double b) {
  if (op == BinaryOp::Add) return a + b;
  if (op == BinaryOp::Sub) return a - b;
  if (op == BinaryOp::Mul) return a * b;
  if (op == BinaryOp::Div && b != 0) return a / b;
  if (op == BinaryOp::Pow && std::isfinite(std::pow(a, b))) return std::pow(a, b);
  if (op == BinaryOp::Mod && a > 0 && b > 0) return std::fmod(a, b);
  if (op == BinaryOp::FloorDiv && a > 0 && b > 0 && a / b < kExactLimit / 4)
    return std::round((a - std::fmod(a, b)) / b);
  return std::nullopt;
}

std::optional<std::complex<double>> compute_complex(BinaryOp op, std::complex<double> a, std::complex<double> b) {
  if (op == BinaryOp::Add) return a + b;
  if (op == BinaryOp::Sub) return a - b;
  if (op == BinaryOp::Mul) return a * b;
  if (op == BinaryOp::Div && b.imag() == 0 && b.real() != 0) return a / b.real();
  return std::nullopt;
}

DataType value_type(Scalar scalar, bool python) { return {DataType::Kind::Value, {scalar}, 0, python}; }

bool fits(Scalar type, WideInt value) {
  const int bits = 8 * size_bytes(type);
  const WideInt lowest = is_signed(type) ? -(WideInt{1} << (bits - 1)) : 0;
  return value >= lowest && value < lowest + (WideInt{1} << bits);
}

}  // namespace

std::optional<Numeric> numeric_of(const syntax::Constant& constant) {
  using Type = syntax::Constant::Type;
  if (constant.type == Type::Int && !constant.too_big) return integer(constant.integer);
  if (constant.type == Type::Float) return Numeric{Kind::Float, 0, constant.real};
  if (constant.type == Type::Imaginary) return Numeric{Kind::Complex, 0, {0, constant.real}};
  return std::nullopt;
}

std::optional<Numeric> numeric_of(const check::HostValue& value) {
  if (const auto* builtin = std::get_if<check::host::Builtin>(&value)) {
    if (const std::optional<double> constant = check::real_constant_named(math_name(builtin->name)))
      return Numeric{Kind::Float, 0, *constant};
  }
  const auto* number = std::get_if<Number>(&value);
  if (number == nullptr) return std::nullopt;
  const Scalar scalar = number->type.element.scalar;
  if (scalar == Scalar::Float64) return Numeric{number->type.python ? Kind::Float : Kind::Float64, 0, number->real};
  if (!number->type.python) return std::nullopt;
  if (scalar == Scalar::Complex128) return Numeric{Kind::Complex, 0, number->real};
  if (scalar == Scalar::UInt64) return integer(number->bits);
  return scalar == Scalar::Int64 ? integer(static_cast<int64_t>(number->bits)) : std::nullopt;
}

std::optional<Number> number_of(const Numeric& numeric) {
  if (numeric.kind != Kind::Int) {
    const Scalar scalar = numeric.kind == Kind::Complex ? Scalar::Complex128 : Scalar::Float64;
    return Number{value_type(scalar, numeric.kind != Kind::Float64), 0, numeric.real};
  }
  for (const Scalar scalar : {Scalar::Int64, Scalar::UInt64}) {
    if (fits(scalar, numeric.integer)) return Number{value_type(scalar, true), static_cast<uint64_t>(numeric.integer)};
  }
  return std::nullopt;
}

std::optional<Numeric> compute(syntax::UnaryOp op, const Numeric& operand) {
  const bool is_int = operand.kind == Kind::Int;
  if (op == syntax::UnaryOp::Plus) return operand;
  if (op == syntax::UnaryOp::Invert && is_int) return integer(~operand.integer);
  if (op != syntax::UnaryOp::Minus) return std::nullopt;
  if (is_int) return integer(-operand.integer);
  return Numeric{operand.kind, 0, operand.kind == Kind::Complex ? -operand.real : -operand.real.real()};
}

std::optional<Numeric> compute(BinaryOp op, const Numeric& left, const Numeric& right) {
  const Kind kind = std::max(left.kind, right.kind);
  if (kind == Kind::Complex) {
    const auto value = compute_complex(op, left.real, right.real);
    if (!value || std::min(left.kind, right.kind) == Kind::Float64) return std::nullopt;
    return Numeric{kind, 0, *value};
  }
  if (kind == Kind::Int) {
    if (op != BinaryOp::Div && (op != BinaryOp::Pow || right.integer >= 0)) {
      return compute_integers(op, left.integer, right.integer);
    }
    // Python divides the exact integers.
    const auto exact = [](const Numeric& side) { return static_cast<WideInt>(side.real.real()) == side.integer; };
    if (!exact(left) || !exact(right)) return std::nullopt;
  }
  const std::optional<double> value = compute_reals(op, left.real.real(), right.real.real());
  if (!value) return std::nullopt;
  return Numeric{std::max(kind, Kind::Float), 0, *value};
}

std::optional<Numeric> compute(std::string_view function, const Numeric& argument) {
  if (argument.kind == Kind::Complex) return std::nullopt;
  const double x = argument.real.real();
  const bool is_int = argument.kind == Kind::Int;
  if (function == "builtins.float") return Numeric{Kind::Float, 0, x};
  if (function == "builtins.int") return is_int ? argument : truncated(x);
  if (function == "math.floor") return is_int ? argument : truncated(std::floor(x));
  if (function == "math.ceil") return is_int ? argument : truncated(std::ceil(x));
  if (function == "builtins.abs") return std::signbit(x) ? compute(syntax::UnaryOp::Minus, argument) : argument;
  const auto* entry =
      std::ranges::find_if(kFunctions, [&](const auto& each) { return each.first == math_name(function); });
  if (entry == kFunctions.end() || !std::isfinite(entry->second(x))) return std::nullopt;
  return Numeric{function.starts_with("math.") ? Kind::Float : Kind::Float64, 0, entry->second(x)};
}

std::optional<Number> cast(Scalar type, const Numeric& argument) {
  Number result{value_type(type, false)};
  if (argument.kind == Kind::Complex && !is_complex(type)) return std::nullopt;
  if (type == Scalar::Float64 || type == Scalar::Complex128) {
    result.real = argument.real;
  } else if (type == Scalar::Float32 || type == Scalar::Complex64) {
    result.real = std::complex<float>(argument.real);
  } else if (is_integer(type) && argument.kind == Kind::Int && fits(type, argument.integer)) {
    result.bits = static_cast<uint64_t>(argument.integer);
  } else {
    return std::nullopt;
  }
  return result;
}

}  // namespace cudapy::source_host
