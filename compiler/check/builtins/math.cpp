// `math`, with CUDA's functions under their C names, and `cmath`.

#include <fmt/core.h>

#include <numbers>

#include "compiler/check/builtins/table.h"
#include "compiler/check/known_names.h"
#include "compiler/check/numbers/integers.h"
#include "compiler/check/numbers/numbers.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Op;
using syntax::BinaryOp;
using syntax::CompareOp;

Number real_constant(Builder& b, double value) { return make_number(Grade::PyFloat, b.pool.real(value)); }

Value lower_constant(Call& call) {
  const std::string_view name = call.row.detail;
  const bool is_imaginary = name.ends_with('j');
  const Expr e = call.b.pool.real(real_constant_named(name.substr(0, name.size() - (is_imaginary ? 1 : 0))).value());
  return is_imaginary ? make_number(python_float(call.b), call.b.pool.real(0), e)
                      : make_number(python_float(call.b), e);
}

// The rule of the rows that mix a float and an int, whose `code` tells whether they are float32 forms.
Number float_argument(Call& call, size_t index) {
  const Number x = real_number(call.c, call.args[index], call.role());
  return convert(call.b, x, call.row.code != 0 ? Grade::Float32 : float_grade(call.b, x));
}

Expr small_integer(Call& call, size_t index) {
  constexpr int64_t kBeyondAnyUse = 1 << 30;
  ir::Pool& pool = call.b.pool;
  const Expr n = to_int(call.b, integer(call.c, call.args[index], call.role()));
  return pool.convert(
      pool.make(Op::Min, {pool.make(Op::Max, {n, pool.integer(-kBeyondAnyUse)}), pool.integer(kBeyondAnyUse)}),
      ir::kInt32);
}

Value lower_scale(Call& call) {
  const Number x = float_argument(call, 0);
  return make_number(x.grade, call.b.pool.math(ir::Math::Ldexp, x.real->type, {x.real, small_integer(call, 1)}));
}

Value lower_bessel(Call& call) {
  const Number x = float_argument(call, 1);
  return make_number(x.grade,
                     call.b.pool.math(ir::math_named(call.row.detail), x.real->type, {small_integer(call, 0), x.real}));
}

Value lower_to_integer(Call& call) { return truncated(call.b, round_with(call.b, call.row.detail, call[0])); }

Value lower_whole(Call& call) {
  if (call.b.numba) return round_with(call.b, call.row.detail, convert(call.b, call[0], float_grade(call.b, call[0])));
  return call[0].is_integral() ? python_int(call.b, call[0]) : lower_to_integer(call);
}

Value lower_log(Call& call) {
  const auto log = [&](const Number& x) {
    return x.is_complex() ? convert(call.b, call_library(call.c, "log", {x}).as<Number>(), x.grade)
                          : round_with(call.b, "log", x);
  };
  const Number top = log(call[0]);
  return call.has(1) ? binary(call.b, BinaryOp::Div, top, log(call[1])) : top;
}

Value lower_hypot(Call& call) {
  Number length = call.rest.size() == 1 ? absolute(call.b, call.rest[0].value.as<Number>()) : real_constant(call.b, 0);
  if (call.rest.size() > 1) length = call.rest[0].value.as<Number>();
  for (size_t i = 1; i < call.rest.size(); ++i) {
    length.real = call.b.shallow(
        call.b.pool.math(ir::Math::Hypot, length.real->type, {length.real, call.rest[i].value.as<Number>().real}));
  }
  return length;
}

Value lower_dist(Call& call) {
  const std::vector<Value> from = items_of(call.c, call.args[0]);
  const std::vector<Value> to = items_of(call.c, call.args[1], from.size());
  Arguments differences;
  for (size_t i = 0; i < from.size(); ++i) {
    differences.positional.push_back(
        {apply_binary(call.c, BinaryOp::Sub, {from[i], call.args[0].span}, {to[i], call.args[1].span}), call.b.span});
  }
  return call_builtin(call.c, "math.hypot", std::move(differences));
}

Value lower_math_pow(Call& call) {
  const bool keeps_single = call[0].grade == Grade::Float32 && call[1].is_integral();
  const Grade grade = keeps_single ? Grade::Float32 : float_grade(call.b, common_type(call.b, call[0], call[1]));
  const Number base = convert(call.b, real_number(call.c, call.args[0], call.role()), grade);
  return binary(call.b, BinaryOp::Pow, base, convert(call.b, real_number(call.c, call.args[1], call.role()), grade));
}

Value lower_angle(Call& call) {
  constexpr double kHalfTurn = 180;
  const double factor = call.row.detail == "degrees" ? kHalfTurn / std::numbers::pi : std::numbers::pi / kHalfTurn;
  return binary(call.b, BinaryOp::Mul, call[0], real_constant(call.b, factor));
}

Value lower_fma(Call& call) {
  return make_number(call[0].grade, call.b.pool.make(Op::Fma, {call[0].real, call[1].real, call[2].real}));
}

Value lower_sincos(Call& call) {
  const bool of_pi = call.row.detail == "sincospi";
  return make_tuple(call.c, {round_with(call.b, of_pi ? "sinpi" : "sin", call[0]),
                             round_with(call.b, of_pi ? "cospi" : "cos", call[0])});
}

// In uint64, which holds the size of -2**63 too.
Value lower_gcd(Call& call) {
  Builder& b = call.b;
  Number result = make_number(Grade::UInt64, b.pool.zero(ir::kUInt64));
  bool has_unsigned = false;
  for (const Operand& each : call.rest) {
    Number x = python_int(b, integer(call.c, each, call.role()));
    if (exact_value(x)) x = absolute(b, x);
    has_unsigned = has_unsigned || x.is_unsigned;
    const Number size = make_number(
        Grade::UInt64, b.pool.convert(is_natural(x) ? x.real : b.pool.make(Op::Abs, {x.real}), ir::kUInt64));
    result = &each == call.rest.data() ? size : call_library(call.c, "gcd", {result, size}).as<Number>();
  }
  return has_unsigned ? python_int(b, result) : make_int(to_int(b, result));
}

Value lower_lcm(Call& call) {
  Builder& b = call.b;
  Number result = make_int(b.integer(1));
  for (const Operand& each : call.rest) {
    const Number size = absolute(b, python_int(b, integer(call.c, each, call.role())));
    if (&each != call.rest.data()) {
      const Number common = call_library(call.c, "gcd", {result, size}).as<Number>();
      result = binary(b, BinaryOp::FloorDiv, result, extreme(b, true, common, make_int(b.integer(1))));
    }
    result = binary(b, BinaryOp::Mul, result, size);
  }
  return result;
}

// Nothing if it is too large.
std::optional<BigInt> count_exactly(bool is_ordered, int64_t n, int64_t k) {
  BigInt count = k <= n ? 1 : 0;
  for (int64_t i = 0; k <= n && i < (is_ordered ? k : std::min(k, n - k)); ++i) {
    count = is_ordered ? count * (n - i) : BigInt::floor_divide(count * (n - i), i + 1).first;
    if (count.bits() > BigInt::kMostBits) return std::nullopt;
  }
  return count;
}

Value lower_counting(Call& call) {
  Builder& b = call.b;
  std::vector<Number> given;
  for (size_t i = 0; i < call.args.size(); ++i) {
    if (i > 0 && !call.has(i)) continue;
    given.push_back(python_int(b, integer(call.c, call.args[i], call.role())));
    b.check(compare(b, CompareOp::GtE, given[i], make_int(b.integer(0))), "ValueError",
            Message(fmt::format("{}() takes no negative number: ", call.name())).add(given[i]));
  }
  if (call.row.detail == "isqrt") return call_library(call.c, "isqrt", {given[0]});
  const Expr n = to_int(b, given[0]);
  const Expr k = to_int(b, given.back());
  if (ir::as_integer(n) >= 0 && ir::as_integer(k) >= 0 && !b.numba) {
    const auto count = count_exactly(call.row.detail == "perm", *ir::as_integer(n), *ir::as_integer(k));
    if (count) return python_constant(b, *count);
  }
  const Value counted = call_library(call.c, call.row.detail, {make_int(n), make_int(k)});
  if (b.checks_numbers()) {
    b.check(counted.items[1].as<Number>().real, "OverflowError",
            Message(fmt::format("the result of {}() does not fit in 64 bits; compute with floats, as by `math.gamma`",
                                call.name())));
  }
  return counted.items[0];
}

Value lower_fsum(Call& call) {
  const Number zero = real_constant(call.b, 0);
  const Value sum = fold(call.c, call.args[0], make_tuple(call.c, {zero, zero}), [&](Value so_far, Value item) {
    const Number x = real_number(call.c, {std::move(item), call.args[0].span}, "an item of the sum");
    return call_library(call.c, "add_compensated", {std::move(so_far), convert(call.b, x, Grade::PyFloat)});
  });
  return convert(call.b, binary(call.b, BinaryOp::Add, sum.items[0].as<Number>(), sum.items[1].as<Number>()),
                 python_float(call.b));
}

Value lower_phase(Call& call) {
  const Value phase =
      make_number(call[0].grade, call.b.pool.math(ir::Math::Atan2, call[0].real->type, {call[0].imag, call[0].real}));
  return call.row.detail == "polar" ? make_tuple(call.c, {absolute(call.b, call[0]), phase}) : phase;
}

// Adds the rows of `names`, and their float32 forms.
void add_with_singles(Rows& rows, std::string_view names, std::string_view parameters, Rule rule,
                      Value (*lower)(Call&)) {
  const size_t first = rows.rows.size();
  rows.add("math", names, parameters, rule, lower);
  for (size_t i = first, end = rows.rows.size(); i < end; ++i) {
    Row single = rows.rows[i];
    single.name += 'f';
    single.code = 1;
    single.is_extension = true;
    if (rule != Rule::Own) single.rule = Rule::Singles;
    rows.rows.push_back(std::move(single));
  }
}

void add_cuda_math(Rows& rows) {
  const Override extensions(rows.are_extensions, true);
  add_with_singles(rows,
                   "cospi cyl_bessel_i0 cyl_bessel_i1 erfcinv erfcx erfinv exp10 j0 j1 logb nearbyint normcdf "
                   "normcdfinv rcbrt rint round rsqrt sinpi tgamma y0 y1",
                   "x", Rule::Floats, lower_math);
  add_with_singles(rows, "fdim fmax fmin rhypot", "x, y", Rule::Floats, lower_math);
  add_with_singles(rows, "norm3d rnorm3d", "x, y, z", Rule::Floats, lower_math);
  add_with_singles(rows, "norm4d rnorm4d", "x, y, z, w", Rule::Floats, lower_math);
  add_with_singles(rows, "scalbn scalbln", "x, i", Rule::Own, lower_scale);
  add_with_singles(rows, "jn yn", "n, x", Rule::Own, lower_bessel);
  add_with_singles(rows, "sincos sincospi", "x", Rule::Floats, lower_sincos);
  add_with_singles(rows, "lrint=rint llrint=rint lround=round llround=round", "x", Rule::Floats, lower_to_integer);
  add_with_singles(rows, "ilogb", "x", Rule::Floats, [](Call& call) -> Value {
    return widen(call.b, Scalar::Int32, call.b.pool.math(ir::Math::Ilogb, ir::kInt32, {call[0].real}));
  });
  rows.add("math", "floorf=floor ceilf=ceil truncf=trunc", "x", Rule::Singles, lower_math);
  rows.add("math", "fdividef", "x, y", Rule::Singles,
           [](Call& call) -> Value { return binary(call.b, BinaryOp::Div, call[0], call[1]); });
  rows.add("math", "signbit", "x", Rule::Reals, lower_predicate);
}

}  // namespace

Number round_with(Builder& b, std::string_view name, const Number& x) {
  return make_number(x.grade, b.pool.math(ir::math_named(name), x.real->type, {x.real}));
}

Value lower_math(Call& call) {
  std::vector<Expr> operands;
  for (size_t i = 0; i < call.args.size(); ++i) operands.push_back(real_number(call.c, call.args[i], call.role()).real);
  return make_number(call[0].grade,
                     call.b.pool.math(ir::math_named(call.row.detail), call[0].real->type, std::move(operands)));
}

Value lower_library(Call& call) {
  std::vector<Value> arguments;
  for (const Operand& each : call.args) arguments.push_back(each.value);
  const Value result = call_library(call.c, call.row.detail, std::move(arguments));
  return result.is<Number>() ? convert(call.b, result.as<Number>(), call[0].grade) : result;
}

Value lower_predicate(Call& call) {
  const Number& x = call[0];
  ir::Pool& pool = call.b.pool;
  const bool finite = call.row.detail == "isfinite";
  const auto test = [&](Expr e) { return pool.math(ir::math_named(call.row.detail), ir::kBool, {e}); };
  if (x.is_integral())
    return make_bool(call.row.detail == "signbit" ? compare(call.b, CompareOp::Lt, x, make_int(pool.integer(0)))
                                                  : pool.boolean(finite));
  return make_bool(x.is_complex() ? pool.make(finite ? Op::And : Op::Or, {test(x.real), test(x.imag)}) : test(x.real));
}

Value lower_isclose(Call& call) {
  Builder& b = call.b;
  const bool numpy = call.row.detail == "numpy_isclose";
  const auto tolerance = [&](size_t index, double usual) {
    return call.has(index) ? real_number(call.c, call.args[index], "a tolerance") : real_constant(b, usual);
  };
  const Number x = convert(b, call[0], float_grade(b, call[0]));
  const Number distance = absolute(b, binary(b, BinaryOp::Sub, x, call[1]));
  const Number size = numpy ? absolute(b, call[1]) : extreme(b, true, absolute(b, x), absolute(b, call[1]));
  const Number relative = binary(b, BinaryOp::Mul, tolerance(2, numpy ? 1e-5 : 1e-9), size);
  const Number allowed =
      numpy ? binary(b, BinaryOp::Add, relative, tolerance(3, 1e-8)) : extreme(b, true, relative, tolerance(3, 0));
  const Expr near = b.pool.both(b.pool.math(ir::Math::Isfinite, ir::kBool, {distance.real}),
                                compare(b, CompareOp::LtE, distance, allowed));
  return make_bool(b.pool.either(compare(b, CompareOp::Eq, x, call[1]), near));
}

void add_math_rows(Rows& rows) {
  rows.add("math", "pi tau e inf nan", "", Rule::Constant, lower_constant);
  rows.add("cmath", "pi tau e inf nan infj nanj", "", Rule::Constant, lower_constant);
  rows.add("numpy", "pi e euler_gamma inf nan", "", Rule::Constant, lower_constant);

  add_with_singles(rows,
                   "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 lgamma log10 log1p log2 sin "
                   "sinh sqrt tan tanh",
                   "x", Rule::Floats, lower_math);
  add_with_singles(rows, "atan2 copysign fmod nextafter remainder", "x, y", Rule::Floats, lower_math);
  add_with_singles(rows, "fabs", "x", Rule::Floats, [](Call& call) -> Value { return absolute(call.b, call[0]); });
  add_with_singles(rows, "fma", "x, y, z", Rule::Floats, lower_fma);
  add_with_singles(rows, "log", "x, base?", Rule::Floats, lower_log);
  add_with_singles(rows, "hypot", "*coordinates", Rule::Floats, lower_hypot);
  add_with_singles(rows, "pow", "x, y", Rule::Numbers, lower_math_pow);
  add_with_singles(rows, "ldexp", "x, i", Rule::Own, lower_scale);
  add_with_singles(rows, "frexp modf", "x", Rule::Floats, lower_library);
  rows.add("math", "floor ceil trunc", "x", Rule::Reals, lower_whole);
  rows.add("math", "gamma=tgamma", "x", Rule::Floats, lower_math);
  rows.add("math", "isnan isinf isfinite", "x", Rule::Reals, lower_predicate);
  rows.add("math", "isclose", "a, b, rel_tol?, abs_tol?", Rule::Numbers, lower_isclose);
  rows.add("math", "degrees radians", "x", Rule::Floats, lower_angle);
  rows.add("math", "ulp", "x", Rule::Floats, lower_library);
  rows.add("math", "fsum", "iterable", Rule::Own, lower_fsum);
  rows.add("math", "dist", "p, q", Rule::Own, lower_dist);
  rows.add("math", "gcd", "*integers", Rule::Own, lower_gcd);
  rows.add("math", "lcm", "*integers", Rule::Own, lower_lcm);
  rows.add("math", "isqrt factorial=perm", "n", Rule::Own, lower_counting);
  rows.add("math", "perm", "n, k?", Rule::Own, lower_counting);
  rows.add("math", "comb", "n, k", Rule::Own, lower_counting);
  add_cuda_math(rows);
  rows.add("cuda", "fma", "a, b, c", Rule::Floats, lower_fma);
  rows.add("cuda", "cbrt", "x", Rule::Floats, lower_math);
  rows.add("numpy", "degrees rad2deg=degrees radians deg2rad", "x", Rule::Inexact, lower_angle);
  rows.add("numpy", "ldexp", "x, i", Rule::Own, lower_scale);

  rows.add("cmath", "acos acosh asin asinh atan atanh cos cosh exp log10 sin sinh sqrt tan tanh", "z", Rule::Complexes,
           lower_library);
  rows.add("cmath", "log", "z, base?", Rule::Complexes, lower_log);
  rows.add("cmath", "phase polar", "z", Rule::Complexes, lower_phase);
  rows.add("cmath", "rect", "r, phi", Rule::Floats, lower_library);
  rows.add("cmath", "isnan isinf isfinite", "z", Rule::Numbers, lower_predicate);
  rows.add("cmath", "isclose", "a, b, rel_tol?, abs_tol?", Rule::Numbers, lower_isclose);
  rows.add("numpy", "angle", "z", Rule::Complexes, lower_phase);
}

}  // namespace cudapy::check
