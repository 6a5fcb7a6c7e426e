#include "compiler/check/wrapping.h"

#include <fmt/core.h>

#include <cmath>

#include "compiler/check/numbers.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Op;
using syntax::BinaryOp;

constexpr double kModulus = 0x1p64;

// Near enough to tell how often it has wrapped.
std::optional<double> python_value(const Number& x) {
  const std::optional<int64_t> known = x.grade <= Grade::Int ? ir::as_integer(x.real) : std::nullopt;
  return known ? std::optional(static_cast<double>(*known) + x.excess * kModulus) : std::nullopt;
}

// One division, by the size of the divisor, serves for either sign.
Number divide_unsigned(Builder& b, BinaryOp op, const Number& x, const Number& y) {
  ir::Pool& pool = b.pool;
  const Expr top = by_value(b, x).real;
  const Expr bottom = convert(b, absolute(b, y), Grade::UInt64).real;
  const Number quotient = unsigned_int(b, pool.make(Op::FloorDiv, {top, bottom}));
  const Number rest = unsigned_int(b, pool.make(Op::FloorMod, {top, bottom}));
  if (is_natural(y)) return op == BinaryOp::Mod ? rest : quotient;
  const Expr negative = pool.less(y.real, b.integer(0));
  const Expr inexact = truth(b, rest);
  if (op == BinaryOp::Mod)
    return make_int(pool.select(pool.both(negative, inexact), pool.add(rest.real, y.real), rest.real));
  const Expr rounded_up = pool.add(quotient.real, pool.convert(inexact, ir::kInt64));
  return make_int(pool.select(negative, pool.make(Op::Neg, {rounded_up}), quotient.real));
}

// A divisor from 2**63 up is larger than any signed int.
Number divide_by_unsigned(Builder& b, BinaryOp op, const Number& x, const Number& y) {
  ir::Pool& pool = b.pool;
  const Expr huge = pool.less(y.real, b.integer(0));
  const Expr negative = pool.less(x.real, b.integer(0));
  if (op == BinaryOp::Mod) {
    return unsigned_int(b, pool.select(huge, pool.select(negative, pool.add(x.real, y.real), x.real),
                                       pool.make(Op::FloorMod, {x.real, y.real})));
  }
  return make_int(
      pool.select(huge, pool.select(negative, b.integer(-1), b.integer(0)), pool.make(Op::FloorDiv, {x.real, y.real})));
}

}  // namespace

Number unsigned_int(Builder& b, Expr bits) {
  Number result = make_int(b.pool.convert(bits, ir::kInt64));
  result.is_unsigned = ir::as_integer(result.real).value_or(-1) < 0;
  return result;
}

Number by_value(Builder& b, const Number& x) {
  return x.is_unsigned ? make_number(Grade::UInt64, b.pool.convert(x.real, ir::kUInt64)) : x;
}

bool is_natural(const Number& x) {
  return x.grade == Grade::Int ? x.is_unsigned || ir::as_integer(x.real).value_or(-1) >= 0 : x.is_integral();
}

std::optional<Number> unsigned_binary(Builder& b, BinaryOp op, const Number& x, const Number& y) {
  if (!x.is_unsigned && !y.is_unsigned) return std::nullopt;
  const auto on_bits = [&](Op plain) {
    return unsigned_int(b, b.pool.make(plain, {convert(b, x, Grade::UInt64).real, convert(b, y, Grade::UInt64).real}));
  };
  if (op == BinaryOp::BitAnd) return on_bits(Op::And);
  if ((op == BinaryOp::BitOr || op == BinaryOp::BitXor) && is_natural(x) && is_natural(y))
    return on_bits(op == BinaryOp::BitOr ? Op::Or : Op::Xor);
  if (op == BinaryOp::RShift && x.is_unsigned) return on_bits(Op::ShiftRight);
  if (op != BinaryOp::FloorDiv && op != BinaryOp::Mod) return std::nullopt;
  return x.is_unsigned ? divide_unsigned(b, op, x, y) : divide_by_unsigned(b, op, convert(b, x, Grade::Int), y);
}

double excess_of(BinaryOp op, const Number& x, const Number& y, const Number& result) {
  // A product that overflows is taken to mean it, as in a hash; a power or a shift spells out a number.
  if (op != BinaryOp::Pow && op != BinaryOp::LShift && x.excess == 0 && y.excess == 0) return 0;
  const std::optional<double> left = python_value(x);
  const std::optional<double> right = python_value(y);
  const std::optional<int64_t> wrapped = result.grade == Grade::Int ? ir::as_integer(result.real) : std::nullopt;
  if (!left || !right || !wrapped) return 0;
  const double exact = op == BinaryOp::Pow                    ? std::pow(*left, *right)
                       : op == BinaryOp::LShift && *left != 0 ? *left * std::exp2(*right)
                       : op == BinaryOp::Add                  ? *left + *right
                       : op == BinaryOp::Sub                  ? *left - *right
                       : op == BinaryOp::Mul                  ? *left * *right
                                                              : static_cast<double>(*wrapped);
  // A NaN would differ from itself, and so never let a loop's types settle.
  return std::isnan(exact) ? 1 : std::round((exact - static_cast<double>(*wrapped)) / kModulus);
}

void warn_if_wrapped(Builder& b, const Number& x) {
  if (x.excess == 0) return;
  const std::optional<int64_t> wrapped = ir::as_integer(x.real);
  b.warn(b.span,
         fmt::format("a power or a shift that is used here has wrapped at 64 bits{}",
                     wrapped ? fmt::format(", to {}", *wrapped) : ""),
         "write a float, as in `2.0**64`; or compute in uint64, which is modulo 2**64, as in `cp.uint64(1) << 63`");
}

}  // namespace cudapy::check
