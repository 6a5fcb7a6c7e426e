// NumPy's reductions of a whole array, tuple or list.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/arrays/views.h"
#include "compiler/check/builtins/table.h"
#include "compiler/check/numbers/numbers.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using syntax::BinaryOp;

/// How many floats are added one after another. The error is then about that of NumPy's pairwise sum.
constexpr int64_t kPlainTerms = 32;

bool is_inexact(Scalar type) { return is_float(type) || is_complex(type); }

/// NumPy's common type, as far as an accumulator can tell.
Scalar promote(Scalar a, Scalar b) {
  if (a == b || b == Scalar::Bool) return a;
  if (a == Scalar::Bool) return b;
  if (!is_inexact(a) && !is_inexact(b)) {
    if (is_signed(a) == is_signed(b)) return size_bytes(a) > size_bytes(b) ? a : b;
    return a == Scalar::UInt64 || b == Scalar::UInt64 ? Scalar::Float64 : Scalar::Int64;
  }
  const auto fits_single = [](Scalar each) { return size_bytes(part_of(each)) <= (is_inexact(each) ? 4 : 2); };
  const bool single = fits_single(a) && fits_single(b);
  if (is_complex(a) || is_complex(b)) return single ? Scalar::Complex64 : Scalar::Complex128;
  return single ? Scalar::Float32 : Scalar::Float64;
}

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
    if (const std::optional<Scalar> each = numpy_type(item)) joined = joined ? promote(*joined, *each) : *each;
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

Value lower_dot(Call& call) {
  Builder& b = call.b;
  const Value x = present(call.c, call.args[0]).value;
  const Value y = present(call.c, call.args[1]).value;
  const std::optional<Scalar> type = numpy_type(make_tuple(call.c, {x, y}));
  if (!type || *type == Scalar::Bool) return add_products(call, make_bool(b.pool.boolean(false)));
  if (!is_inexact(*type)) return add_products(call, integer_zero(b, *type));
  const Number zero = zero_of(b, *type);
  const auto is_long_vector = [&](const Value& each) {
    return each.is<Array>() && each.as<Array>().rank() == 1 && numpy_type(each) && !are_few(b, each);
  };
  if (!is_long_vector(x) || !is_long_vector(y)) return add_products(call, zero);
  const Expr length = x.as<Array>().axes[0].extent;
  const Expr other_length = y.as<Array>().axes[0].extent;
  b.check(b.pool.equal(length, other_length), "ValueError",
          Message("dot() of vectors of different lengths: ").add(length).add(" and ").add(other_length));
  const Value start = make_tuple(call.c, {zero, zero});
  return call_library(call.c, "add_chunks", {start, make_int(b.integer(kPlainTerms)), x, y}).items[0];
}

}  // namespace

void add_reduction_rows(Rows& rows) {
  for (const char* prefix : {"array", "numpy"}) {
    rows.add(prefix, "sum prod", "a", Rule::Own, lower_total);
    rows.add(prefix, "mean", "a", Rule::Own, lower_mean);
    rows.add(prefix, "any all", "a", Rule::Own, lower_truth);
    rows.add(prefix, "min max", "a", Rule::Own, lower_array_extreme);
    rows.add(prefix, "dot", "a, b", Rule::Own, lower_dot);
  }
  rows.add("math", "sumprod", "p, q", Rule::Own,
           [](Call& call) { return add_products(call, make_int(call.b.integer(0))); });
}

}  // namespace cudapy::check
