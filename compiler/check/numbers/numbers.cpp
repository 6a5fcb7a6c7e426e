#include "compiler/check/numbers/numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "compiler/check/numbers/integers.h"
#include "compiler/check/numbers/overflow.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Op;
using syntax::BinaryOp;
using syntax::CompareOp;

/// Beyond these, a power is more accurate as a call than as multiplies.
constexpr int kFloatMultiplies = 8;
constexpr int kIntegerMultiplies = 100;

std::optional<double> constant_real(const Number& number) {
  if (number.is_complex() || number.is_unsigned || number.big != nullptr) return std::nullopt;
  const auto integer = ir::as_integer(number.real);
  if (!integer) return ir::as_real(number.real);
  return number.grade == Grade::UInt64 ? static_cast<double>(static_cast<uint64_t>(*integer))
                                       : static_cast<double>(*integer);
}

Expr convert_leaf(Builder& b, Expr e, ir::Type type) {
  const Expr result = b.pool.convert(e, type);
  const auto before = ir::as_real(e);
  const auto after = ir::as_real(result);
  if (type == ir::kFloat32 && before && after && *before != 0 && std::isfinite(*before) &&
      (*after == 0 || std::isinf(*after))) {
    b.warn(Problem::ConstantLost, b.span,
           fmt::format("the constant {} becomes {} in float32", *before, *after == 0 ? "0" : "infinity"),
           "use a constant that float32 can hold, or compute in float64: `double(x)`");
  }
  return result;
}

// An int that `is_unsigned` as the uint64 of its value; any other number as it is.
Number by_value(Builder& b, const Number& x) {
  return x.is_unsigned ? make_number(Grade::UInt64, b.pool.convert(x.real, ir::kUInt64)) : x;
}

// The real part of a number that is about to be converted to `type`.
Expr real_for(Builder& b, const Number& number, ir::Type type) {
  if (!type.is_float()) return number.real;
  const bool has_float = number.big != nullptr && std::isfinite(number.big->rounded().first);
  return has_float ? b.pool.real(number.big->rounded().first) : by_value(b, number).real;
}

// Raises unless a float, once truncated, is within the integer type `range`.
void require_integer_in(Builder& b, const Number& number, Scalar range, std::string_view wanted) {
  if (!b.checks_numbers()) return;
  ir::Pool& pool = b.pool;
  const Expr x = number.real;
  const double past = std::ldexp(1, 8 * size_bytes(range) - (is_signed(range) ? 1 : 0));
  const double least = is_signed(range) ? -past : 0;
  const Expr below = pool.real(least - 1, x->type);
  const Expr above_least = ir::as_real(below) == least ? pool.less_equal(below, x) : pool.less(below, x);
  const Expr inside = pool.both(above_least, pool.less(x, pool.real(past, x->type)));
  const Expr within_size = pool.less(pool.make(Op::Abs, {x}), pool.real(past, x->type));
  const Expr usual = is_signed(range) ? within_size : pool.both(pool.less_equal(pool.zero(x->type), x), within_size);
  const auto check = [&](Expr condition, std::string_view exception, Message message) {
    if (!b.must_check(pool.either(usual, condition))) return;
    b.check(pool.either(usual, condition), exception, std::move(message));
    b.block->statements.back().has_quick_test = true;
  };
  check(pool.equal(x, x), "ValueError", "cannot convert float NaN to integer");
  check(inside, "OverflowError", Message("the float ").add(number).add(fmt::format(" does not fit {}", wanted)));
}

// The signed type through which a float becomes a narrow integer, so that it wraps alike on every device.
Scalar truncated_through(Scalar stored) {
  return size_bytes(stored) < 4 ? Scalar::Int32 : stored == Scalar::UInt32 ? Scalar::Int64 : stored;
}

Grade arithmetic_grade(const Builder& b, const Number& x, const Number& y) {
  return std::max(join_grades(b, x, y), Grade::Int);
}

// Smith's method, which overflows only when the quotient does.
Number divide_complex(Builder& b, const Number& x, const Number& y) {
  ir::Pool& pool = b.pool;
  const auto over = [&](Expr top, Expr bottom) { return pool.make(Op::Div, {top, bottom}); };
  const Expr flat = b.let(pool.less_equal(pool.make(Op::Abs, {y.imag}), pool.make(Op::Abs, {y.real})));
  const Expr large = b.let(pool.select(flat, y.real, y.imag));
  const Expr small = b.let(pool.select(flat, y.imag, y.real));
  const Expr zero = pool.zero(large->type);
  // NumPy divides each part by 0, whatever the signs of the divisor's zeros.
  const Expr by_zero = b.let(pool.both(flat, pool.equal(large, zero)));
  const auto unless_zero = [&](Expr e) { return b.let(pool.select(by_zero, zero, e)); };
  const Expr ratio = b.let(over(small, large));
  const Expr scale = unless_zero(pool.add(large, pool.mul(small, ratio)));
  const Expr real = b.let(x.real);
  const Expr imag = b.let(x.imag);
  const Expr real_scaled = unless_zero(pool.mul(real, ratio));
  const Expr imag_scaled = unless_zero(pool.mul(imag, ratio));
  return make_number(x.grade, over(pool.select(flat, pool.add(real, imag_scaled), pool.add(real_scaled, imag)), scale),
                     over(pool.select(flat, pool.sub(imag, real_scaled), pool.sub(imag_scaled, real)), scale));
}

Number complex_binary(Builder& b, BinaryOp op, const Number& left, const Number& right) {
  ir::Pool& pool = b.pool;
  const Grade grade = join_grades(b, left, right);
  const Number x = convert(b, left, grade, true);
  const Number y = convert(b, right, grade, true);
  const auto each = [&](Op simple, Expr real, Expr imag) {
    return make_number(grade, pool.make(simple, {x.real, real}), pool.make(simple, {x.imag, imag}));
  };
  if (op == BinaryOp::Add || op == BinaryOp::Sub) return each(op == BinaryOp::Add ? Op::Add : Op::Sub, y.real, y.imag);
  // NumPy makes a real operand complex first, which shows in the signs of zeros, and so at a branch cut.
  const bool scales = b.module.fastmath || b.numba;
  if (scales && !right.is_complex()) return each(op == BinaryOp::Mul ? Op::Mul : Op::Div, y.real, y.real);
  if (op == BinaryOp::Div) return divide_complex(b, x, y);
  if (scales && !left.is_complex()) return complex_binary(b, op, right, left);
  return make_number(grade, pool.sub(pool.mul(x.real, y.real), pool.mul(x.imag, y.imag)),
                     pool.add(pool.mul(x.real, y.imag), pool.mul(x.imag, y.real)));
}

Number multiply_out(Builder& b, const Number& base, int64_t exponent) {
  if (exponent == 1) return base;
  const Number one = convert(b, make_int(b.integer(1)), base.grade, base.is_complex());
  if (exponent == 0) return one;
  if (exponent < 0) return binary(b, BinaryOp::Div, one, multiply_out(b, base, -exponent));
  Number half = multiply_out(b, base, exponent / 2);
  if (exponent > 3) half.real = b.let(half.real);
  if (exponent > 3 && half.is_complex()) half.imag = b.let(half.imag);
  const Number square = binary(b, BinaryOp::Mul, half, half);
  return exponent % 2 == 0 ? square : binary(b, BinaryOp::Mul, square, base);
}

Number power(Builder& b, const Number& base, const Number& exponent) {
  const auto known = constant_real(exponent);
  Grade grade = arithmetic_grade(b, base, exponent);
  // Numba too keeps a float32 raised to an int.
  if (base.grade == Grade::Float32 && exponent.is_integral()) grade = Grade::Float32;
  if (grade <= Grade::UInt64 && known && *known < 0) grade = python_float(b);
  if (grade <= Grade::UInt64 && !known && b.has_rolled_tuple) {
    // This is never reported: the loops over tuples are written out instead, and the exponent may then be a constant.
    b.fail(Problem::NotConstant, b.span, "the exponent may be an item of a tuple");
  }
  // The host answers this by making constants of the captured numbers again.
  if (grade <= Grade::UInt64 && exponent.grade == Grade::Int && !known &&
      b.first_value(exponent.real).value_or(0) < 0) {
    b.fail(Problem::NotConstant, b.span, "this power is a float only while its exponent is a negative constant",
           "make its base a float");
  }
  const bool is_exact = grade <= Grade::UInt64;
  if (is_exact && (exact_value(base) || !is_small_integer(exponent) || *known == 0 || exponent.wraps))
    return integer_binary(b, BinaryOp::Pow, base, exponent);
  const Number x = convert(b, base, grade);
  if (is_small_integer(exponent) && (is_exact || x.is_complex() || std::fabs(*known) <= kFloatMultiplies))
    return multiply_out(b, x, static_cast<int64_t>(*known));
  const Expr y = convert(b, exponent, grade).real;
  if (known && std::fabs(*known) == 0.5) {
    return multiply_out(b, make_number(grade, b.pool.math(ir::Math::Sqrt, y->type, {x.real})), *known > 0 ? 1 : -1);
  }
  // As in an inverse-square law. This is as exact as CUDA's `pow`, and several times as quick.
  if (known && std::fabs(*known) == 1.5 && !x.is_complex()) {
    const Expr infinity = b.pool.real(INFINITY, y->type);
    const Expr size = b.pool.select(b.pool.equal(x.real, b.pool.real(-INFINITY, y->type)), infinity, x.real);
    const Expr power = b.pool.mul(size, b.pool.math(ir::Math::Sqrt, y->type, {size}));
    return multiply_out(b, make_number(grade, power), *known > 0 ? 1 : -1);
  }
  return make_number(grade, b.pool.math(ir::Math::Pow, y->type, {x.real, y}));
}

Number divide_integers(Builder& b, const Number& x, const Number& y) {
  if (b.checks_numbers() && !x.from_array && !y.from_array)
    b.check(truth(b, y), "ZeroDivisionError", "division by zero");
  const Grade grade = python_float(b);
  const std::optional<BigInt> bottom = x.real->op == Op::Constant || x.big != nullptr ? exact_value(y) : std::nullopt;
  const double ratio = bottom && *bottom != 0 ? BigInt::ratio(exact_value(x).value(), *bottom) : HUGE_VAL;
  if (std::isfinite(ratio)) return make_number(grade, b.pool.real(ratio));
  return make_number(grade, b.pool.make(Op::Div, {convert(b, x, grade).real, convert(b, y, grade).real}));
}

Number real_binary(Builder& b, BinaryOp op, const Number& x, const Number& y) {
  const Grade grade = is_bitwise(op) ? join_grades(b, x, y) : arithmetic_grade(b, x, y);
  if (grade == Grade::Int || grade == Grade::UInt64)
    return op == BinaryOp::Div ? divide_integers(b, x, y) : integer_binary(b, op, x, y);
  Number result =
      make_number(grade, b.pool.make(operation_of(op), {convert(b, x, grade).real, convert(b, y, grade).real}));
  result.from_array = grade == Grade::Bool && (x.from_array || y.from_array);
  return result;
}

// `x op y`, for Eq, NotEq, Lt or LtE, where `sign` is that of `x - y`.
bool holds_for(CompareOp op, int sign) {
  return op == CompareOp::Eq      ? sign == 0
         : op == CompareOp::NotEq ? sign != 0
         : op == CompareOp::Lt    ? sign < 0
                                  : sign <= 0;
}

// One of them is `big`, and the other is an integer or one of Python's floats.
Expr compare_with_big(Builder& b, CompareOp op, const Number& x, const Number& y) {
  ir::Pool& pool = b.pool;
  const std::optional<BigInt> left = exact_value(x);
  const std::optional<BigInt> right = exact_value(y);
  if (left && right) return pool.boolean(holds_for(op, *left < *right ? -1 : *left == *right ? 0 : 1));
  const int side = x.big != nullptr ? 1 : -1;
  const BigInt& big = *(side > 0 ? x : y).big;
  const Number& other = side > 0 ? y : x;
  if (other.is_integral()) {
    // Always so, but it makes the other be whole.
    const Expr is_smaller = pool.less_equal(pool.convert(other.real, ir::kInt64), b.integer(INT64_MAX));
    return holds_for(op, big.is_negative() ? -side : side) ? is_smaller : pool.logical_not(is_smaller);
  }
  const auto [nearest, rest] = big.rounded();
  const Number rounded = make_number(Grade::PyFloat, pool.real(nearest));
  const Expr tie = compare(b, CompareOp::Eq, rounded, other);
  return pool.select(tie, pool.boolean(holds_for(op, side * rest)),
                     side > 0 ? compare(b, op, rounded, other) : compare(b, op, other, rounded));
}

/// Up to here, every integer is a float64.
constexpr int64_t kExactInFloat = int64_t{1} << 53;

// Python compares an int with a float by value. Past 2**53 the int is cut in two parts, each of which is a float, and
// the larger comes off both sides. The pair that this gives compares as the two numbers do.
std::pair<Expr, Expr> exact_floats(Builder& b, const Number& whole, Expr real) {
  ir::Pool& pool = b.pool;
  const ir::Type type = whole.real->type;
  const auto to_float = [&](Expr e) { return pool.convert(e, ir::kFloat64); };
  const std::optional<double> known = ir::as_real(real);
  if (size_bytes(whole.width) < 8 || (known && std::fabs(*known) < kExactInFloat)) return {to_float(whole.real), real};
  Expr exact = pool.less_equal(whole.real, pool.integer(kExactInFloat, type));
  if (whole.grade == Grade::Int) exact = pool.both(exact, pool.less_equal(b.integer(-kExactInFloat), whole.real));
  const Expr low = pool.make(Op::And, {whole.real, pool.integer((1 << (64 - 53)) - 1, type)});
  return {to_float(pool.select(exact, whole.real, low)),
          pool.select(exact, real, pool.sub(real, to_float(pool.sub(whole.real, low))))};
}

}  // namespace

ir::Type type_of(Grade grade) {
  switch (grade) {
    case Grade::Bool: return ir::kBool;
    case Grade::Int: return ir::kInt64;
    case Grade::UInt64: return ir::kUInt64;
    case Grade::Float32: return ir::kFloat32;
    case Grade::PyFloat:
    case Grade::Float64: break;
  }
  return ir::kFloat64;
}

Scalar part_of(Scalar scalar) {
  if (!is_complex(scalar)) return scalar;
  return scalar == Scalar::Complex64 ? Scalar::Float32 : Scalar::Float64;
}

Scalar bits_of(Scalar scalar) {
  const int size = size_bytes(scalar);
  return size == 1 ? Scalar::UInt8 : size == 2 ? Scalar::UInt16 : size == 4 ? Scalar::UInt32 : Scalar::UInt64;
}

Grade grade_of(Scalar scalar) {
  if (scalar == Scalar::Bool) return Grade::Bool;
  if (is_integer(scalar)) return scalar == Scalar::UInt64 ? Grade::UInt64 : Grade::Int;
  return part_of(scalar) == Scalar::Float64 ? Grade::Float64 : Grade::Float32;
}

Number make_number(Grade grade, Expr real, Expr imag) {
  const Scalar complex = grade == Grade::Float32 ? Scalar::Complex64 : Scalar::Complex128;
  return {grade, imag != nullptr ? complex : type_of(grade).scalar, real, imag};
}

Grade python_float(const Builder& b) { return b.numba ? Grade::Float64 : Grade::PyFloat; }

Number widen(Builder& b, Scalar stored, Expr real, Expr imag) {
  const Grade grade = grade_of(stored);
  return {grade, stored, b.pool.convert(real, type_of(grade)), imag, stored == Scalar::Int64};
}

Number as_python(Builder& b, Number number) {
  if (number.grade == Grade::Float64) number.grade = python_float(b);
  if (number.grade == Grade::UInt64 && b.numba) return number;
  return number.grade == Grade::UInt64 || number.wraps ? python_int(b, number) : number;
}

Expr narrow(Builder& b, const Number& number, Scalar stored) {
  if (stored == Scalar::Bool) return truth(b, number);
  Expr e = real_for(b, number, {stored});
  if (!number.is_integral() && is_integer(stored)) e = b.pool.convert(e, {truncated_through(stored)});
  return convert_leaf(b, e, {stored});
}

Number storable(Builder& b, const Number& number, Scalar element) {
  if (!is_integer(element) || number.is_complex()) return number;
  if (!number.is_integral()) require_integer_in(b, number, element, with_article(name_of(element)));
  if (number.grade != Grade::Int || number.wraps || size_bytes(element) < 8) return number;
  if (element == Scalar::UInt64 ? is_natural(number) : !number.is_unsigned) return number;
  const Expr fits = b.pool.less_equal(b.integer(0), number.real);
  return make_int(
      mark_result(b, number.real, fits,
                  element == Scalar::UInt64
                      ? "a negative int cannot be stored as a uint64; to wrap it, cast it with `cp.uint64`"
                      : "an int from 2**63 up cannot be stored as an int64; to wrap it, cast it with `cp.int64`"));
}

Number truncated(Builder& b, const Number& number) {
  if (number.is_integral()) return python_int(b, number);
  require_integer_in(b, number, Scalar::Int64, "an int of 64 bits");
  return make_int(narrow(b, number, Scalar::Int64));
}

Number cast(Builder& b, const Number& number, Scalar scalar) {
  if (is_complex(scalar)) return convert(b, number, grade_of(scalar), true);
  if (number.is_complex() && scalar != Scalar::Bool) {
    b.fail(Problem::ComplexAsReal, b.span,
           fmt::format("{} cannot be converted to {}", describe(number), name_of(scalar)),
           "take its `.real`, its `.imag` or `abs()` of it");
  }
  if (!is_integer(scalar)) return widen(b, scalar, narrow(b, number, scalar));
  if (!number.is_integral()) require_integer_in(b, number, truncated_through(scalar), with_article(name_of(scalar)));
  const bool drops_high_bits = number.is_integral() && (size_bytes(scalar) == 8 || number.big != nullptr);
  Number result = widen(b, scalar, narrow(b, drops_high_bits ? make_int(low_bits(b, number)) : number, scalar));
  result.from_array = number.from_array;
  return result;
}

Number cast(Builder& b, const Number& number, const DataType& type) {
  if (!type.python) return cast(b, number, type.element.scalar);
  const bool makes_int = is_integer(type.element.scalar) && !number.is_complex();
  return makes_int ? truncated(b, number) : as_python(b, cast(b, number, type.element.scalar));
}

Grade join_grades(const Builder& b, const Number& x, const Number& y) {
  const Grade grade = std::max(x.grade, y.grade);
  // Numba stays in float32 only for the integer types that it converts to float32 safely.
  const auto wide = [](const Number& n) {
    return n.is_integral() && size_bytes(n.width) > 1 && n.width != Scalar::Int16;
  };
  return b.numba && grade == Grade::Float32 && (wide(x) || wide(y)) ? Grade::Float64 : grade;
}

Number common_type(Builder& b, const Number& x, const Number& y) { return select(b, b.pool.boolean(true), x, y); }

Grade float_grade(const Builder& b, const Number& number) {
  return number.is_integral() ? python_float(b) : number.grade;
}

Number convert(Builder& b, const Number& number, Grade grade, bool complex) {
  const ir::Type type = type_of(grade);
  if (number.is_integral() && grade <= Grade::UInt64) {
    Number result = number;
    if (grade != number.grade) result = make_number(grade, nullptr);
    result.width = type.scalar;
    result.real = grade == number.grade  ? number.real
                  : grade == Grade::Bool ? truth(b, number)
                                         : as_kind(b, number, result);
    result.from_array = number.from_array;
    return result;
  }
  const Expr imag = number.is_complex() ? convert_leaf(b, number.imag, type) : complex ? b.pool.zero(type) : nullptr;
  return make_number(grade, convert_leaf(b, real_for(b, number, type), type), imag);
}

Expr to_int(Builder& b, const Number& number) {
  const Expr bits = b.pool.convert(number.real, ir::kInt64);
  if (!number.is_unsigned && number.grade != Grade::UInt64) return bits;
  return mark_result(b, bits, b.pool.less_equal(b.integer(0), bits),
                     "this integer is 2**63 or more, which is too large here");
}

Expr truth(Builder& b, const Number& number) {
  if (number.grade == Grade::Bool) return number.real;
  if (number.big != nullptr) return b.pool.boolean(true);
  const auto nonzero = [&](Expr e) { return b.pool.make(Op::NotEqual, {e, b.pool.zero(e->type)}); };
  return number.is_complex() ? b.pool.either(nonzero(number.real), nonzero(number.imag)) : nonzero(number.real);
}

Op operation_of(BinaryOp op) {
  switch (op) {
    case BinaryOp::Add: return Op::Add;
    case BinaryOp::Sub: return Op::Sub;
    case BinaryOp::Mul: return Op::Mul;
    case BinaryOp::Div: return Op::Div;
    case BinaryOp::FloorDiv: return Op::FloorDiv;
    case BinaryOp::Mod: return Op::FloorMod;
    case BinaryOp::LShift: return Op::ShiftLeft;
    case BinaryOp::RShift: return Op::ShiftRight;
    case BinaryOp::BitAnd: return Op::And;
    case BinaryOp::BitOr: return Op::Or;
    case BinaryOp::BitXor: return Op::Xor;
    case BinaryOp::Pow:
    case BinaryOp::MatMul: break;
  }
  throw InternalError("an operator with no operation");
}

Number unary(Builder& b, syntax::UnaryOp op, const Number& x) {
  if (op == syntax::UnaryOp::Not) return make_bool(b.pool.logical_not(truth(b, x)));
  if (op == syntax::UnaryOp::Invert)
    return x.grade == Grade::Bool ? make_bool(b.pool.logical_not(x.real)) : integer_unary(b, Op::Not, x);
  if (op == syntax::UnaryOp::Plus) return convert(b, x, std::max(x.grade, Grade::Int));
  if (x.is_integral()) return integer_unary(b, Op::Neg, x);
  return make_number(x.grade, b.pool.make(Op::Neg, {x.real}),
                     x.is_complex() ? b.pool.make(Op::Neg, {x.imag}) : nullptr);
}

bool suits(BinaryOp op, const Number& operand) {
  if (takes_only_integers(op)) return operand.is_integral();
  if (op == BinaryOp::FloorDiv || op == BinaryOp::Mod) return !operand.is_complex();
  return op != BinaryOp::MatMul;
}

bool is_small_integer(const Number& exponent) {
  const auto known = constant_real(exponent);
  return known && std::fabs(*known) <= kIntegerMultiplies && *known == std::trunc(*known);
}

Number binary(Builder& b, BinaryOp op, const Number& x, const Number& y) {
  if (op != BinaryOp::Pow && (x.is_complex() || y.is_complex())) return complex_binary(b, op, x, y);
  return op == BinaryOp::Pow ? power(b, x, y) : real_binary(b, op, x, y);
}

Expr compare(Builder& b, CompareOp op, const Number& x, const Number& y) {
  ir::Pool& pool = b.pool;
  if (op == CompareOp::Gt || op == CompareOp::GtE) {
    return compare(b, op == CompareOp::Gt ? CompareOp::Lt : CompareOp::LtE, y, x);
  }
  const bool complex = x.is_complex() || y.is_complex();
  const Grade grade = arithmetic_grade(b, x, y);
  if ((x.big != nullptr || y.big != nullptr) && grade <= Grade::PyFloat) return compare_with_big(b, op, x, y);
  if (x.is_unsigned || y.is_unsigned) return compare(b, op, by_value(b, x), by_value(b, y));
  const auto converted = [&](const Number& each) {
    return grade == Grade::UInt64 ? make_number(grade, pool.convert(each.real, ir::kUInt64))
                                  : convert(b, each, grade, complex);
  };
  Number left = converted(x);
  Number right = converted(y);
  if (grade == Grade::PyFloat && x.is_integral()) std::tie(left.real, right.real) = exact_floats(b, x, right.real);
  if (grade == Grade::PyFloat && y.is_integral()) std::tie(right.real, left.real) = exact_floats(b, y, left.real);
  const Op test = op == CompareOp::Eq      ? Op::Equal
                  : op == CompareOp::NotEq ? Op::NotEqual
                  : op == CompareOp::Lt    ? Op::Less
                                           : Op::LessEqual;
  const Expr result = pool.make(test, {left.real, right.real});
  if (complex)
    return pool.make(op == CompareOp::Eq ? Op::And : Op::Or, {result, pool.make(test, {left.imag, right.imag})});
  if (grade != Grade::UInt64 || (x.grade != Grade::Int && y.grade != Grade::Int)) return result;
  // A negative int is less than every uint64.
  const bool left_signed = x.grade == Grade::Int;
  const Expr negative = pool.less(left_signed ? x.real : y.real, b.integer(0));
  const bool holds_if_negative = op == CompareOp::NotEq || (op != CompareOp::Eq && left_signed);
  return holds_if_negative ? pool.either(negative, result) : pool.both(pool.logical_not(negative), result);
}

Number absolute(Builder& b, const Number& x) {
  if (x.is_complex()) return make_number(x.grade, b.pool.math(ir::Math::Hypot, x.real->type, {x.real, x.imag}));
  return x.is_integral() ? integer_unary(b, Op::Abs, x) : make_number(x.grade, b.pool.make(Op::Abs, {x.real}));
}

Number select(Builder& b, Expr condition, const Number& then, const Number& otherwise) {
  const bool complex = then.is_complex() || otherwise.is_complex();
  const Grade grade = join_grades(b, then, otherwise);
  Number result;
  if (grade == Grade::Int || grade == Grade::UInt64) {
    result = select_integer(b, condition, then, otherwise);
  } else {
    const Number x = convert(b, then, grade, complex);
    const Number y = convert(b, otherwise, grade, complex);
    result = make_number(grade, b.pool.select(condition, x.real, y.real),
                         complex ? b.pool.select(condition, x.imag, y.imag) : nullptr);
  }
  if (then.width == otherwise.width) result.width = then.width;
  return result;
}

Number extreme(Builder& b, bool largest, const Number& x, const Number& y) {
  const Grade grade = join_grades(b, x, y);
  if (grade == Grade::Bool || (grade <= Grade::UInt64 && (is_wide(x) || is_wide(y) || grade == Grade::UInt64) &&
                               (x.grade != Grade::UInt64 || y.grade != Grade::UInt64))) {
    const Expr takes_second = compare(b, largest ? CompareOp::Gt : CompareOp::Lt, y, x);
    const bool is_decided = grade == Grade::Int && ir::as_integer(takes_second);
    const Number& small = x.big != nullptr ? y : x;
    if (const BigInt* big = x.big != nullptr ? x.big : y.big;
        big != nullptr && !is_decided && big->is_negative() == largest) {
      // The other always wins, and this makes it be whole.
      Number result = small.grade == Grade::Bool ? convert(b, small, Grade::Int) : small;
      result.real = b.pool.make(
          Op::Min, {result.real, b.pool.integer(result.grade == Grade::Int ? INT64_MAX : -1, result.real->type)});
      return result;
    }
    if (is_decided) return ir::as_integer(takes_second) == 1 ? y : x;
    // The larger is unsigned if either is, and the smaller is signed if either is.
    const auto prepared = [&](Number each) {
      const bool may_be_negative = !is_natural(each);
      if (largest && each.is_negative_constant() && is_natural(x) != is_natural(y))
        each.real = b.pool.make(Op::Max, {each.real, b.integer(0)});
      each.was_negative = !largest && may_be_negative;
      return each;
    };
    return select(b, takes_second, prepared(y), prepared(x));
  }
  Number result = grade <= Grade::UInt64 ? common_integer(x, y) : make_number(grade, nullptr);
  result.real = b.pool.make(largest ? Op::Max : Op::Min, {convert(b, x, grade).real, convert(b, y, grade).real});
  if (x.width == y.width) result.width = x.width;
  return result;
}

}  // namespace cudapy::check
