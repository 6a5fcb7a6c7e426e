#include "compiler/check/numpy/formulas.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/builtins/table.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/records/records.h"
#include "compiler/check/statements/statements.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

using ir::Expr;

const Array& outline_in(const Value& formula) { return (formula.is<Lazy>() ? formula.items[0] : formula).as<Array>(); }

Value with_full_widths(Builder& b, Value formula) {
  Extents extents = extents_of(formula);
  for (Expr& extent : extents) extent = full_width(b, extent);
  for_views(formula, [&](Array& view) {
    for (size_t axis = 0; axis < extents.size(); ++axis) view.axes[axis].extent = extents[axis];
  });
  return formula;
}

Elements compute_elements(Checker& c, const Value& formula, const Shape& shape) {
  Elements elements{scalar_of(formula), shape};
  note_computed(c.b, formula);
  for_positions(c.b, shape,
                [&](const Extents& position) { elements.items.push_back(element_in(c, formula, position)); });
  return elements;
}

void require_few_elements(Checker& c, size_t count) {
  if (count <= limits::kSmallArrayElements) return;
  c.b.fail(Problem::ArrayTooLarge, c.b.span,
           fmt::format("an array that is made in a kernel can have at most {} elements", limits::kSmallArrayElements),
           "pass it as an argument, or fill a `cuda.local.array(size, dtype)` in a loop");
}

// The items keep the types that they came with.
Elements nested_elements(Checker& c, const Operand& given) {
  c.step();
  if (!given.value.is<Tuple>() && !given.value.is<Range>()) {
    Value formula = as_formula(c, given);
    if (formula.is<Number>()) return {scalar_of(formula), {}, {formula.as<Number>()}};
    want_extents(c.b, extents_of(formula));
    formula = with_full_widths(c.b, std::move(formula));
    const std::optional<Shape> shape = small_shape(extents_of(formula));
    if (!shape) refuse_long_array(c, given, "a small array is needed here");
    return compute_elements(c, formula, *shape);
  }
  const std::vector<Value> items = items_of(c, given);
  Elements all;
  for (const Value& item : items) {
    const Elements row = nested_elements(c, {item, given.span});
    const bool is_first = &item == items.data();
    if (!is_first && row.shape != all.shape) {
      c.b.fail(Problem::ShapeMismatch, given.span,
               fmt::format("these items make no array, since one has the shape {} and another {}",
                           shape_text(as_extents(c.b, all.shape)), shape_text(as_extents(c.b, row.shape))),
               "give every item the same shape");
    }
    all.type = is_first ? row.type : common_scalar(all.type, row.type);
    all.shape = row.shape;
    all.items.insert(all.items.end(), row.items.begin(), row.items.end());
    require_few_elements(c, all.items.size());
  }
  if (all.shape.size() == limits::kRank)
    c.b.fail(Problem::TooManyDimensions, given.span, "this has too many dimensions");
  all.shape.insert(all.shape.begin(), std::ssize(items));
  return all;
}

Expr broadcast_extent(Checker& c, Expr x, Expr y, FunctionRef<std::string()> shapes) {
  Builder& b = c.b;
  const Expr one = b.integer(1);
  if (x == y || y == one) return x;
  if (x == one) return y;
  Expr fits = b.pool.equal(x, y);
  for (const Expr each : {x, y}) fits = is_never_one(b, each) ? fits : b.pool.either(fits, b.pool.equal(each, one));
  if (ir::as_integer(fits) == 0) {
    b.fail(Problem::ShapeMismatch, b.span, "operands could not be broadcast together with shapes" + shapes(),
           "from the last axis back, their extents must be equal or 1");
  }
  b.check(fits, "ValueError",
          Message("operands could not be broadcast together, with extents ").add(x).add(" and ").add(y));
  if (ir::as_integer(y) || is_never_one(b, x) || is_never_one(b, y))
    return is_never_one(b, x) && !ir::as_integer(y) ? x : y;
  const Expr extent = b.let(b.pool.select(b.pool.equal(x, one), y, x));
  for (const Expr each : {x, y}) {
    const auto width = b.slice_widths.find(each);
    if (width != b.slice_widths.end() && width->second > 1) b.slice_widths[extent] = width->second;
  }
  return extent;
}

Number mapped_element(Checker& c, const Value& lazy, const Extents& position, const Number* old) {
  Builder& b = c.b;
  const Lazy& how = lazy.as<Lazy>();
  Arguments arguments;
  for (size_t i = 1; i < lazy.items.size(); ++i)
    arguments.positional.push_back({element_in(c, lazy.items[i], position, old), b.span});
  if (how.function == "power" && is_integer(scalar_of(lazy))) {
    b.check(compare(b, syntax::CompareOp::GtE, arguments.positional[1].value.as<Number>(), make_int(b.integer(0))),
            "ValueError", "integers to negative integer powers are not allowed");
  }
  // The integers of arrays wrap, and give 0 for a divisor of 0.
  const Override unchecked(b.checked, false);
  const Override as_numpy(b.numba, false);
  const Value result = call_builtin(c, "numpy." + how.function, std::move(arguments));
  return wrapped_to(b, (result.is<Tuple>() ? result.items[how.result] : result).as<Number>(), scalar_of(lazy));
}

Number lazy_element(Checker& c, const Value& lazy, const Extents& position, const Number* old) {
  Builder& b = c.b;
  switch (lazy.as<Lazy>().kind) {
    case Lazy::Kind::Mapped: return mapped_element(c, lazy, position, old);
    case Lazy::Kind::Converted: return fitted_to(b, element_in(c, lazy.items[1], position, old), scalar_of(lazy));
    case Lazy::Kind::Reduced: return reduced_element(c, lazy, position);
    case Lazy::Kind::Old: return old != nullptr ? *old : element_in(c, lazy.items[1], position);
    case Lazy::Kind::Taken: {
      const Array row = view_at(b, lazy.items[2].as<Array>(), position);
      const Expr at = position_in(b, element_in(c, lazy.items[1], position), row.axes[0].extent, "axis 0 of an array");
      return read_element(b, view_at(b, row, {at}));
    }
    case Lazy::Kind::Counted: break;
  }
  const Array& counter = outline_in(lazy);
  Expr value = counter.offset;
  for (size_t axis = 0; axis < position.size(); ++axis)
    value = b.pool.add(value, b.pool.mul(position[axis], counter.axes[axis].stride));
  return wrapped_to(b, make_int(value), Scalar::Int64);
}

/// Unless all of an array is small, only so many of its elements are written out in the body of its loops.
constexpr int64_t kMostWrittenOut = 16;

Running run_from(Checker& c, const Extents& extents, Extents& position, Running values,
                 FunctionRef<Running(const Extents&, Running)> step) {
  Builder& b = c.b;
  const size_t axis = position.size();
  if (axis == extents.size()) return step(position, std::move(values));
  const auto inner = [&](Expr at, Running so_far) {
    position.push_back(at);
    Running next = run_from(c, extents, position, std::move(so_far), step);
    position.pop_back();
    return next;
  };
  int64_t copies = 1;
  for (size_t later = axis; later < extents.size() && copies <= kMostWrittenOut; ++later)
    copies *= std::min(ir::as_integer(extents[later]).value_or(1), kMostWrittenOut + 1);
  if (const auto known = ir::as_integer(extents[axis]); known && (copies <= kMostWrittenOut || small_shape(extents))) {
    for (int64_t k = 0; k < *known; ++k) values = inner(b.integer(k), std::move(values));
    return values;
  }
  const auto for_parts = [](Running& numbers, FunctionRef<void(Expr&)> visit) {
    for (Number& each : numbers) {
      visit(each.real);
      if (each.is_complex()) visit(each.imag);
    }
  };
  const Expr counter = b.pool.value(ir::kInt64, "k");
  ir::Stmt loop = ir::for_loop(b.span, b.pool.label(), counter, b.integer(0), extents[axis], b.integer(1), {});
  for_parts(values, [&](Expr& leaf) {
    loop.operands.push_back(leaf);
    leaf = loop.params.emplace_back(b.pool.value(leaf->type, "running"));
  });
  {
    const Override inside(b.block, loop.blocks.data());
    Running next = inner(counter, values);
    for_parts(next, [&](Expr& leaf) { loop.blocks[0].yields.push_back(b.let(leaf, "running")); });
  }
  for_parts(values, [&](Expr& leaf) { leaf = loop.results.emplace_back(b.pool.value(leaf->type, "running")); });
  b.emit(std::move(loop));
  return values;
}

}  // namespace

bool is_ndarray(const Value& value) {
  if (value.is<Maybe>()) return is_ndarray(value.items[0]);
  if (is_field(value)) return !any_part(value, [](const Value& part) { return part.is<Struct>(); });
  const auto* array = value.get_if<Array>();
  return value.is<Lazy>() || (array != nullptr && array->rank() > 0 && array->element.record == nullptr);
}

bool is_array_like(const Value& value) {
  return is_ndarray(value) || if_present(value).is<Tuple>() || if_present(value).is<Range>();
}

Value as_formula(Checker& c, const Operand& maybe) {
  Operand given = present(c, maybe);
  if (given.value.is<Tuple>() || given.value.is<Range>()) return small_array(c, elements_of(c, given));
  if (given.value.is<Ragged>()) {
    c.b.fail(Problem::RaggedArray, given.span, "this needs an array with rows of one length, but " + what_is(given),
             "take one row at a time");
  }
  if (!is_ndarray(given.value)) return number(c, given, "an element or an operand of an array");
  ++c.b.array_operations;
  if (given.value.is<Array>()) given.value.as<Array>().storage.list_depth = 0;
  return std::move(given.value);
}

Elements elements_of(Checker& c, const Operand& given, std::optional<Scalar> type) {
  Elements elements = nested_elements(c, present(c, given));
  elements.type = type.value_or(elements.type);
  for (Number& item : elements.items) item = fitted_to(c.b, item, elements.type);
  return elements;
}

Value small_array(Checker& c, const Elements& elements) {
  require_few_elements(c, elements.items.size());
  return elements.shape.empty() ? Value(elements.items[0]) : Value(new_small_array(c.b, elements));
}

Value as_field(Checker& c, const Value& view, const Value& field) {
  if (!view.is<Array>()) return view;
  if (!small_shape(extents_of(view)))
    unsupported(c, c.b.span, "this slice of an array field", "take its `.copy()` first");
  Value result = snapshot(c.b, view.as<Array>());
  for_identities(result, [&](Identity& identity) { identity = *own_identity(field); });
  return result;
}

Extents extents_of(const Value& formula) { return formula.is<Number>() ? Extents() : extents_of(outline_in(formula)); }

int rank_of(const Value& formula) { return formula.is<Number>() ? 0 : outline_in(formula).rank(); }

Value make_lazy(Builder& b, Lazy kind, Scalar type, const Extents& extents, std::vector<Value> operands) {
  Array outline{{type}, b.pool.zero(ir::pointer_to(part_of(type))), b.integer(0)};
  for (const Expr extent : extents) outline.axes.push_back({extent, b.integer(0)});
  kind.tag = b.pool.zero(kTag);
  operands.insert(operands.begin(), std::move(outline));
  return {std::move(kind), std::move(operands)};
}

Value converted(Builder& b, Value formula, Scalar type) {
  if (formula.is<Number>()) return fitted_to(b, formula.as<Number>(), type);
  if (scalar_of(formula) == type) return formula;
  const Extents extents = extents_of(formula);
  return make_lazy(b, {Lazy::Kind::Converted}, type, extents, {std::move(formula)});
}

void for_views(Value& formula, FunctionRef<void(Array&)> change) {
  if (formula.is<Array>()) change(formula.as<Array>());
  for (Value& item : formula.items) for_views(item, change);
}

Value with_axes(Value formula, const std::vector<int>& order) {
  for_views(formula, [&](Array& view) {
    const std::vector<Array::Axis> axes = view.axes;
    for (size_t axis = 0; axis < order.size(); ++axis) view.axes[axis] = axes[order[axis]];
    view.storage.list_depth = 0;
  });
  return formula;
}

Value with_new_axis(Builder& b, Value formula, int axis) {
  if (rank_of(formula) >= limits::kRank) b.fail(Problem::TooManyDimensions, b.span, "this has too many dimensions");
  for_views(formula, [&](Array& view) { view.axes.insert(view.axes.begin() + axis, {b.integer(1), b.integer(0)}); });
  return formula;
}

Value detached(Checker& c, const Value& formula) {
  const std::optional<Shape> shape =
      formula.is<Number>() || reads_old(formula) ? std::nullopt : small_shape(extents_of(formula));
  if (!shape || shape->empty()) return formula;
  const Array copy = new_small_array(c.b, compute_elements(c, formula, *shape));
  name_small_arrays(c.b, copy, {});
  return copy;
}

Extents broadcast_together(Checker& c, std::vector<Value>& formulas) {
  Builder& b = c.b;
  Extents all;
  for (const Value& each : formulas) std::ranges::copy(extents_of(each), std::back_inserter(all));
  want_extents(b, all);
  Extents result;
  const auto shapes = [&] {
    std::string text;
    for (const Value& each : formulas) text += " " + shape_text(extents_of(each));
    return text;
  };
  for (Value& each : formulas) {
    if (b.choices.slices_are_small) each = with_full_widths(b, std::move(each));
    const Extents own = extents_of(each);
    if (own.size() > result.size()) result.insert(result.begin(), own.size() - result.size(), b.integer(1));
    for (size_t axis = 0, at = result.size() - own.size(); axis < own.size(); ++axis, ++at)
      result[at] = broadcast_extent(c, result[at], own[axis], shapes);
  }
  // What is computed later must not see later changes.
  const bool is_deferred = !small_shape(result) || std::ranges::any_of(formulas, reads_old);
  for (Value& each : formulas)
    each = broadcast_to(b, is_deferred && !is_temporary(b, each) ? detached(c, each) : std::move(each), result);
  return result;
}

Value broadcast_to(Builder& b, Value formula, const Extents& extents) {
  if (formula.is<Number>()) return formula;
  while (rank_of(formula) < std::ssize(extents)) formula = with_new_axis(b, std::move(formula), 0);
  const Extents own = extents_of(formula);
  for_views(formula, [&](Array& view) {
    for (size_t axis = 0; axis < own.size(); ++axis) {
      Array::Axis& each = view.axes[axis];
      if (own[axis] != extents[axis] && !is_never_one(b, own[axis]))
        each.stride = b.shallow(b.pool.select(b.pool.equal(own[axis], b.integer(1)), b.integer(0), each.stride));
      each.extent = extents[axis];
    }
  });
  return formula;
}

void require_equal(Checker& c, Expr x, Expr y, std::string_view what) {
  const Expr equal = c.b.pool.equal(x, y);
  if (ir::as_integer(equal) == 0) {
    c.b.fail(Problem::ShapeMismatch, c.b.span,
             fmt::format("{}: {} and {}", what, *ir::as_integer(x), *ir::as_integer(y)), "make these extents equal");
  }
  c.b.check(equal, "ValueError", Message(what).add(": ").add(x).add(" and ").add(y));
}

bool reads_old(const Value& formula) {
  return any_part(formula,
                  [](const Value& part) { return part.is<Lazy>() && part.as<Lazy>().kind == Lazy::Kind::Old; });
}

Number element_in(Checker& c, const Value& formula, const Extents& position, const Number* old) {
  c.step();
  if (formula.is<Number>()) return formula.as<Number>();
  if (formula.is<Array>()) return read_element(c.b, view_at(c.b, formula.as<Array>(), position));
  Value element = lazy_element(c, formula, position, old);
  c.b.shallow(element);
  return element.as<Number>();
}

void note_computed(Builder& b, const Value& formula) {
  std::vector<Expr> tags;
  any_part(formula, [&](const Value& part) {
    if (part.is<Lazy>() && part.as<Lazy>().tag != b.pool.zero(kTag)) tags.push_back(part.as<Lazy>().tag);
    return false;
  });
  if (!tags.empty()) mark_array(b, ArrayMark::Computed, std::move(tags));
}

Value finish(Checker& c, Value formula) {
  Builder& b = c.b;
  if (formula.is<Number>() || reads_old(formula)) return formula;
  want_extents(b, extents_of(formula));
  if (b.choices.slices_are_small) formula = with_full_widths(b, std::move(formula));
  const Extents extents = extents_of(formula);
  if (const std::optional<Shape> shape = small_shape(extents))
    return in_c_order_if(b, gives_c_order(b, formula), small_array(c, compute_elements(c, formula, *shape)));
  if (!formula.is<Lazy>()) formula = make_lazy(b, {Lazy::Kind::Converted}, scalar_of(formula), extents, {formula});
  const auto has_width = [&](Expr extent) { return b.slice_widths.contains(extent); };
  b.has_deferred_slice =
      b.has_deferred_slice || (!b.choices.slices_are_small && std::ranges::any_of(extents, has_width));
  std::vector<Expr> sources;
  for_leaves(formula, [&](Expr& leaf) {
    if (leaf->type.is_pointer() && std::ranges::find(sources, leaf) == sources.end()) sources.push_back(leaf);
    if (leaf->type == kTag) leaf = b.pool.zero(kTag);
  });
  formula.as<Lazy>().tag = mark_array(b, ArrayMark::Deferred, std::move(sources));
  return formula;
}

Value finish_view(Checker& c, Value formula, const Value& whole) {
  if (!whole.is<Lazy>()) return formula;
  want_extents(c.b, extents_of(formula));
  if (!small_shape(extents_of(formula))) return formula;
  Value copy = finish(c, std::move(formula));
  if (!copy.is<Array>()) return copy;
  // A change to either would not reach the other.
  copy.as<Array>().constant = true;
  name_small_arrays(c.b, copy, {});
  mark_array(c.b, ArrayMark::Viewed, {copy.as<Array>().pointer, whole.as<Lazy>().tag});
  return copy;
}

void refuse_long_array(Checker& c, const Operand& given, std::string_view need) {
  c.b.fail(
      Problem::NeedsTemporary, given.span.file != nullptr ? given.span : c.b.span,
      fmt::format("{}, but {} would need a temporary of a size that is large or not known", need, quoted(given.span)),
      fmt::format("a small array has at most {} elements, and comes from extents of at most {} or slices of constant "
                  "width; work on anything longer in an array that is passed as an argument",
                  limits::kSmallArrayElements, limits::kSmallExtent));
}

Running run_over(Checker& c, const Extents& extents, Running start,
                 FunctionRef<Running(const Extents&, Running)> step) {
  Extents position;
  return run_from(c, extents, position, std::move(start), step);
}

}  // namespace cudapy::check
