// Operators and functions that work element by element. The table of builtins computes each element; this gives the
// types.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/check/builtins/table.h"
#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/check/records/records.h"

namespace cudapy::check {
namespace {

using syntax::BinaryOp;

/// The type in which a function works, for the common type of its operands.
enum class WorksIn : uint8_t {
  Common,
  Number,    ///< But a bool is an int8.
  Signed,    ///< But a bool is refused.
  Float,     ///< The narrowest that holds it.
  Quotient,  ///< Integers give float64.
  Double,
  Own,  ///< Each operand keeps its type.
};

enum class Gives : uint8_t { Same, Real, Bool, Count };

struct Ufuncs {
  /// Each between spaces.
  std::string_view names;
  std::string_view parameters;
  WorksIn works_in;
  Gives gives = Gives::Same;
};

constexpr std::string_view kOneOperand = "x, out?, *_, dtype?";
constexpr std::string_view kTwoOperands = "x1, x2, out?, *_, dtype?";

constexpr auto kUfuncs = std::to_array<Ufuncs>({
    {" invert bitwise_not bitwise_invert floor ceil trunc fix ", kOneOperand, WorksIn::Common},
    {" add multiply minimum maximum fmin fmax bitwise_and bitwise_or bitwise_xor ", kTwoOperands, WorksIn::Common},
    {" abs absolute ", kOneOperand, WorksIn::Common, Gives::Real},
    {" real imag ", "val", WorksIn::Common, Gives::Real},
    {" where ", "condition, x, y", WorksIn::Common},
    {" clip ", "a, a_min?, a_max?, out?, *_, min?, max?", WorksIn::Common},
    {" round around ", "a, decimals?, out?", WorksIn::Common},
    {" nan_to_num ", "x, copy?, nan?, posinf?, neginf?", WorksIn::Common},
    {" square reciprocal conj conjugate ", kOneOperand, WorksIn::Number},
    {" floor_divide mod remainder fmod power pow left_shift right_shift bitwise_left_shift bitwise_right_shift gcd "
     "lcm ",
     kTwoOperands, WorksIn::Number},
    {" divmod ", "x1, x2, *_, out?, dtype?", WorksIn::Number},
    {" negative positive sign ", kOneOperand, WorksIn::Signed},
    {" subtract ", kTwoOperands, WorksIn::Signed},
    {" sin cos tan sinh cosh tanh exp log log2 log10 sqrt asin acos atan asinh acosh atanh arcsin arccos arctan "
     "arcsinh "
     "arccosh arctanh exp2 expm1 log1p cbrt rint fabs spacing degrees radians rad2deg deg2rad ",
     kOneOperand, WorksIn::Float},
    {" arctan2 atan2 hypot copysign nextafter logaddexp logaddexp2 heaviside ldexp ", kTwoOperands, WorksIn::Float},
    {" frexp modf ", "x, *_, out?, dtype?", WorksIn::Float},
    {" angle ", "z", WorksIn::Float, Gives::Real},
    {" sinc ", "x", WorksIn::Quotient},
    {" divide true_divide ", kTwoOperands, WorksIn::Quotient},
    {" float_power ", kTwoOperands, WorksIn::Double},
    {" equal not_equal less less_equal greater greater_equal ", kTwoOperands, WorksIn::Common, Gives::Bool},
    {" logical_and logical_or logical_xor ", kTwoOperands, WorksIn::Own, Gives::Bool},
    {" logical_not isnan isinf isfinite signbit isposinf isneginf ", kOneOperand, WorksIn::Own, Gives::Bool},
    {" isclose ", "a, b, rtol?, atol?", WorksIn::Own, Gives::Bool},
    {" bitwise_count ", kOneOperand, WorksIn::Own, Gives::Count},
});

// In the order of the syntax's enumerations.
constexpr std::array<std::string_view, 3> kUnaryUfuncs = {"positive", "negative", "invert"};
constexpr std::array<std::string_view, 13> kBinaryUfuncs = {
    "add",   "subtract",   "multiply",    "matmul",      "divide",     "floor_divide", "remainder",
    "power", "left_shift", "right_shift", "bitwise_and", "bitwise_or", "bitwise_xor"};
constexpr std::array<std::string_view, 6> kComparisonUfuncs = {"equal",      "not_equal", "less",
                                                               "less_equal", "greater",   "greater_equal"};

const Ufuncs* find_ufunc(std::string_view name) {
  const std::string word = fmt::format(" {} ", name);
  const auto* found =
      std::ranges::find_if(kUfuncs, [&](const Ufuncs& row) { return row.names.find(word) != row.names.npos; });
  return found != kUfuncs.end() ? found : nullptr;
}

Scalar working_type(Checker& c, std::string_view name, WorksIn rule, std::span<const Value> operands) {
  const Scalar common = common_scalar(operands);
  switch (rule) {
    case WorksIn::Number: return common == Scalar::Bool ? Scalar::Int8 : common;
    case WorksIn::Quotient: return is_inexact(common) ? common : Scalar::Float64;
    case WorksIn::Double: return common_scalar(common, Scalar::Float64);
    case WorksIn::Float: {
      if (is_inexact(common)) return common;
      // An int8 and a uint8 both fit a float16, though the integer that holds both does not.
      Scalar type = Scalar::Float16;
      for (const Value& each : operands) type = each.is<Number>() ? type : common_scalar(type, scalar_of(each));
      const bool has_number = std::ranges::any_of(operands, [](const Value& each) { return each.is<Number>(); });
      return has_number ? common_scalar(type, common) : type;
    }
    case WorksIn::Signed:
      if (common != Scalar::Bool) break;
      c.b.fail(Problem::WrongOperand, c.b.span, fmt::format("NumPy has no `{}` of bools", name),
               "use `^` or `~`, or convert them with `.astype(int)`");
    case WorksIn::Common:
    case WorksIn::Own: break;
  }
  return common;
}

// The operands that meet in one type.
std::span<Value> typed_operands(std::string_view name, std::vector<Value>& operands) {
  if (name == "where") return std::span(operands).subspan(1);
  const bool only_first = name == "ldexp" || name == "round" || name == "around" || name == "nan_to_num";
  return std::span(operands).first(only_first ? 1 : operands.size());
}

Scalar result_type(Gives gives, Scalar working) {
  if (gives == Gives::Bool || gives == Gives::Count) return gives == Gives::Bool ? Scalar::Bool : Scalar::UInt8;
  return gives == Gives::Real ? part_of(working) : working;
}

void require_same_kind(Checker& c, const Value& result, const Operand& target) {
  if (is_same_kind(scalar_of(result), scalar_of(target.value))) return;
  c.b.fail(Problem::WrongOperand, c.b.span,
           fmt::format("the result is {}, which NumPy will not put in place of the {} of {}",
                       name_of(scalar_of(result)), name_of(scalar_of(target.value)), quoted(target.span, "this array")),
           "make a new array, as in `a = a + b`; or give the first one a wider type");
}

Value store_result(Checker& c, const Value& formula, const Operand& maybe) {
  const Operand out = present(c, maybe);
  if (out.value.is<Lazy>()) refuse_long_array(c, out, "`out` needs memory");
  if (!out.value.is<Array>() || !is_ndarray(out.value))
    c.b.fail(Problem::WrongOperand, out.span, "`out` must be an array, but " + what_is(out), "use the result instead");
  require_same_kind(c, formula, out);
  write_elements(c, {out.value.as<Array>()}, {converted(c.b, formula, scalar_of(out.value)), c.b.span});
  return out.value;
}

// `np.clip` and `np.nan_to_num` take what the table's rows cannot: operands that are left out.
Value clipped(Checker& c, const std::vector<Operand>& named) {
  Value result = as_formula(c, named[0]);
  for (const size_t bound : {1, 5, 2, 6}) {
    const Value& given = named[bound].value;
    if (given.is<Unbound>() || given.is<None>()) continue;
    const bool is_lower = bound == 1 || bound == 5;
    Value limit = as_formula(c, named[bound]);
    // NumPy passes over one of Python's ints that no element can reach.
    if (const Scalar type = common_scalar(std::array{result, limit});
        is_integral(limit) && is_integer(type) && size_bytes(type) < 8) {
      const int64_t count = int64_t{1} << (8 * size_bytes(type) - (is_signed(type) ? 1 : 0));
      const Number end = make_int(c.b.integer(!is_lower ? count - 1 : is_signed(type) ? -count : 0));
      limit = fitted_to(c.b, extreme(c.b, is_lower, limit.as<Number>(), end), type);
    }
    result = ufunc_formula(c, is_lower ? "maximum" : "minimum", {std::move(result), std::move(limit)});
  }
  return result;
}

Value without_nan(Checker& c, const std::vector<Operand>& named) {
  if (!named[1].value.is<Unbound>() && !flag_argument(c, named[1]))
    unsupported(c, named[1].span, "`copy=False`", "store the result: `a[:] = np.nan_to_num(a)`");
  const Value x = as_formula(c, named[0]);
  if (!is_inexact(scalar_of(x))) return x;
  const Value limits = call_builtin(c, "numpy.finfo", {{{Type{{DataType::Kind::Value, {scalar_of(x)}}}}}});
  const auto or_else = [&](size_t index, const Value& usual) {
    return named[index].value.is<Unbound>() || named[index].value.is<None>() ? usual : as_formula(c, named[index]);
  };
  return ufunc_formula(c, "nan_to_num",
                       {x, make_bool(c.b.pool.boolean(true)), or_else(2, make_int(c.b.integer(0))),
                        or_else(3, limits.items[1]), or_else(4, limits.items[0])});
}

Value call_ufunc(Checker& c, std::string_view name, const Ufuncs& row, const Arguments& arguments) {
  const std::vector<Formal> formals = parse_formals(row.parameters);
  const BoundArguments bound = bind_arguments(c.b, fmt::format("numpy.{}", name), formals, arguments);
  if (!bound.rest.empty())
    c.b.fail(Problem::ExtraArgument, bound.rest[0].span, "this argument is one too many",
             "give `out` and `dtype` by name");
  const auto by_name = [&](std::string_view wanted) {
    const auto found = std::ranges::find(formals, wanted, &Formal::name);
    return found != formals.end() ? bound.named[found - formals.begin()] : Operand{};
  };
  const Operand out = by_name("out");
  if (name == "clip") return into_out(c, clipped(c, bound.named), out);
  if (name == "nan_to_num") return finish(c, without_nan(c, bound.named));
  if ((name == "real" || name == "imag") && bound.named[0].value.is<Array>() &&
      (name == "real" || is_complex(scalar_of(bound.named[0].value))))
    return attribute(c, bound.named[0], name, c.b.span);
  std::vector<Value> operands;
  for (size_t i = 0; i < formals.size() && formals[i].name != "out" && formals[i].name != "_"; ++i) {
    const Operand& given = bound.named[i];
    if (given.value.is<Unbound>()) {
      if (formals[i].name == "rtol") operands.emplace_back(make_number(Grade::PyFloat, c.b.pool.real(1e-5)));
    } else if (given.value.is<Array>() && given.value == out.value && is_ndarray(out.value) && name != "divmod") {
      operands.push_back(old_elements(c, {out.value.as<Array>()}));
    } else {
      operands.push_back(as_formula(c, given));
    }
  }
  return into_out(c, ufunc_formula(c, name, std::move(operands), dtype_argument(c, by_name("dtype"))), out);
}

bool is_host_list(const Value& value) {
  return if_present(value).is<Array>() && if_present(value).as<Array>().storage.list_depth > 0;
}

// Whether NumPy's operator is the one that Python would use.
bool are_array_operands(Checker& c, const Operand& x, const Operand& y) {
  if (!is_ndarray(x.value) && !is_ndarray(y.value)) return false;
  if (record_element(x.value) != nullptr || record_element(y.value) != nullptr) return false;
  const auto is_numpys = [](const Value& value) { return is_ndarray(value) && !is_host_list(value); };
  if (is_numpys(x.value) || is_numpys(y.value)) return true;
  const Operand& list = is_host_list(x.value) ? x : y;
  c.b.fail(Problem::ListAsArray, list.span,
           fmt::format("{} is a list, on which this operator would not work item by item", quoted(list.span)),
           "index it, convert it with `np.array(...)`, or pass a NumPy array");
}

Value binary_formula(Checker& c, BinaryOp op, const Operand& x, const Operand& y) {
  Value left = as_formula(c, x);
  Value right = as_formula(c, y);
  if (op == BinaryOp::MatMul) return matrix_product(c, left, right);
  return ufunc_formula(c, kBinaryUfuncs[static_cast<size_t>(op)], {std::move(left), std::move(right)});
}

}  // namespace

bool is_ufunc(std::string_view name) { return find_ufunc(name) != nullptr; }

Value ufunc_formula(Checker& c, std::string_view given_name, std::vector<Value> operands, std::optional<Scalar> type) {
  Builder& b = c.b;
  const std::string_view name = given_name == "pow" ? "power" : given_name;
  const Ufuncs& row = *find_ufunc(name);
  const std::span<Value> typed = typed_operands(name, operands);
  const bool keeps_type = row.gives == Gives::Same || (row.gives == Gives::Real && !is_complex(scalar_of(typed[0])));
  const Scalar working = type && keeps_type ? *type : working_type(c, name, row.works_in, typed);
  if (size_bytes(working) == 2 && (name == "spacing" || name == "nextafter"))
    unsupported(c, b.span, fmt::format("`numpy.{}` of 16-bit floats", name), "convert them with `.astype(np.float32)`");
  // Integers compare by value, and a constant exponent lets a power become multiplies.
  const bool are_integers = std::ranges::none_of(typed, [](const Value& each) { return is_inexact(scalar_of(each)); });
  const bool converts = row.works_in != WorksIn::Own && !(row.gives == Gives::Bool && are_integers);
  for (Value& each : typed) {
    const bool is_exponent = name == "power" && &each == &typed[1] && constant_integer(each) >= 0;
    if (converts && !is_exponent) each = converted(b, std::move(each), working);
  }
  const Extents extents = broadcast_together(c, operands);
  const auto result = [&](uint8_t index) {
    const Scalar scalar = name == "frexp" && index == 1 ? Scalar::Int32 : result_type(row.gives, working);
    return make_lazy(b, {Lazy::Kind::Mapped, std::string(name), index}, scalar, extents, operands);
  };
  return name == "frexp" || name == "modf" || name == "divmod" ? Value(Tuple{}, {result(0), result(1)}) : result(0);
}

Value apply_ufunc(Checker& c, std::string_view name, std::vector<Value> operands) {
  return finish(c, ufunc_formula(c, name, std::move(operands)));
}

std::optional<Value> call_on_arrays(Checker& c, std::string_view builtin, const Arguments& arguments) {
  const std::string_view name = builtin.substr(builtin.find('.') + 1);
  const bool gives_view = name == "reshape" || name == "ravel" || name == "transpose" || name == "real" ||
                          name == "imag" || name.starts_with("diag");
  if (gives_view && !arguments.positional.empty() && is_field(arguments.positional[0].value) &&
      is_ndarray(arguments.positional[0].value)) {
    Arguments of_copy = arguments;
    of_copy.positional[0].value = as_formula(c, arguments.positional[0]);
    return as_field(c, call_builtin(c, builtin, std::move(of_copy)), arguments.positional[0].value);
  }
  const bool is_pythons = builtin == "builtins.abs" || builtin == "builtins.divmod" || builtin == "operator.abs";
  const bool is_method = builtin == "array.clip" || builtin == "array.round" || builtin.starts_with("array.conj");
  if (!builtin.starts_with("numpy.") && !is_pythons && !is_method) return std::nullopt;
  const auto is_whole = [&](const Operand& each) {
    return is_pythons ? is_ndarray(each.value) : is_array_like(each.value);
  };
  const auto keyword_is_whole = [&](const Arguments::Keyword& each) {
    return is_whole(each.operand) || each.name == "dtype";
  };
  if (std::ranges::none_of(arguments.positional, is_whole) &&
      std::ranges::none_of(arguments.keywords, keyword_is_whole))
    return std::nullopt;
  const Ufuncs* row = find_ufunc(name);
  return row != nullptr ? std::optional(call_ufunc(c, name, *row, arguments)) : std::nullopt;
}

std::optional<Value> unary_on_arrays(Checker& c, syntax::UnaryOp op, const Operand& x) {
  if (!are_array_operands(c, x, x)) return std::nullopt;
  return apply_ufunc(c, kUnaryUfuncs[static_cast<size_t>(op)], {as_formula(c, x)});
}

std::optional<Value> binary_on_arrays(Checker& c, BinaryOp op, const Operand& x, const Operand& y) {
  if (!are_array_operands(c, x, y)) return std::nullopt;
  Value formula = binary_formula(c, op, x, y);
  return op == BinaryOp::MatMul ? formula : finish(c, std::move(formula));
}

std::optional<Value> compare_arrays(Checker& c, syntax::CompareOp op, const Operand& x, const Operand& y) {
  const auto index = static_cast<size_t>(op);
  if (index >= kComparisonUfuncs.size() || !are_array_operands(c, x, y)) return std::nullopt;
  Value left = as_formula(c, x);
  return apply_ufunc(c, kComparisonUfuncs[index], {std::move(left), as_formula(c, y)});
}

Value in_place_formula(Checker& c, BinaryOp op, const Operand& target, const Operand& amount) {
  const Value result = binary_formula(c, op, target, amount);
  require_same_kind(c, result, target);
  return converted(c.b, result, scalar_of(target.value));
}

Value into_out(Checker& c, Value formula, const Operand& out) {
  const bool has_out = !out.value.is<Unbound>() && !out.value.is<None>();
  if (!formula.is<Tuple>()) {
    const bool is_wrapped = out.value.is<Tuple>() && out.value.items.size() == 1;
    return has_out ? store_result(c, formula, is_wrapped ? Operand{out.value.items[0], out.span} : out)
                   : finish(c, std::move(formula));
  }
  if (has_out && (!out.value.is<Tuple>() || out.value.items.size() != formula.items.size()))
    c.b.fail(Problem::WrongOperand, out.span, "`out` must be a tuple with an array for each result",
             "write `out=(a, b)`");
  // Both are computed before either is stored.
  for (Value& result : formula.items) result = finish(c, std::move(result));
  for (size_t i = 0; has_out && i < formula.items.size(); ++i)
    formula.items[i] = into_out(c, formula.items[i], {out.value.items[i], out.span});
  return formula;
}

std::optional<Scalar> dtype_argument(Checker& c, const Operand& given) {
  if (given.value.is<Unbound>() || given.value.is<None>()) return std::nullopt;
  if (const std::optional<std::string> name = literal_text(given.value); name && scalar_named(*name))
    return scalar_named(*name);
  const std::optional<DataType> type = as_type(given.value);
  if (type && type->kind == DataType::Kind::Value && type->element.record == nullptr) return type->element.scalar;
  c.b.fail(Problem::NotAType, given.span, "a `dtype` here must be a type of numbers, but " + what_is(given),
           "write `np.float32`, `int` or `a.dtype`; for records, use `cuda.local.array(size, dtype)`");
}

}  // namespace cudapy::check
