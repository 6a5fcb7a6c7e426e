#include "compiler/check/numbers/integers.h"

#include <algorithm>
#include <bit>

#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numbers/overflow.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Op;
using syntax::BinaryOp;

constexpr std::string_view kChangesSign =
    "this integer does not fit the type that it meets, since one is negative or the other is 2**63 or more; "
    "convert the unsigned one with `int()`, or cast both to one type";

Expr signed_bits(Builder& b, const Number& x) { return b.pool.convert(x.real, ir::kInt64); }
Expr unsigned_bits(Builder& b, const Number& x) { return b.pool.convert(x.real, ir::kUInt64); }
bool reads_unsigned(const Number& x) { return x.is_unsigned || x.grade == Grade::UInt64; }
Expr top_bit_clear(Builder& b, const Number& x) { return b.pool.less_equal(b.integer(0), signed_bits(b, x)); }
Expr not_negative(Builder& b, const Number& x) { return is_natural(x) ? b.pool.boolean(true) : top_bit_clear(b, x); }

Expr keeps_value(Builder& b, const Number& x, const Number& kind) {
  if (reads_unsigned(kind)) return not_negative(b, x);
  return reads_unsigned(x) ? top_bit_clear(b, x) : b.pool.boolean(true);
}

Number unsigned_int(Builder& b, Expr bits) {
  Number result = make_int(b.pool.convert(bits, ir::kInt64));
  result.is_unsigned = ir::as_integer(result.real).value_or(-1) < 0;
  return result;
}

Op integer_op(BinaryOp op) { return op == BinaryOp::Pow ? Op::Power : operation_of(op); }

std::optional<BigInt> constant_power(const BigInt& base, int64_t exponent) {
  BigInt result = 1;
  for (; exponent > 0; --exponent) {
    result = result * base;
    if (result.bits() > BigInt::kMostBits) return std::nullopt;
  }
  return result;
}

// Nothing for what raises, or is far too large.
std::optional<BigInt> fold_exactly(BinaryOp op, const BigInt& x, const BigInt& y) {
  const bool is_count = !y.is_negative() && y < BigInt::kMostBits;
  const auto count = static_cast<int>(is_count ? y.low_bits() : BigInt::kMostBits);
  switch (op) {
    case BinaryOp::Add: return x + y;
    case BinaryOp::Sub: return x - y;
    case BinaryOp::Mul: return x * y;
    case BinaryOp::FloorDiv: return y != 0 ? std::optional(BigInt::floor_divide(x, y).first) : std::nullopt;
    case BinaryOp::Mod: return y != 0 ? std::optional(BigInt::floor_divide(x, y).second) : std::nullopt;
    case BinaryOp::Pow: return is_count ? constant_power(x, count) : std::nullopt;
    case BinaryOp::LShift: return is_count ? std::optional(x << count) : std::nullopt;
    case BinaryOp::RShift: return !y.is_negative() ? std::optional(x >> count) : std::nullopt;
    case BinaryOp::BitAnd: return x & y;
    case BinaryOp::BitOr: return x | y;
    case BinaryOp::BitXor: return x ^ y;
    case BinaryOp::Div:
    case BinaryOp::MatMul: break;
  }
  return std::nullopt;
}

Expr shift_fits(ir::Pool& pool, Expr value, Expr count) {
  constexpr int64_t kTopBit = 62;
  const auto known = ir::as_integer(value);
  if (value->type == ir::kInt64 && known > 0)
    return pool.less(count, pool.integer(std::countl_zero(static_cast<uint64_t>(*known))));
  const Expr returns = pool.equal(pool.make(Op::ShiftRight, {pool.make(Op::ShiftLeft, {value, count}), count}), value);
  if (value->type != ir::kInt64) return returns;
  // The same said of a product, which ranges can decide.
  const Expr as_product =
      pool.both(pool.less_equal(count, pool.integer(kTopBit)),
                result_fits(pool, Op::Mul, value, pool.make(Op::ShiftLeft, {pool.integer(1), count})));
  return ir::as_integer(count).value_or(kTopBit + 1) <= kTopBit ? as_product : pool.either(returns, as_product);
}

Expr power_fits(ir::Pool& pool, Expr base, Expr exponent) {
  if (const auto known = ir::as_integer(base)) {
    if (*known >= -1 && *known <= 1) return pool.boolean(true);
    int64_t most = 0;
    for (int64_t power = 1; !__builtin_mul_overflow(power, *known, &power);) ++most;
    return pool.less_equal(exponent, pool.integer(most));
  }
  constexpr double kSafeBits = 63 - 1e-12;
  const Expr size = pool.make(Op::Abs, {pool.convert(base, ir::kFloat64)});
  const Expr bits = pool.mul(pool.math(ir::Math::Log2, ir::kFloat64, {size}), pool.convert(exponent, ir::kFloat64));
  return pool.either(pool.less_equal(exponent, pool.integer(1)), pool.less(bits, pool.real(kSafeBits)));
}

Expr signed_fits(Builder& b, Op op, const Number& x, const Number& y) {
  ir::Pool& pool = b.pool;
  const Expr left = signed_bits(b, x);
  const Expr right = signed_bits(b, y);
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul: return result_fits(pool, op, left, right);
    case Op::ShiftLeft: return shift_fits(pool, left, right);
    case Op::Power: return power_fits(pool, left, right);
    case Op::FloorDiv:
      return pool.either(pool.make(Op::NotEqual, {right, b.integer(-1)}), pool.less(b.integer(INT64_MIN), left));
    default: return pool.boolean(true);
  }
}

// One division, by the size of the divisor, serves for either sign.
Number divide_unsigned(Builder& b, Op op, const Number& x, const Number& y) {
  ir::Pool& pool = b.pool;
  const Expr divisor = signed_bits(b, y);
  const Expr size = pool.convert(is_natural(y) ? divisor : pool.make(Op::Abs, {divisor}), ir::kUInt64);
  const Number quotient = unsigned_int(b, pool.make(Op::FloorDiv, {unsigned_bits(b, x), size}));
  const Number rest = unsigned_int(b, pool.make(Op::FloorMod, {unsigned_bits(b, x), size}));
  if (op == Op::FloorMod && is_natural(y)) return y.is_unsigned ? rest : make_int(rest.real);
  if (is_natural(y)) return ir::as_integer(divisor) > 1 ? make_int(quotient.real) : quotient;
  const Expr negative = pool.less(divisor, b.integer(0));
  const Expr inexact = truth(b, rest);
  if (op == Op::FloorMod)
    return make_int(pool.select(pool.both(negative, inexact), pool.add(rest.real, divisor), rest.real));
  const Expr rounded_up = pool.add(quotient.real, pool.convert(inexact, ir::kInt64));
  return make_int(mark_result(b, pool.select(negative, pool.make(Op::Neg, {rounded_up}), quotient.real),
                              top_bit_clear(b, quotient)));
}

// A divisor from 2**63 up is larger than any signed int.
Number divide_by_unsigned(Builder& b, Op op, Expr x, Expr y) {
  ir::Pool& pool = b.pool;
  const Expr huge = pool.less(y, b.integer(0));
  const Expr negative = pool.less(x, b.integer(0));
  const Expr if_huge = op == Op::FloorMod ? pool.select(negative, pool.add(x, y), x)
                                          : pool.select(negative, b.integer(-1), b.integer(0));
  const Expr result = pool.select(huge, if_huge, pool.make(op, {x, y}));
  return op == Op::FloorMod ? unsigned_int(b, result) : make_int(result);
}

// Nothing where the operands must fit an int64.
std::optional<Number> unsigned_binary(Builder& b, Op op, const Number& x, const Number& y) {
  ir::Pool& pool = b.pool;
  const Expr left = unsigned_bits(b, x);
  const Expr right = unsigned_bits(b, y);
  const Expr bits = pool.make(op, {left, right});
  const auto whole_if = [&](Expr fits) {
    return unsigned_int(b, mark_result(b, pool.convert(bits, ir::kInt64), fits));
  };
  if (op == Op::FloorDiv || op == Op::FloorMod)
    return x.is_unsigned ? divide_unsigned(b, op, x, y) : divide_by_unsigned(b, op, signed_bits(b, x), y.real);
  if (op == Op::Or || op == Op::Xor) return whole_if(pool.both(not_negative(b, x), not_negative(b, y)));
  if (op == Op::ShiftRight && x.is_unsigned)
    return ir::as_integer(y.real) > 0 ? make_int(pool.convert(bits, ir::kInt64)) : unsigned_int(b, bits);
  if (op == Op::ShiftLeft && x.is_unsigned) return whole_if(shift_fits(pool, left, right));
  if (!is_natural(x) || !is_natural(y)) return std::nullopt;
  if (op == Op::Add) return whole_if(pool.less_equal(left, bits));
  if (op == Op::Mul)
    return whole_if(pool.equal(pool.math(ir::Math::Mulhi, ir::kUInt64, {left, right}), pool.zero(ir::kUInt64)));
  if (op != Op::Sub) return std::nullopt;
  const Number difference = make_int(pool.convert(bits, ir::kInt64));
  return make_int(
      mark_result(b, difference.real, pool.equal(pool.less_equal(right, left), top_bit_clear(b, difference))));
}

Number python_and(Builder& b, const Number& x, const Number& y) {
  if (x.real->op == Op::Constant && y.real->op != Op::Constant) return python_and(b, y, x);
  const Expr left = signed_bits(b, x);
  const Expr right = signed_bits(b, y);
  if (y.is_unsigned && right->op == Op::Constant) return unsigned_int(b, b.pool.both(mark_low_bits(b, left), right));
  Number result = make_int(b.pool.both(left, right));
  if (right->op != Op::Constant) result.real = mark_masked(b, left, right, not_negative(b, x), not_negative(b, y));
  result.is_unsigned = (x.is_unsigned && (y.is_unsigned || !is_natural(y))) || (y.is_unsigned && !is_natural(x));
  return result;
}

Number python_binary(Builder& b, Op op, const Number& x, const Number& y) {
  if (op == Op::And) return python_and(b, x, y);
  if (const auto result = x.is_unsigned || y.is_unsigned ? unsigned_binary(b, op, x, y) : std::nullopt) return *result;
  ir::Pool& pool = b.pool;
  const Number kind = make_int(nullptr);
  const Expr left = signed_bits(b, x);
  const Expr right = signed_bits(b, y);
  if (op == Op::FloorMod && right->op != Op::Constant) return make_int(mark_remainder(b, left, right));
  const Expr operands_fit = pool.both(keeps_value(b, x, kind), keeps_value(b, y, kind));
  return make_int(mark_result(b, pool.make(op, {left, right}), pool.both(operands_fit, signed_fits(b, op, x, y))));
}

Number numpy_binary(Builder& b, Op op, Number x, Number y) {
  // A literal from 2**63 up is a uint64 beside NumPy's integers.
  for (Number* each : {&x, &y}) {
    if (each->is_unsigned && each->real->op == Op::Constant)
      *each = make_number(Grade::UInt64, unsigned_bits(b, *each));
  }
  Number result = common_integer(x, y);
  const bool is_modular = op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::And || op == Op::Or ||
                          op == Op::Xor || op == Op::ShiftLeft || op == Op::Power;
  const auto leaf = [&](const Number& each, bool is_count) {
    const bool wraps = is_modular && !is_count && each.big == nullptr && !each.is_unsigned;
    return wraps ? b.pool.convert(low_bits(b, each), type_of(result.grade)) : as_kind(b, each, result);
  };
  const Expr left = leaf(x, false);
  result.real = b.pool.make(op, {left, leaf(y, op == Op::ShiftLeft || op == Op::Power)});
  result.was_negative = false;
  return result;
}

void check_operands(Builder& b, BinaryOp op, const Number& x, const Number& y) {
  if (op == BinaryOp::LShift || op == BinaryOp::RShift || op == BinaryOp::Pow) {
    const char* message =
        op == BinaryOp::Pow ? "an integer cannot be raised to a negative integer power: " : "negative shift count: ";
    if (b.must_check(not_negative(b, y))) b.check(not_negative(b, y), "ValueError", Message(message).add(y));
  } else if ((op == BinaryOp::FloorDiv || op == BinaryOp::Mod) && b.must_check(truth(b, y))) {
    const bool modulo = op == BinaryOp::Mod;
    b.check(truth(b, y), "ZeroDivisionError",
            Message(modulo ? "integer modulo by zero: " : "integer division by zero: ")
                .add(x)
                .add(modulo ? " % 0" : " // 0"));
  }
}

// Small constants fold in the pool, which is quicker.
std::optional<Number> fold_wide(Builder& b, BinaryOp op, const Number& x, const Number& y) {
  const auto is_known = [](const Number& n) { return n.big != nullptr || n.real->op == Op::Constant; };
  if (!is_known(x) || !is_known(y)) return std::nullopt;
  if (!is_wide(x) && !is_wide(y) && ir::as_integer(signed_fits(b, integer_op(op), x, y)) == 1) return std::nullopt;
  const std::optional<BigInt> value = fold_exactly(op, exact_value(x).value(), exact_value(y).value());
  return value && value->bits() <= BigInt::kMostBits ? std::optional(python_constant(b, *value)) : std::nullopt;
}

}  // namespace

bool is_numpy_integer(const Number& x) { return x.wraps || x.grade == Grade::UInt64; }

bool is_natural(const Number& x) {
  if (x.grade != Grade::Int) return x.is_integral();
  if (x.big != nullptr) return false;
  return x.is_unsigned || is_unsigned(x.width) || ir::as_integer(x.real).value_or(-1) >= 0;
}

std::optional<BigInt> exact_value(const Number& x) {
  if (x.big != nullptr) return *x.big;
  const std::optional<int64_t> bits = x.is_integral() ? ir::as_integer(x.real) : std::nullopt;
  if (!bits) return std::nullopt;
  return reads_unsigned(x) ? BigInt::of_unsigned(static_cast<uint64_t>(*bits)) : BigInt(*bits);
}

Number python_constant(Builder& b, const BigInt& value) {
  Number result = make_int(b.integer(static_cast<int64_t>(value.low_bits())));
  if (value.bits() < 64) return result;
  if (value.bits() == 64 && !value.is_negative())
    return b.numba ? make_number(Grade::UInt64, unsigned_bits(b, result)) : unsigned_int(b, result.real);
  result.real = mark_result(b, result.real, b.pool.boolean(false));
  result.big = &*b.big_constants.insert(value).first;
  return result;
}

Number python_int(Builder& b, const Number& x) {
  Number result = x.grade == Grade::UInt64 ? unsigned_int(b, x.real) : convert(b, x, Grade::Int);
  result.wraps = result.from_array = false;
  return result;
}

Expr low_bits(Builder& b, const Number& x) {
  if (x.big != nullptr) return b.integer(static_cast<int64_t>(x.big->low_bits()));
  const bool may_be_part = x.grade == Grade::Int && !x.wraps && x.width == Scalar::Int64;
  return may_be_part ? mark_low_bits(b, x.real) : signed_bits(b, x);
}

Number common_integer(const Number& x, const Number& y) {
  Number kind = make_number(std::max({x.grade, y.grade, Grade::Int}), nullptr);
  kind.from_array = x.from_array || y.from_array;
  if (kind.grade == Grade::UInt64) return kind;
  kind.wraps = x.wraps || y.wraps;
  kind.was_negative = !kind.wraps && (x.is_negative_constant() || y.is_negative_constant());
  kind.is_unsigned = !kind.wraps && !kind.was_negative && (x.is_unsigned || y.is_unsigned);
  return kind;
}

Expr as_kind(Builder& b, const Number& x, const Number& kind) {
  const Expr bits = mark_result(b, signed_bits(b, x), keeps_value(b, x, kind), kChangesSign);
  return b.pool.convert(bits, type_of(kind.grade));
}

Expr joined_integer(Builder& b, const Number& x, const Number& kind) {
  return kind.wraps && !is_wide(x) ? low_bits(b, x) : as_kind(b, x, kind);
}

Number select_integer(Builder& b, Expr condition, const Number& then, const Number& otherwise) {
  Number result = common_integer(then, otherwise);
  const Expr fits = b.pool.select(condition, keeps_value(b, then, result), keeps_value(b, otherwise, result));
  const Expr bits = b.pool.select(condition, signed_bits(b, then), signed_bits(b, otherwise));
  result.real = b.pool.convert(mark_result(b, bits, fits, kChangesSign), type_of(result.grade));
  return result;
}

Number integer_binary(Builder& b, BinaryOp op, const Number& x, const Number& y) {
  const bool is_numpy = is_numpy_integer(x) || is_numpy_integer(y);
  if (const std::optional<Number> folded = is_numpy ? std::nullopt : fold_wide(b, op, x, y)) return *folded;
  if (const std::optional<BigInt> modulus = op == BinaryOp::Mod && is_wide(y) ? exact_value(y) : std::nullopt) {
    if (*modulus == BigInt(1) << 63 || *modulus == BigInt(1) << 64)
      return integer_binary(b, BinaryOp::BitAnd, x, python_constant(b, *modulus - 1));
  }
  check_operands(b, op, x, y);
  Number result = is_numpy ? numpy_binary(b, integer_op(op), x, y) : python_binary(b, integer_op(op), x, y);
  result.from_array = x.from_array || y.from_array;
  return result;
}

Number integer_unary(Builder& b, Op op, const Number& x) {
  if (op == Op::Abs && is_natural(x)) return convert(b, x, std::max(x.grade, Grade::Int));
  const bool folds = !is_numpy_integer(x) && (is_wide(x) || (ir::as_integer(x.real) == INT64_MIN && !b.numba));
  if (const std::optional<BigInt> known = folds ? exact_value(x) : std::nullopt)
    return python_constant(b, op == Op::Not ? ~*known : op == Op::Neg || known->is_negative() ? -*known : *known);
  Number result = common_integer(x, x);
  result.is_unsigned = result.was_negative = false;
  result.real = b.pool.make(op, {b.pool.convert(x.real, type_of(result.grade))});
  if (is_numpy_integer(x)) return result;
  Expr fits = keeps_value(b, x, result);
  if (op != Op::Not && !is_natural(x)) fits = b.pool.less(b.integer(INT64_MIN), x.real);
  result.real = mark_result(b, result.real, fits);
  return result;
}

// Against a constant it is a comparison, from which the optimiser learns the other's range.
Expr result_fits(ir::Pool& pool, Op op, Expr a, Expr b) {
  if (op != Op::Sub && a->op == Op::Constant && b->op != Op::Constant) return result_fits(pool, op, b, a);
  const bool is_left = b->op != Op::Constant;
  const std::optional<int64_t> known = ir::as_integer(is_left ? a : b);
  if (!known) return pool.make(op == Op::Add ? Op::AddFits : op == Op::Sub ? Op::SubFits : Op::MulFits, {a, b});
  if (op == Op::Mul && *known == 0) return pool.boolean(true);
  const __int128 c = *known;
  const auto operand_for = [&](__int128 result) {
    return op == Op::Mul ? result / c : op == Op::Add ? result - c : is_left ? c - result : result + c;
  };
  const auto [low, high] = std::minmax({operand_for(INT64_MIN), operand_for(INT64_MAX)});
  const Expr x = is_left ? b : a;
  const Expr always = pool.boolean(true);
  return pool.both(low > INT64_MIN ? pool.less_equal(pool.integer(static_cast<int64_t>(low)), x) : always,
                   high < INT64_MAX ? pool.less_equal(x, pool.integer(static_cast<int64_t>(high))) : always);
}

}  // namespace cudapy::check
