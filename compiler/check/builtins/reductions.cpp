// NumPy's reductions of a whole array, tuple or list.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/arrays/views.h"
#include "compiler/check/builtins/table.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/check/records/records.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using syntax::BinaryOp;

/// How many floats are added one after another. The error is then about that of NumPy's pairwise sum.
constexpr int64_t kPlainTerms = 32;

Scalar product_type(Scalar type) {
  if (is_inexact(type)) return type;
  return is_unsigned(type) ? Scalar::UInt64 : Scalar::Int64;
}

/// A sum of narrow unsigned elements is Python's int, so that the difference of two can be negative.
Number integer_zero(Builder& b, Scalar type) {
  const Number zero = make_int(b.integer(0));
  return is_unsigned(type) ? zero : cast(b, zero, Scalar::Int64);
}

// Folds over every number of an array or a tuple, at any depth.
Value fold_elements(Checker& c, const Operand& items, Value start,
                    FunctionRef<Number(const Number&, const Number&)> step) {
  if (items.value.is<Number>()) return step(start.as<Number>(), items.value.as<Number>());
  // Each level has loops of its own.
  const Override context(c.flow.context, c.flow.context_for(identity_of(c.b.span)));
  return fold(c, items, std::move(start), [&](Value so_far, Value item) {
    Value next = fold_elements(c, {std::move(item), items.span}, std::move(so_far), step);
    c.b.shallow(next);
    return next;
  });
}

Expr count_elements(Call& call, const Operand& items) {
  if (items.value.is<Number>()) return call.b.integer(1);
  if (!items.value.is<Tuple>()) return size_of(call.b, outline_of(call, items));
  Expr count = call.b.integer(0);
  for (const Value& item : items.value.items)
    count = call.b.shallow(call.b.pool.add(count, count_elements(call, {item, items.span})));
  return count;
}

/// The type of the array that NumPy would make of these numbers. Empty if they are not numbers, or there are none.
std::optional<Scalar> numpy_type(const Value& items) {
  if (items.is<Number>()) return items.as<Number>().width;
  if (items.is<Array>() || items.is<Ragged>()) {
    const Element& element = element_of(items);
    return element.record == nullptr ? std::optional(element.scalar) : std::nullopt;
  }
  if (items.is<Range>()) return Scalar::Int64;
  std::optional<Scalar> joined;
  for (const Value& item : items.items) {
    if (const std::optional<Scalar> each = numpy_type(item)) joined = joined ? common_scalar(*joined, *each) : *each;
  }
  return joined;
}

/// Whether the numbers are known to be so few that a plain sum is as good as any.
bool are_few(Builder& b, const Value& items) {
  if (items.is<Number>()) return true;
  if (items.is<Array>()) return ir::as_integer(size_of(b, items.as<Array>())).value_or(INT64_MAX) <= kPlainTerms;
  return items.is<Tuple>() && std::ssize(items.items) <= kPlainTerms &&
         std::ranges::all_of(items.items, [](const Value& item) { return item.is<Number>(); });
}

Number zero_of(Builder& b, Scalar type) { return convert(b, make_int(b.integer(0)), grade_of(type), is_complex(type)); }

// Adds every number of `items` to `so_far`, which is as in `add_with_feedback` of library.py.
Value add_accurately(Checker& c, const Operand& items, Value so_far) {
  if (items.value.is<Number>()) return call_library(c, "add_with_feedback", {std::move(so_far), items.value});
  const auto* vector = items.value.get_if<Array>();
  if (vector != nullptr && vector->rank() == 1)
    return call_library(c, "add_chunks", {std::move(so_far), make_int(c.b.integer(kPlainTerms)), items.value});
  const Override context(c.flow.context, c.flow.context_for(identity_of(c.b.span)));
  return fold(c, items, std::move(so_far), [&](Value sum, Value item) {
    return add_accurately(c, {std::move(item), items.span}, std::move(sum));
  });
}

Number fold_with(Call& call, BinaryOp op, const Number& start) {
  const auto step = [&](const Number& so_far, const Number& x) {
    return binary(call.b, op, so_far, is_bitwise(op) ? make_bool(truth(call.b, x)) : x);
  };
  return fold_elements(call.c, call.args[0], start, step).as<Number>();
}

Number float_sum(Call& call, Scalar type) {
  const Number zero = zero_of(call.b, type);
  if (are_few(call.b, call.args[0].value)) return fold_with(call, BinaryOp::Add, zero);
  return add_accurately(call.c, call.args[0], make_tuple(call.c, {zero, zero})).items[0].as<Number>();
}

Value lower_truth(Call& call) {
  const bool all = call.row.detail == "all";
  return fold_with(call, all ? BinaryOp::BitAnd : BinaryOp::BitOr, make_bool(call.b.pool.boolean(all)));
}

Value lower_total(Call& call) {
  const Scalar type = numpy_type(call.args[0].value).value_or(Scalar::Float64);
  if (call.row.detail == "prod")
    return fold_with(call, BinaryOp::Mul, cast(call.b, make_int(call.b.integer(1)), product_type(type)));
  return is_inexact(type) ? float_sum(call, type) : fold_with(call, BinaryOp::Add, integer_zero(call.b, type));
}

Value lower_mean(Call& call) {
  const Scalar type = numpy_type(call.args[0].value).value_or(Scalar::Float64);
  const Number total = float_sum(call, is_inexact(type) ? type : Scalar::Float64);
  return binary(call.b, BinaryOp::Div, total,
                convert(call.b, make_int(count_elements(call, call.args[0])), total.grade));
}

Number first_element(Call& call, const Operand& array) {
  Builder& b = call.b;
  Array first = array_of(call, array);
  b.check(b.pool.less(b.integer(0), size_of(b, first)), "ValueError",
          Message(fmt::format("{}() of an empty array", call.row.detail)));
  first.axes.clear();
  return real_number(call.c, {read(b, first), call.args[0].span}, "an element that is compared");
}

Value lower_array_extreme(Call& call) {
  Operand inner = call.args[0];
  while (inner.value.is<Tuple>() && !inner.value.items.empty()) inner.value = Value(inner.value.items[0]);
  const Number start =
      inner.value.is<Number>() ? real_number(call.c, inner, "an element that is compared") : first_element(call, inner);
  const std::string step = fmt::format("numpy.{}imum", call.row.detail);
  return fold_elements(call.c, call.args[0], start, [&](const Number& best, const Number& x) {
    return call_builtin(call.c, step, {{{best}, {x}}}).as<Number>();
  });
}

Value add_products(Call& call, const Number& zero) {
  const Arguments both{call.args, {{"strict", {}, {make_bool(call.b.pool.boolean(true))}}}};
  const Span span = call.b.span;
  return fold(call.c, {call_builtin(call.c, "builtins.zip", both), span}, zero, [&](Value so_far, Value pair) {
    Number x = number(call.c, {pair.items[0], call.args[0].span}, "an item of a vector");
    const Number y = number(call.c, {pair.items[1], call.args[1].span}, "an item of a vector");
    if (!zero.is_integral()) x = convert(call.b, x, zero.grade);
    const Number product = binary(call.b, numpy_operator(BinaryOp::Mul, x, y), x, y);
    const BinaryOp add = numpy_operator(BinaryOp::Add, so_far.as<Number>(), product);
    return apply_binary(call.c, add, {std::move(so_far), span}, {product, span});
  });
}

// Tuples, lists and rows of many lengths are folded item by item. Anything else is a formula.
bool is_folded_by_items(const Call& call) {
  const Value& given = if_present(call.args[0].value);
  const bool has_options = std::any_of(call.args.begin() + 1, call.args.end(),
                                       [](const Operand& each) { return !each.value.is<Unbound>(); });
  const auto is_formula = [&](const Value& part) { return part.is<Lazy>() || is_small(call.b, part); };
  return !has_options && !is_ndarray(given) && !any_part(given, is_formula);
}

Operand option_named(const Call& call, std::string_view name) {
  const std::vector<Formal> formals = parse_formals(call.row.parameters);
  const auto found = std::ranges::find(formals, name, &Formal::name);
  return found != formals.end() ? call.args[found - formals.begin()] : Operand{};
}

Reduction reduction_for(Call& call, std::string_view function, const Value& formula) {
  if (!call.rest.empty())
    call.b.fail(Problem::ExtraArgument, call.rest[0].span, "this argument is one too many",
                "give `keepdims` and `ddof` by name");
  return {function, axes_argument(call.c, option_named(call, "axis"), rank_of(formula)),
          flag_argument(call.c, option_named(call, "keepdims")), dtype_argument(call.c, option_named(call, "dtype"))};
}

Value lower_array_reduction(Call& call) {
  const std::string_view name = call.row.detail;
  if (is_folded_by_items(call) && !name.starts_with("arg")) {
    return name == "sum" || name == "prod" ? lower_total(call)
           : name.starts_with('m')         ? lower_array_extreme(call)
                                           : lower_truth(call);
  }
  const Value formula = as_formula(call.c, call.args[0]);
  Reduction how = reduction_for(call, name, formula);
  const Scalar type = scalar_of(formula);
  const bool is_exact = name == "sum" && !how.type && is_unsigned(type) && size_bytes(type) < 8 &&
                        std::ssize(how.axes) == rank_of(formula) && !how.keeps_axes;
  if (is_exact) how.type = Scalar::Int64;
  Value result = reduce(call.c, formula, how);
  // See `integer_zero`.
  if (is_exact) result.as<Number>().wraps = false;
  return result;
}

Value lower_moment(Call& call) {
  Checker& c = call.c;
  const std::string_view name = call.row.detail;
  if (name == "mean" && is_folded_by_items(call)) return lower_mean(call);
  const Value formula = as_formula(c, call.args[0]);
  Reduction how = reduction_for(call, "sum", formula);
  const Scalar type = how.type.value_or(is_inexact(scalar_of(formula)) ? scalar_of(formula) : Scalar::Float64);
  if (!is_inexact(type)) unsupported(c, call.b.span, fmt::format("`{}` in integers", name), "leave out the `dtype`");
  how.type = common_scalar(type, Scalar::Float32);
  Expr count = c.b.integer(1);
  for (const int axis : how.axes) count = c.b.shallow(c.b.pool.mul(count, extents_of(formula)[axis]));
  const auto average = [&](const Value& terms, const Reduction& sum, const Number& divisor) {
    return apply_ufunc(c, "divide", {reduce(c, terms, sum), convert(c.b, divisor, Grade::PyFloat)});
  };
  const auto as_result = [&](const Value& value, Scalar wanted) {
    return value.is<Number>() || scalar_of(value) == wanted ? value : finish(c, converted(c.b, value, wanted));
  };
  if (name == "mean") return as_result(average(formula, how, make_int(count)), type);
  const Value mean =
      average(formula, {"sum", how.axes, std::ssize(how.axes) < rank_of(formula), how.type}, make_int(count));
  const Value deviations = ufunc_formula(c, "subtract", {formula, mean});
  const Value squares =
      ufunc_formula(c, "square", {is_complex(type) ? ufunc_formula(c, "abs", {deviations}) : deviations});
  Number divisor = make_int(count);
  if (const Operand ddof = option_named(call, "ddof"); !ddof.value.is<Unbound>())
    divisor = extreme(c.b, true, binary(c.b, BinaryOp::Sub, divisor, real_number(c, ddof, "`ddof`")),
                      make_int(c.b.integer(0)));
  how.type = part_of(*how.type);
  const Value variance = average(squares, how, divisor);
  return as_result(name == "std" ? apply_ufunc(c, "sqrt", {variance}) : variance, part_of(type));
}

// The narrow integers of plain vectors compute without wrapping, as their elements do.
bool is_dot_of_items(Builder& b, const Value& x, const Value& y) {
  if (x.is<Ragged>() || y.is<Ragged>()) return true;
  const auto is_plain_vector = [&](const Value& each) {
    if (each.is<Array>()) return each.as<Array>().rank() == 1 && !is_small(b, each);
    return each.is<Range>() ||
           (each.is<Tuple>() && std::ranges::all_of(each.items, [](const Value& item) { return item.is<Number>(); }));
  };
  const std::optional<Scalar> type = numpy_type({Tuple{}, {x, y}});
  return is_plain_vector(x) && is_plain_vector(y) && !(x.is<Array>() && y.is<Array>() && type && is_inexact(*type));
}

Value lower_dot(Call& call) {
  Builder& b = call.b;
  const Value x = present(call.c, call.args[0]).value;
  const Value y = present(call.c, call.args[1]).value;
  if (!is_dot_of_items(b, x, y)) {
    const Value first = as_formula(call.c, call.args[0]);
    return dot_product(call.c, first, as_formula(call.c, call.args[1]));
  }
  const std::optional<Scalar> type = numpy_type(make_tuple(call.c, {x, y}));
  if (!type || *type == Scalar::Bool) return add_products(call, make_bool(b.pool.boolean(false)));
  if (!is_inexact(*type)) return add_products(call, integer_zero(b, *type));
  return add_products(call, zero_of(b, *type));
}

}  // namespace

void add_reduction_rows(Rows& rows) {
  for (const char* prefix : {"array", "numpy"}) {
    rows.add(prefix, "sum prod", "a, axis?, dtype?, *_, keepdims?", Rule::Own, lower_array_reduction);
    rows.add(prefix, "any all min max argmin argmax", "a, axis?, *_, keepdims?", Rule::Own, lower_array_reduction);
    rows.add(prefix, "mean", "a, axis?, dtype?, *_, keepdims?", Rule::Own, lower_moment);
    rows.add(prefix, "var std", "a, axis?, dtype?, *_, ddof?, keepdims?", Rule::Own, lower_moment);
    rows.add(prefix, "dot", "a, b", Rule::Own, lower_dot);
  }
  rows.add("numpy", "count_nonzero nansum nanprod nanmean nanmin nanmax", "a", Rule::Own, [](Call& call) {
    outline_of(call, call.args[0]);  // Refuses anything but an array, at the user's line.
    return call_library(call.c, call.row.detail, {present(call.c, call.args[0]).value});
  });
  rows.add("numpy", "amin=min amax=max", "a, axis?, *_, keepdims?", Rule::Own, lower_array_reduction);
  rows.add("math", "sumprod", "p, q", Rule::Own,
           [](Call& call) { return add_products(call, make_int(call.b.integer(0))); });
}

}  // namespace cudapy::check
