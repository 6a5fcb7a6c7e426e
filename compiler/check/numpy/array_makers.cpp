// The functions that make an array, or rearrange one.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/builtins/table.h"
#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/check/statements/statements.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Op;

Value copy_as(Call& call, std::optional<Scalar> type) {
  Checker& c = call.c;
  const Operand given = present(c, call.args[0]);
  if (given.value.is<Tuple>() || given.value.is<Range>()) return small_array(c, elements_of(c, given, type));
  const Value formula = as_formula(c, given);
  return finish(c, converted(c.b, formula, type.value_or(scalar_of(formula))));
}

Value lower_as_array(Call& call) {
  const std::optional<Scalar> type = dtype_argument(call.c, call.args[1]);
  const Value& given = call.args[0].value;
  const bool is_numpys = given.is<Lazy>() || (given.is<Array>() && given.as<Array>().storage.list_depth == 0);
  const bool may_share = call.row.detail == "asarray" ||
                         (!call.args[2].value.is<Unbound>() && (!call.has(2) || !flag_argument(call.c, call.args[2])));
  return may_share && (is_numpys || is_field(given)) && (!type || type == scalar_of(as_formula(call.c, call.args[0])))
             ? given
             : copy_as(call, type);
}

Value lower_copy(Call& call) {
  const auto* array = call.args[0].value.get_if<Array>();
  if (call.row.name == "array.copy" && array != nullptr && array->storage.list_depth > 0) {
    call.b.fail(Problem::ListAsArray, call.args[0].span, "a kernel cannot copy a list that was passed to it",
                "for a small array of its items, write `np.array(...)`");
  }
  Value copy = copy_as(call, std::nullopt);
  // Unlike `np.copy`, the method gives C order.
  return call.row.name == "array.copy" ? in_c_order_if(call.b, call.b.pool.boolean(true), std::move(copy)) : copy;
}

Extents shape_argument(Call& call, const Operand& given) {
  Extents extents;
  for (const Value& each : given.value.is<Tuple>() ? given.value.items : std::vector{given.value}) {
    extents.push_back(to_int(call.b, integer(call.c, {each, given.span}, "an extent")));
    call.b.check(call.b.pool.less_equal(call.b.integer(0), extents.back()), "ValueError",
                 "negative dimensions are not allowed");
  }
  if (extents.size() > limits::kRank)
    call.b.fail(Problem::TooManyDimensions, given.span, "this has too many dimensions");
  return extents;
}

Value lower_filled(Call& call) {
  Checker& c = call.c;
  const std::string_view name = call.row.detail;
  const bool is_full = name.starts_with("full");
  const Value like = name.ends_with("_like") ? as_formula(c, call.args[0]) : Value();
  const Extents extents = like.is<Unbound>() ? shape_argument(call, call.args[0]) : extents_of(like);
  want_extents(c.b, extents);
  std::vector<Value> both{
      make_lazy(c.b, {Lazy::Kind::Counted}, Scalar::Int64, extents, {}),
      is_full ? as_formula(c, call.args[1]) : make_int(c.b.integer(name.starts_with("ones") ? 1 : 0))};
  const Scalar usual = !like.is<Unbound>() ? scalar_of(like) : is_full ? scalar_of(both[1]) : Scalar::Float64;
  const Scalar type = dtype_argument(c, call.args[is_full ? 2 : 1]).value_or(usual);
  both[1] = converted(c.b, both[1], type);
  const Extents filled = broadcast_together(c, both);
  if (filled.size() != extents.size())
    c.b.fail(Problem::ShapeMismatch, call.args[1].span, "this has more dimensions than the array that it fills",
             "index it");
  for (size_t axis = 0; axis < extents.size(); ++axis)
    require_equal(c, filled[axis], extents[axis], "the value does not fit the array that it fills");
  return in_c_order_if(c.b, like.is<Unbound>() ? c.b.pool.boolean(true) : gives_c_order(c.b, like),
                       finish(c, make_lazy(c.b, {Lazy::Kind::Converted}, type, filled, {both[1]})));
}

int64_t constant_extent(Call& call, const Operand& given) {
  want_extents(call.b, {to_int(call.b, integer(call.c, given, "an extent"))});
  const int64_t extent = constant(call.c, given, "the size of a small array");
  if (extent < 0) call.b.fail(Problem::WrongValue, given.span, "an extent cannot be negative", "make it 0 or more");
  return extent;
}

Elements tabulated(Call& call, Scalar type, const Shape& shape, FunctionRef<Number(const Shape& position)> item) {
  if (!small_shape(as_extents(call.b, shape)))
    refuse_long_array(call.c, {{}, call.b.span}, "a small array is made here");
  Elements elements{type, shape};
  for_positions(call.b, shape, [&](const Extents& position) {
    Shape at;
    for (const Expr each : position) at.push_back(ir::as_integer(each).value());
    elements.items.push_back(wrapped_to(call.b, item(at), type));
  });
  return elements;
}

const Number& element_of_small(const Elements& elements, const Shape& position) {
  int64_t flat = 0;
  for (size_t axis = 0; axis < position.size(); ++axis) flat = flat * elements.shape[axis] + position[axis];
  return elements.items[flat];
}

int64_t offset_argument(Call& call, size_t index) {
  constexpr int64_t kBeyondAny = int64_t{1} << 62;
  return call.has(index) ? std::clamp(constant(call.c, call.args[index], "the diagonal"), -kBeyondAny, kBeyondAny) : 0;
}

Value lower_eye(Call& call) {
  const bool is_eye = call.row.detail == "eye";
  const int64_t rows = constant_extent(call, call.args[0]);
  const int64_t columns = is_eye && call.has(1) ? constant_extent(call, call.args[1]) : rows;
  const int64_t offset = is_eye ? offset_argument(call, 2) : 0;
  const Scalar type = dtype_argument(call.c, call.args.back()).value_or(Scalar::Float64);
  return small_array(call.c, tabulated(call, type, {rows, columns}, [&](const Shape& at) {
                       return make_int(call.b.integer(at[1] - at[0] == offset ? 1 : 0));
                     }));
}

Value lower_arange(Call& call) {
  Checker& c = call.c;
  Builder& b = call.b;
  std::vector<Value> bounds{make_int(b.integer(0)), Value(), make_int(b.integer(1))};
  for (size_t i = 0; i < 3; ++i) {
    if (call.has(i) || i == 0) bounds[i == 0 && !call.has(1) ? 1 : i] = real_number(c, call.args[i], call.role());
  }
  const std::optional<Scalar> type = dtype_argument(c, call.args[3]);
  if (std::ranges::all_of(bounds, is_integral)) {
    const auto bound = [&](size_t i) { return to_int(b, bounds[i].as<Number>()); };
    const Expr start = bound(0);
    const Expr stop = bound(1);
    const Expr step = bound(2);
    b.check(truth(b, make_int(step)), "ZeroDivisionError", "the step of `arange` cannot be 0");
    const std::optional<int64_t> width = constant_length(b, start, stop, step);
    const Expr count = width ? b.integer(*width) : b.let(checked_range_length(b, start, stop, step));
    Value counter = make_lazy(b, {Lazy::Kind::Counted}, Scalar::Int64, {count}, {});
    counter.items[0].as<Array>().offset = start;
    counter.items[0].as<Array>().axes[0].stride = step;
    return finish(c, converted(b, counter, type.value_or(Scalar::Int64)));
  }
  std::vector<double> known;
  for (const Value& each : bounds)
    known.push_back(ir::as_real(convert(b, each.as<Number>(), Grade::Float64).real).value_or(NAN));
  const double count = std::ceil((known[1] - known[0]) / known[2]);
  if (!std::isfinite(count) || (type && !is_inexact(*type)))
    unsupported(c, b.span, "`arange` of floats that are not constants",
                "scale one of ints: `start + step * np.arange(n)`");
  const double step = (known[0] + known[2]) - known[0];
  const Shape shape{static_cast<int64_t>(std::clamp<double>(count, 0, limits::kSmallArrayElements + 1))};
  return small_array(c, tabulated(call, type.value_or(Scalar::Float64), shape, [&](const Shape& at) {
                       return make_number(Grade::Float64, b.pool.real(known[0] + static_cast<double>(at[0]) * step));
                     }));
}

// As in NumPy, it is a view that cannot be written.
Value lower_diagonal(Call& call) {
  Builder& b = call.b;
  const Value whole = as_formula(call.c, call.args[0]);
  const int rank = rank_of(whole);
  if (rank < 2)
    b.fail(Problem::ShapeMismatch, call.args[0].span, "only a matrix has a diagonal", "give it two dimensions");
  want_extents(b, extents_of(whole));
  const int64_t offset = offset_argument(call, 1);
  const Extents first{b.integer(std::max<int64_t>(-offset, 0)), b.integer(std::max<int64_t>(offset, 0))};
  const auto left = [&](int axis) { return b.pool.sub(extents_of(whole)[axis], first[axis]); };
  const Expr length = b.let(b.pool.make(Op::Max, {b.pool.make(Op::Min, {left(0), left(1)}), b.integer(0)}));
  Value diagonal = whole;
  for_views(diagonal, [&](Array& view) {
    const Expr stride = b.pool.add(view.axes[0].stride, view.axes[1].stride);
    view = view_at(b, view, first);
    view.axes.insert(view.axes.begin() + rank - 2, {length, stride});
    view.constant = true;
  });
  return finish_view(call.c, std::move(diagonal), whole);
}

Value lower_diag(Call& call) {
  const Value given = as_formula(call.c, call.args[0]);
  if (rank_of(given) == 2) return call_builtin(call.c, "numpy.diagonal", {{{given, call.args[0].span}, call.args[1]}});
  const Elements vector = elements_of(call.c, {given, call.args[0].span});
  if (vector.shape.size() != 1)
    call.b.fail(Problem::ShapeMismatch, call.args[0].span, "`diag` takes a vector or a matrix", "index it down to one");
  const int64_t offset = offset_argument(call, 1);
  const int64_t size = vector.shape[0] + std::abs(offset);
  return small_array(call.c, tabulated(call, vector.type, {size, size}, [&](const Shape& at) {
                       return at[1] - at[0] == offset ? vector.items[std::min(at[0], at[1])]
                                                      : make_int(call.b.integer(0));
                     }));
}

Value lower_join(Call& call) {
  Checker& c = call.c;
  const std::string_view name = call.row.detail;
  std::vector<Elements> parts;
  Expr in_order = c.b.pool.boolean(true);
  for (const Value& item : items_of(c, call.args[0])) {
    parts.push_back(elements_of(c, {item, call.args[0].span}));
    if (item.is<Array>()) in_order = c.b.shallow(c.b.pool.both(in_order, gives_c_order(c.b, item)));
  }
  if (parts.empty())
    c.b.fail(Problem::WrongValue, call.args[0].span, "there are no arrays to join", "give at least one");
  const bool takes_axis = name == "stack" || name == "concatenate";
  const bool flattens = takes_axis && call.args[1].value.is<None>();
  for (Elements& part : parts) {
    if (flattens) part.shape = {count_of(part.shape)};
    while (!takes_axis && part.shape.size() < (name == "vstack" ? 2U : 1U)) part.shape.insert(part.shape.begin(), 1);
  }
  const int rank = static_cast<int>(parts[0].shape.size()) + (name == "stack" ? 1 : 0);
  const Operand usual{make_int(c.b.integer(name == "hstack" && rank > 1 ? 1 : 0)), c.b.span};
  const int axis = axis_argument(c, takes_axis && call.has(1) ? call.args[1] : usual, rank);
  Shape shape;
  Scalar type = parts[0].type;
  int64_t length = 0;
  for (Elements& part : parts) {
    const bool has_rank = std::ssize(part.shape) + (name == "stack" ? 1 : 0) == rank;
    if (has_rank && name == "stack") part.shape.insert(part.shape.begin() + axis, 1);
    Shape across = part.shape;
    if (has_rank) length += std::exchange(across[axis], 0);
    if (!has_rank || (!shape.empty() && across != shape))
      c.b.fail(Problem::ShapeMismatch, call.args[0].span, "these arrays do not fit together",
               "make their other extents equal");
    shape = across;
    type = common_scalar(type, part.type);
  }
  shape[axis] = length;
  const Elements joined = tabulated(call, type, shape, [&](Shape at) {
    const Elements* part = parts.data();
    for (; at[axis] >= part->shape[axis]; ++part) at[axis] -= part->shape[axis];
    return element_of_small(*part, at);
  });
  return in_c_order_if(c.b, in_order, small_array(c, joined));
}

// Applies `change` to each line along the axis that is argument number `index`; with None, to all the elements.
Value along_axis(Call& call, size_t index, bool flat_by_default, FunctionRef<void(std::vector<Number>&)> change) {
  Elements elements = elements_of(call.c, call.args[0]);
  const bool is_flat = call.args[index].value.is<None>() || (flat_by_default && !call.has(index));
  if (is_flat && !flat_by_default) elements.shape = {count_of(elements.shape)};
  const Shape shape = is_flat ? Shape{count_of(elements.shape)} : elements.shape;
  const Operand last{make_int(call.b.integer(-1)), call.b.span};
  const int axis = axis_argument(call.c, call.has(index) ? call.args[index] : last, static_cast<int>(shape.size()));
  const int64_t stride = count_of({shape.begin() + axis + 1, shape.end()});
  for (int64_t first = 0; first < std::ssize(elements.items); ++first) {
    if (first / stride % shape[axis] != 0) continue;
    std::vector<Number> line;
    for (int64_t k = 0; k < shape[axis]; ++k) line.push_back(elements.items[first + k * stride]);
    change(line);
    for (int64_t k = 0; k < shape[axis]; ++k) elements.items[first + k * stride] = line[k];
  }
  if (call.row.detail == "argsort") elements.type = Scalar::Int64;
  const Value& given = call.args[0].value;
  const bool has_order = given.is<Array>() || given.is<Lazy>();
  return in_c_order_if(call.b, has_order ? gives_c_order(call.b, given) : call.b.pool.boolean(true),
                       small_array(call.c, elements));
}

Number chosen_number(Builder& b, Expr condition, const Number& then, const Number& otherwise) {
  Number result = then;
  result.real = b.let(b.pool.select(condition, then.real, otherwise.real));
  if (then.is_complex()) result.imag = b.let(b.pool.select(condition, then.imag, otherwise.imag));
  return result;
}

// It moves by each power of two in the shift, so that one known only at run time needs no memory either.
Value lower_roll(Call& call) {
  Builder& b = call.b;
  if (call.args[1].value.is<Tuple>() || call.args[2].value.is<Tuple>())
    unsupported(call.c, b.span, "`roll` along several axes at once", "roll along each in turn");
  const Expr shift = to_int(b, integer(call.c, call.args[1], call.role()));
  return along_axis(call, 2, true, [&](std::vector<Number>& line) {
    const Expr steps = b.let(b.pool.make(Op::FloorMod, {shift, b.integer(std::ssize(line))}));
    for (int64_t bit = 1; bit < std::ssize(line); bit *= 2) {
      const Expr moves = truth(b, make_int(b.pool.both(steps, b.integer(bit))));
      std::vector<Number> moved = line;
      std::rotate(moved.begin(), moved.end() - bit, moved.end());
      for (size_t k = 0; k < line.size(); ++k) line[k] = chosen_number(b, moves, moved[k], line[k]);
    }
  });
}

// Batcher's merge exchange (Knuth, volume 3, algorithm 5.2.2M).
void for_exchanges(size_t count, FunctionRef<void(size_t, size_t)> exchange) {
  const size_t top = std::bit_ceil(count) / 2;
  for (size_t bit = top; bit > 0; bit /= 2) {
    for (size_t next = top, wanted = 0, distance = bit;; distance = next - bit, next /= 2, wanted = bit) {
      for (size_t i = 0; i + distance < count; ++i) {
        if ((i & bit) == wanted) exchange(i, i + distance);
      }
      if (next == bit) break;
    }
  }
}

Value lower_sort(Call& call) {
  Builder& b = call.b;
  ir::Pool& pool = b.pool;
  const bool gives_order = call.row.detail == "argsort";
  const Value sorted = along_axis(call, 1, false, [&](std::vector<Number>& line) {
    std::vector<Number> order;
    for (const Number& each : line) {
      real_number(call.c, {each, call.args[0].span}, "an element that is sorted");
      order.push_back(wrapped_to(b, make_int(b.integer(std::ssize(order))), Scalar::Int64));
    }
    // NaN comes last.
    const auto precedes = [&](const Number& x, const Number& y) {
      const Expr less = compare(b, syntax::CompareOp::Lt, x, y);
      return x.is_integral()
                 ? less
                 : pool.either(less, pool.both(pool.equal(x.real, x.real), pool.make(Op::NotEqual, {y.real, y.real})));
    };
    for_exchanges(line.size(), [&](size_t i, size_t j) {
      const Expr wins_tie =
          pool.both(pool.logical_not(precedes(line[i], line[j])), pool.less(order[j].real, order[i].real));
      const Expr swaps = b.let(pool.either(precedes(line[j], line[i]), gives_order ? wins_tie : pool.boolean(false)));
      for (std::vector<Number>* each : {&line, &order}) {
        if (each == &order && !gives_order) continue;
        const Number first = chosen_number(b, swaps, (*each)[j], (*each)[i]);
        (*each)[j] = chosen_number(b, swaps, (*each)[i], (*each)[j]);
        (*each)[i] = first;
      }
    });
    if (gives_order) line = order;
  });
  if (call.row.name != "array.sort") return sorted;
  if (!call.args[0].value.is<Array>()) refuse_long_array(call.c, call.args[0], "sorting in place needs memory");
  store(call.c, call.args[0], {sorted, b.span});
  return None{};
}

Value lower_cumulative(Call& call) {
  Checker& c = call.c;
  const Value given = as_formula(c, call.args[0]);
  const Scalar type = scalar_of(given);
  const Scalar wide = is_inexact(type) ? type : is_unsigned(type) ? Scalar::UInt64 : Scalar::Int64;
  call.args[0].value = converted(c.b, given, wide);
  if (!call.has(1)) call.args[1].value = None{};
  return along_axis(call, 1, false, [&](std::vector<Number>& line) {
    for (size_t k = 1; k < line.size(); ++k)
      line[k] = apply_ufunc(c, call.row.detail == "cumsum" ? "add" : "multiply", {line[k - 1], line[k]}).as<Number>();
  });
}

Value lower_transpose(Call& call) {
  const Value whole = call.args[0].value.is<Array>() ? call.args[0].value : as_formula(call.c, call.args[0]);
  const int rank = rank_of(whole);
  std::vector<Operand> given = call.rest;
  if (call.row.name == "numpy.transpose" && call.has(1)) given = {call.args[1]};
  if (given.size() == 1 && given[0].value.is<Tuple>()) {
    const Operand axes = std::exchange(given, {})[0];
    for (const Value& each : axes.value.items) given.push_back({each, axes.span});
  }
  std::vector<int> order;
  for (const Operand& each : given) order.push_back(axis_argument(call.c, each, rank));
  for (int axis = rank; given.empty() && axis-- > 0;) order.push_back(axis);
  if (std::ssize(order) != rank || std::set(order.begin(), order.end()).size() != order.size())
    call.b.fail(Problem::WrongValue, call.b.span, "`transpose` must name each axis once",
                "or name none, to reverse them");
  return with_axes(whole, order);
}

// `np.reshape(a, shape)` and its kin, of anything that makes an array.
Value lower_as_method(Call& call) {
  Arguments arguments{call.args};
  arguments.positional[0].value = as_formula(call.c, call.args[0]);
  return call_builtin(call.c, fmt::format("array.{}", call.row.detail), std::move(arguments));
}

Value lower_measure(Call& call) {
  const Value& given = call.args[0].value;
  if (is_array(given)) return attribute(call.c, call.args[0], call.row.detail, call.b.span);
  const Value formula = as_formula(call.c, call.args[0]);
  if (!formula.is<Number>()) return attribute(call.c, {formula, call.args[0].span}, call.row.detail, call.b.span);
  return call.row.detail == "shape" ? Value(Tuple{}) : make_int(call.b.integer(call.row.detail == "size" ? 1 : 0));
}

}  // namespace

void add_maker_rows(Rows& rows) {
  const auto add = [&](std::string_view names, std::string_view parameters, Value (*lower)(Call&)) {
    rows.add("numpy", names, parameters, Rule::Own, lower);
  };
  add("array asarray", "object, dtype?, copy?", lower_as_array);
  add("zeros ones empty", "shape, dtype?", lower_filled);
  add("zeros_like ones_like empty_like", "a, dtype?", lower_filled);
  add("full", "shape, fill_value, dtype?", lower_filled);
  add("full_like", "a, fill_value, dtype?", lower_filled);
  add("eye", "N, M?, k?, dtype?", lower_eye);
  add("identity", "n, dtype?", lower_eye);
  add("arange", "start, stop?, step?, dtype?", lower_arange);
  add("diag", "v, k?", lower_diag);
  add("stack concatenate", "arrays, axis?", lower_join);
  add("hstack vstack", "arrays", lower_join);
  add("roll", "a, shift, axis?", lower_roll);
  add("transpose", "a, axes?", lower_transpose);
  add("reshape", "a, shape", lower_as_method);
  add("ravel", "a", lower_as_method);
  add("shape ndim size", "a", lower_measure);
  add("dtype", "dtype", [](Call& call) -> Value {
    if (call.args[0].value.is<Type>() && element_of(call.args[0].value).record != nullptr) return call.args[0].value;
    return Type{{DataType::Kind::Value, {dtype_argument(call.c, call.args[0]).value_or(Scalar::Float64)}}};
  });
  for (const char* prefix : {"array", "numpy"}) {
    rows.add(prefix, "copy", "a", Rule::Own, lower_copy);
    rows.add(prefix, "astype", "a, dtype, copy?", Rule::Own, lower_as_array);
    rows.add(prefix, "diagonal", "a, offset?", Rule::Own, lower_diagonal);
    rows.add(prefix, "sort argsort", "a, axis?, kind?, stable?", Rule::Own, lower_sort);
    rows.add(prefix, "cumsum cumprod", "a, axis?", Rule::Own, lower_cumulative);
  }
  rows.add("array", "transpose", "a, *axes", Rule::Own, lower_transpose);
  rows.add("array", "flatten", "a", Rule::Own, [](Call& call) {
    if (rank_of(as_formula(call.c, call.args[0])) == 1) return copy_as(call, std::nullopt);
    Elements elements = elements_of(call.c, call.args[0]);
    elements.shape = {count_of(elements.shape)};
    return small_array(call.c, elements);
  });
  // `call_on_arrays` takes these, unless the array is one of records.
  rows.add("array", "clip round conj conjugate", "a, *others", Rule::Own,
           [](Call& call) { return as_formula(call.c, call.args[0]); });
}

}  // namespace cudapy::check
