// NumPy's functions on single numbers. Its operators and constants sit beside Python's.

#include <fmt/core.h>

#include <cfloat>
#include <cmath>

#include "compiler/check/builtins/table.h"
#include "compiler/check/numbers/integers.h"
#include "compiler/check/numbers/numbers.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Op;
using syntax::BinaryOp;
using syntax::CompareOp;

Expr is_nan(Builder& b, const Number& x) {
  return x.is_integral() ? b.pool.boolean(false) : b.pool.math(ir::Math::Isnan, ir::kBool, {x.real});
}

Number propagating_extreme(Builder& b, bool largest, const Number& x, const Number& y) {
  return strong(select(b, is_nan(b, y), y, extreme(b, largest, x, y)));
}

Value lower_numpy_extreme(Call& call) {
  const Number x = real_number(call.c, call.args[0], call.role());
  const Number y = real_number(call.c, call.args[1], call.role());
  const bool largest = call.row.detail.find("max") != std::string_view::npos;
  if (!call.row.detail.starts_with('f')) return propagating_extreme(call.b, largest, x, y);
  return strong(select(call.b, is_nan(call.b, x), y, extreme(call.b, largest, x, y)));
}

Value lower_clip(Call& call) {
  Number x = real_number(call.c, call.args[0], call.role());
  for (const size_t bound : {1, 3, 2, 4}) {
    if (call.has(bound))
      x = propagating_extreme(call.b, bound % 2 == 1, x, real_number(call.c, call.args[bound], call.role()));
  }
  return x;
}

Value lower_sign(Call& call) {
  Builder& b = call.b;
  const Number zero = make_bool(b.pool.boolean(false));
  const Number sign = binary(b, BinaryOp::Sub, make_bool(compare(b, CompareOp::Gt, call[0], zero)),
                             make_bool(compare(b, CompareOp::Lt, call[0], zero)));
  return strong(select(b, is_nan(b, call[0]), call[0], convert(b, sign, std::max(call[0].grade, Grade::Int))));
}

Value lower_numpy_round(Call& call) {
  const Number x = strong(real_number(call.c, call.args[0], call.role()));
  if (!call.has(1)) return x.is_integral() ? x : round_with(call.b, "rint", x);
  const Number digits = integer(call.c, call.args[1], "the number of digits");
  if (x.is_integral()) return call_builtin(call.c, "builtins.round", {call.args});
  Builder& b = call.b;
  const Number scale =
      convert(b, binary(b, BinaryOp::Pow, make_number(Grade::PyFloat, b.pool.real(10)), absolute(b, digits)), x.grade);
  const auto through = [&](BinaryOp there, BinaryOp back) {
    return binary(b, back, round_with(b, "rint", binary(b, there, x, scale)), scale);
  };
  return select(b, compare(b, CompareOp::Lt, digits, make_int(b.integer(0))), through(BinaryOp::Div, BinaryOp::Mul),
                through(BinaryOp::Mul, BinaryOp::Div));
}

Value lower_fmod(Call& call) {
  Builder& b = call.b;
  if (!call[0].is_integral()) return strong(lower_math(call).as<Number>());
  const Number rest = binary(b, BinaryOp::Mod, absolute(b, call[0]), absolute(b, call[1]));
  return select(b, compare(b, CompareOp::Lt, call[0], make_int(b.integer(0))), unary(b, syntax::UnaryOp::Minus, rest),
                rest);
}

Value lower_heaviside(Call& call) {
  const Number zero = convert(call.b, make_int(call.b.integer(0)), call[0].grade);
  const Number step = convert(call.b, make_bool(compare(call.b, CompareOp::Gt, call[0], zero)), zero.grade);
  return strong(select(call.b, is_nan(call.b, call[0]), call[0],
                       select(call.b, compare(call.b, CompareOp::Eq, call[0], zero), call[1], step)));
}

Value lower_reciprocal(Call& call) {
  Builder& b = call.b;
  const Number x = strong(call[0]);
  if (!x.is_integral()) return binary(b, BinaryOp::Pow, x, make_int(b.integer(-1)));
  // That of an integer is truncated.
  return select(b, compare(b, CompareOp::Eq, absolute(b, x), make_int(b.integer(1))), x, make_int(b.integer(0)));
}

Value lower_real_library(Call& call) { return strong(lower_library(call).as<Number>()); }

Expr is_infinity(Builder& b, const Number& x, bool positive) {
  return b.pool.equal(x.real, b.pool.real(positive ? HUGE_VAL : -HUGE_VAL, x.real->type));
}

Value lower_is_signed_infinity(Call& call) {
  return make_bool(is_infinity(call.b, call[0], call.row.detail == "isposinf"));
}

Value lower_nan_to_num(Call& call) {
  Builder& b = call.b;
  const Number x = strong(real_number(call.c, call.args[0], call.role()));
  if (x.is_integral()) return x;
  const auto substitute = [&](size_t index, double usual) {
    return call.has(index) ? convert(b, real_number(call.c, call.args[index], call.role()), x.grade)
                           : make_number(x.grade, b.pool.real(usual, x.real->type));
  };
  const double largest = x.grade == Grade::Float32 ? FLT_MAX : DBL_MAX;
  const Number below = select(b, is_infinity(b, x, false), substitute(4, -largest), x);
  const Number within = select(b, is_infinity(b, x, true), substitute(3, largest), below);
  return select(b, is_nan(b, x), substitute(2, 0), within);
}

Value lower_logical(Call& call) {
  return make_bool(call.b.pool.make(static_cast<Op>(call.row.code), {truth(call.b, call[0]), truth(call.b, call[1])}));
}

Scalar limited_type(Call& call, bool (*suits)(Scalar)) {
  const std::optional<DataType> type = as_type(call.args[0].value);
  if (!type || type->kind != DataType::Kind::Value || type->element.record != nullptr || !suits(type->element.scalar)) {
    call.b.fail(Problem::NotAType, call.args[0].span,
                fmt::format("`{}` does not describe {}", call.name(), describe(call.args[0].value)),
                "use `np.iinfo` for an integer type, and `np.finfo` for float16, float32 or float64");
  }
  return type->element.scalar;
}

Value lower_iinfo(Call& call) {
  const Scalar scalar = limited_type(call, is_integer);
  const int bits = 8 * size_bytes(scalar);
  const uint64_t largest = UINT64_MAX >> (64 - bits + (is_signed(scalar) ? 1 : 0));
  return {Tuple{Tuple::Form::Tuple, {"min", "max", "bits"}},
          {python_constant(call.b, is_signed(scalar) ? ~BigInt::of_unsigned(largest) : 0),
           python_constant(call.b, BigInt::of_unsigned(largest)), python_constant(call.b, bits)}};
}

Value lower_finfo(Call& call) {
  const Scalar scalar = limited_type(call, [](Scalar s) { return is_float(s) && s != Scalar::BFloat16; });
  const int digits = scalar == Scalar::Float64 ? DBL_MANT_DIG : scalar == Scalar::Float32 ? FLT_MANT_DIG : 11;
  const int exponent = 1 << (8 * size_bytes(scalar) - digits - 1);
  const double epsilon = std::ldexp(1, 1 - digits);
  const double largest = std::ldexp(2 - epsilon, exponent - 1);
  const double smallest = std::ldexp(1, 2 - exponent);
  Value info = Tuple{Tuple::Form::Tuple, {"min", "max", "eps", "tiny", "smallest_normal"}};
  for (const double value : {-largest, largest, epsilon, smallest, smallest}) {
    info.items.emplace_back(make_number(grade_of(scalar), call.b.pool.real(value, type_of(grade_of(scalar)))));
  }
  return info;
}

}  // namespace

Number strong(Number x) {
  if (x.grade == Grade::PyFloat) x.grade = Grade::Float64;
  x.from_array = x.is_integral();
  return x;
}

void add_numpy_rows(Rows& rows) {
  const auto add = [&](std::string_view names, std::string_view parameters, Rule rule, Value (*lower)(Call&)) {
    rows.add("numpy", names, parameters, rule, lower);
  };
  add("sin cos tan sinh cosh tanh exp log log2 log10 sqrt asin acos atan asinh acosh atanh arcsin=asin arccos=acos "
      "arctan=atan arcsinh=asinh arccosh=acosh arctanh=atanh",
      "x", Rule::Inexact, [](Call& call) { return call[0].is_complex() ? lower_library(call) : lower_math(call); });
  add("exp2 expm1 log1p cbrt rint", "x", Rule::Inexact, lower_math);
  add("arctan2=atan2 atan2 hypot copysign nextafter", "x, y", Rule::Inexact, lower_math);
  add("logaddexp logaddexp2", "x, y", Rule::Floats, lower_real_library);
  add("sinc spacing", "x", Rule::Floats, lower_real_library);
  add("isposinf isneginf", "x", Rule::Floats, lower_is_signed_infinity);
  add("nan_to_num", "x, copy?, nan?, posinf?, neginf?", Rule::Own, lower_nan_to_num);
  add("frexp modf", "x", Rule::Floats, lower_library);
  add("gcd", "x, y", Rule::Integers, lower_library);
  add("lcm", "x, y", Rule::Integers, [](Call& call) {
    const bool wraps = is_numpy_integer(call[0]) || is_numpy_integer(call[1]);
    return wraps ? lower_library(call) : call_builtin(call.c, "math.lcm", {call.args});
  });
  add("floor ceil trunc fix=trunc", "x", Rule::Reals, [](Call& call) -> Value {
    return call[0].is_integral() ? call[0] : strong(round_with(call.b, call.row.detail, call[0]));
  });
  add("round around", "a, decimals?", Rule::Own, lower_numpy_round);
  add("abs absolute", "x", Rule::Numbers, [](Call& call) -> Value { return strong(absolute(call.b, call[0])); });
  add("fabs", "x", Rule::Floats, [](Call& call) -> Value { return strong(absolute(call.b, call[0])); });
  add("square", "x", Rule::Numbers,
      [](Call& call) -> Value { return strong(binary(call.b, BinaryOp::Mul, call[0], call[0])); });
  add("reciprocal", "x", Rule::Numbers, lower_reciprocal);
  add("float_power", "x, y", Rule::Reals, [](Call& call) -> Value {
    return binary(call.b, BinaryOp::Pow, convert(call.b, call[0], Grade::Float64), call[1]);
  });
  add("sign", "x", Rule::Reals, lower_sign);
  add("fmod", "x, y", Rule::Reals, lower_fmod);
  add("divmod", "x, y", Rule::Reals, lower_divmod);
  add("heaviside", "x, y", Rule::Floats, lower_heaviside);
  add("minimum maximum fmin fmax", "x, y", Rule::Numbers, lower_numpy_extreme);
  add("clip", "a, a_min?, a_max?, min?, max?", Rule::Own, lower_clip);
  add("where", "condition, x, y", Rule::Numbers,
      [](Call& call) -> Value { return strong(select(call.b, truth(call.b, call[0]), call[1], call[2])); });
  add("isnan isinf isfinite", "x", Rule::Numbers, lower_predicate);
  add("signbit", "x", Rule::Reals, lower_predicate);
  add("isclose=numpy_isclose", "a, b, rtol?, atol?", Rule::Numbers, lower_isclose);
  add("iinfo", "dtype", Rule::Own, lower_iinfo);
  add("finfo", "dtype", Rule::Own, lower_finfo);
  add("newaxis", "", Rule::Constant, [](Call& /*call*/) -> Value { return None{}; });
  rows.add("numpy", "logical_and", "x, y", Rule::Numbers, lower_logical, Op::And);
  rows.add("numpy", "logical_or", "x, y", Rule::Numbers, lower_logical, Op::Or);
  rows.add("numpy", "logical_xor", "x, y", Rule::Numbers, lower_logical, Op::Xor);
}

}  // namespace cudapy::check
