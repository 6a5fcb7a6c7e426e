#include "compiler/check/numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "compiler/check/wrapping.h"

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
  if (number.is_complex() || number.is_unsigned) return std::nullopt;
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
    b.warn(b.span, fmt::format("the constant {} becomes {} in float32", *before, *after == 0 ? "0" : "infinity"),
           "use a constant that float32 can hold, or compute in float64: `double(x)`");
  }
  return result;
}

// The real part of a number that is about to be converted to `type`.
Expr real_for(Builder& b, const Number& number, ir::Type type) {
  if (!type.is_float()) return number.real;
  warn_if_wrapped(b, number);
  return by_value(b, number).real;
}

Grade arithmetic_grade(const Builder& b, const Number& x, const Number& y) {
  return std::max(join_grades(b, x, y), Grade::Int);
}

void check_not_negative(Builder& b, const Number& number, std::string_view what) {
  if (is_natural(number)) return;
  b.check(b.pool.less_equal(b.integer(0), number.real), "ValueError", Message(what).add(number));
}

// Smith's method, which overflows only when the quotient does.
Number divide_complex(Builder& b, const Number& x, const Number& y) {
  ir::Pool& pool = b.pool;
  const auto over = [&](Expr top, Expr bottom) { return pool.make(Op::Div, {top, bottom}); };
  const Expr flat = b.let(pool.less_equal(pool.make(Op::Abs, {y.imag}), pool.make(Op::Abs, {y.real})));
  const Expr large = b.let(pool.select(flat, y.real, y.imag));
  const Expr small = b.let(pool.select(flat, y.imag, y.real));
  const Expr zero = pool.zero(large->type);
  const Expr ratio = b.let(pool.select(pool.equal(large, zero), zero, over(small, large)));
  const Expr scale = b.let(pool.add(large, pool.mul(small, ratio)));
  const Expr real = b.let(x.real);
  const Expr imag = b.let(x.imag);
  const Expr real_scaled = pool.mul(real, ratio);
  const Expr imag_scaled = pool.mul(imag, ratio);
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
  if (!right.is_complex()) return each(op == BinaryOp::Mul ? Op::Mul : Op::Div, y.real, y.real);
  if (op == BinaryOp::Div) return divide_complex(b, x, y);
  if (!left.is_complex()) return complex_binary(b, op, right, left);
  return make_number(grade, pool.sub(pool.mul(x.real, y.real), pool.mul(x.imag, y.imag)),
                     pool.add(pool.mul(x.real, y.imag), pool.mul(x.imag, y.real)));
}

Number multiply_out(Builder& b, const Number& base, int64_t exponent) {
  if (exponent == 1) return base;
  const Number one = convert(b, make_int(b.integer(1)), base.grade, base.is_complex());
  if (exponent == 0) return one;
  if (exponent < 0) return binary(b, BinaryOp::Div, one, multiply_out(b, base, -exponent));
  Number half = multiply_out(b, base, exponent / 2);
  if (exponent > 3) half = make_number(half.grade, b.let(half.real), half.is_complex() ? b.let(half.imag) : nullptr);
  const Number square = binary(b, BinaryOp::Mul, half, half);
  return exponent % 2 == 0 ? square : binary(b, BinaryOp::Mul, square, base);
}

Number power(Builder& b, const Number& base, const Number& exponent) {
  const auto known = constant_real(exponent);
  Grade grade = arithmetic_grade(b, base, exponent);
  // Numba too keeps a float32 raised to an int.
  if (base.grade == Grade::Float32 && exponent.is_integral()) grade = Grade::Float32;
  if (grade <= Grade::UInt64 && known && *known < 0) grade = python_float(b);
  // The host answers this by making constants of the captured numbers again.
  if (grade <= Grade::UInt64 && exponent.grade == Grade::Int && !known &&
      b.first_value(exponent.real).value_or(0) < 0) {
    b.fail(b.span, "this power is a float only while its exponent is a negative constant", "make its base a float");
  }
  const Number x = convert(b, base, grade);
  const bool by_rounding = !x.is_integral() && !x.is_complex();
  if (is_small_integer(exponent) && (!by_rounding || std::fabs(*known) <= kFloatMultiplies)) {
    return multiply_out(b, x, static_cast<int64_t>(*known));
  }
  const Expr y = convert(b, exponent, grade).real;
  if (x.is_integral()) {
    check_not_negative(b, exponent, "an integer cannot be raised to a negative integer power: ");
    return make_number(grade, b.pool.make(Op::Power, {x.real, y}));
  }
  if (known && std::fabs(*known) == 0.5) {
    return multiply_out(b, make_number(grade, b.pool.math("sqrt", y->type, {x.real})), *known > 0 ? 1 : -1);
  }
  return make_number(grade, b.pool.math("pow", y->type, {x.real, y}));
}

Op op_of(BinaryOp op) {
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

Number real_binary(Builder& b, BinaryOp op, const Number& x, const Number& y) {
  Grade grade = is_bitwise(op) ? join_grades(b, x, y) : arithmetic_grade(b, x, y);
  if (op == BinaryOp::Div && grade <= Grade::UInt64) grade = python_float(b);
  const Expr left = convert(b, x, grade).real;
  const Expr right = convert(b, y, grade).real;
  if (op == BinaryOp::LShift || op == BinaryOp::RShift) check_not_negative(b, y, "negative shift count: ");
  if ((op == BinaryOp::FloorDiv || op == BinaryOp::Mod) && grade <= Grade::UInt64 && b.must_check(truth(b, y))) {
    const bool modulo = op == BinaryOp::Mod;
    b.check(truth(b, y), "ZeroDivisionError",
            Message(modulo ? "integer modulo by zero: " : "integer division by zero: ")
                .add(x)
                .add(modulo ? " % 0" : " // 0"));
  }
  if (const std::optional<Number> result = grade == Grade::Int ? unsigned_binary(b, op, x, y) : std::nullopt)
    return *result;
  if (op == BinaryOp::FloorDiv || op == BinaryOp::Mod || op == BinaryOp::RShift) {
    for (const Number* each : {&x, &y}) {
      // Beside a uint64, what has wrapped only into the sign bit is whole again.
      if (grade != Grade::UInt64 || each->excess != 1 || is_natural(*each)) warn_if_wrapped(b, *each);
    }
  }
  return make_number(grade, b.pool.make(op_of(op), {left, right}));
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
  return {grade, stored, b.pool.convert(real, type_of(grade)), imag};
}

Expr narrow(Builder& b, const Number& number, Scalar stored) {
  if (stored == Scalar::Bool) return truth(b, number);
  Expr e = real_for(b, number, {stored});
  // Through a signed type that holds them all, so that small floats wrap alike on every device.
  if (!number.is_integral() && is_integer(stored) && size_bytes(stored) < 8 && stored != Scalar::Int32) {
    e = b.pool.convert(e, stored == Scalar::UInt32 ? ir::kInt64 : ir::kInt32);
  }
  return convert_leaf(b, e, {stored});
}

Number cast(Builder& b, const Number& number, Scalar scalar) {
  if (is_complex(scalar)) return convert(b, number, grade_of(scalar), true);
  if (number.is_complex() && scalar != Scalar::Bool) {
    b.fail(b.span, fmt::format("{} cannot be converted to {}", describe(number), name_of(scalar)),
           "take its `.real`, its `.imag` or `abs()` of it");
  }
  return widen(b, scalar, narrow(b, number, scalar));
}

Number cast(Builder& b, const Number& number, const DataType& type) {
  Number result = cast(b, number, type.element.scalar);
  if (type.python && result.grade == Grade::Float64) result.grade = python_float(b);
  return result;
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
  if (grade == Grade::Int && number.grade == grade)
    return {grade, Scalar::Int64, number.real, nullptr, number.is_unsigned, number.excess};
  const Expr imag = number.is_complex() ? convert_leaf(b, number.imag, type) : complex ? b.pool.zero(type) : nullptr;
  return make_number(grade, convert_leaf(b, real_for(b, number, type), type), imag);
}

Expr to_int(Builder& b, const Number& number) { return b.pool.convert(number.real, ir::kInt64); }

Expr truth(Builder& b, const Number& number) {
  if (number.grade == Grade::Bool) return number.real;
  const auto nonzero = [&](Expr e) { return b.pool.make(Op::NotEqual, {e, b.pool.zero(e->type)}); };
  return number.is_complex() ? b.pool.either(nonzero(number.real), nonzero(number.imag)) : nonzero(number.real);
}

Number unary(Builder& b, syntax::UnaryOp op, const Number& x) {
  if (op == syntax::UnaryOp::Not) return make_bool(b.pool.logical_not(truth(b, x)));
  if (op == syntax::UnaryOp::Invert) return make_number(x.grade, b.pool.make(Op::Not, {x.real}));
  const Number y = convert(b, x, std::max(x.grade, Grade::Int));
  if (op == syntax::UnaryOp::Plus) return y;
  if (y.excess != 0) return binary(b, BinaryOp::Sub, make_int(b.integer(0)), y);
  return make_number(y.grade, b.pool.make(Op::Neg, {y.real}),
                     y.is_complex() ? b.pool.make(Op::Neg, {y.imag}) : nullptr);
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
  Number result = op == BinaryOp::Pow ? power(b, x, y) : real_binary(b, op, x, y);
  result.excess = excess_of(op, x, y, result);
  return result;
}

Expr compare(Builder& b, CompareOp op, const Number& x, const Number& y) {
  ir::Pool& pool = b.pool;
  if (op == CompareOp::Gt || op == CompareOp::GtE) {
    return compare(b, op == CompareOp::Gt ? CompareOp::Lt : CompareOp::LtE, y, x);
  }
  if (x.is_unsigned || y.is_unsigned) return compare(b, op, by_value(b, x), by_value(b, y));
  for (const Number* each : {&x, &y}) warn_if_wrapped(b, *each);
  const bool complex = x.is_complex() || y.is_complex();
  const Grade grade = arithmetic_grade(b, x, y);
  Number left = convert(b, x, grade, complex);
  Number right = convert(b, y, grade, complex);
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
  if (x.is_complex()) return make_number(x.grade, b.pool.math("hypot", x.real->type, {x.real, x.imag}));
  const Number y = convert(b, x, std::max(x.grade, Grade::Int));
  warn_if_wrapped(b, y);
  return y.grade == Grade::UInt64 || y.is_unsigned ? y : make_number(y.grade, b.pool.make(Op::Abs, {y.real}));
}

Number select(Builder& b, Expr condition, const Number& then, const Number& otherwise) {
  const bool complex = then.is_complex() || otherwise.is_complex();
  const Grade grade = join_grades(b, then, otherwise);
  const Number x = convert(b, then, grade, complex);
  const Number y = convert(b, otherwise, grade, complex);
  Number result = make_number(grade, b.pool.select(condition, x.real, y.real),
                              complex ? b.pool.select(condition, x.imag, y.imag) : nullptr);
  if (then.width == otherwise.width) result.width = then.width;
  result.is_unsigned = grade == Grade::Int && (x.is_unsigned || y.is_unsigned) && is_natural(x) && is_natural(y);
  return result;
}

Number extreme(Builder& b, bool largest, const Number& x, const Number& y) {
  const Grade grade = join_grades(b, x, y);
  const bool has_unsigned = grade == Grade::Int && (x.is_unsigned || y.is_unsigned);
  if (grade == Grade::Bool || has_unsigned || (grade == Grade::UInt64 && x.grade != y.grade)) {
    Number chosen = select(b, compare(b, largest ? CompareOp::Gt : CompareOp::Lt, y, x), y, x);
    chosen.is_unsigned = chosen.is_unsigned || (has_unsigned && largest);
    return chosen;
  }
  for (const Number* each : {&x, &y}) warn_if_wrapped(b, *each);
  Number result = make_number(
      grade, b.pool.make(largest ? Op::Max : Op::Min, {convert(b, x, grade).real, convert(b, y, grade).real}));
  if (x.width == y.width) result.width = x.width;
  return result;
}

}  // namespace cudapy::check
