#include "compiler/check/numpy/small_arrays.h"

#include <algorithm>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/check/numpy/layouts.h"

namespace cudapy::check {
namespace {

using ir::Expr;

bool may_be_copied(const Builder& b, const Value& value) {
  return value.is<Gathered>() || (is_small(b, value) && !b.small_arrays.at(value.as<Array>().pointer).is_pinned);
}

std::optional<Shape> shape_to_copy(Builder& b, const Value& value) {
  if (value.is<Gathered>()) return value.as<Gathered>().shape;
  want_extents(b, extents_of(value.as<Array>()));
  Extents extents = extents_of(value.as<Array>());
  for (Expr& extent : extents) {
    if (const auto width = b.slice_widths.find(extent); width != b.slice_widths.end())
      extent = b.integer(width->second);
  }
  return small_shape(extents);
}

// Views of different shapes can still meet by their addresses.
void pin_both(Builder& b, const Value& x, const Value& y) {
  Choices choices = b.choices;
  for (const Value* side : {&x, &y}) {
    if (is_small(b, *side)) choices.pinned.insert(b.small_arrays.at(side->as<Array>().pointer).site);
  }
  if (choices.pinned != b.choices.pinned) throw Retry{std::move(choices)};
}

Array allocate_small_array(Builder& b, const Elements& elements, bool is_pinned) {
  const Scalar unit = part_of(elements.type);
  const int64_t units = std::max<int64_t>(count_of(elements.shape) * (is_complex(elements.type) ? 2 : 1), 1);
  const Expr pointer = is_pinned ? new_local_array(b, unit, units) : b.allocate(unit, units, "local");
  b.small_arrays[pointer] = {.site = identity_of(b.span), .is_pinned = is_pinned, .units = units};
  ++b.array_operations;
  return contiguous_view(b, {elements.type}, pointer, as_extents(b, elements.shape));
}

void fill_small_array(Builder& b, const Array& array, const Elements& elements) {
  const Override unchecked(b.checked, false);
  size_t next = 0;
  for_positions(b, elements.shape,
                [&](const Extents& position) { store_number(b, view_at(b, array, position), elements.items[next++]); });
}

void rebuild_within(Builder& b, Value& value, std::vector<Expr>& pairs) {
  const auto* gathered = value.get_if<Gathered>();
  if (gathered == nullptr) {
    for (Value& item : value.items) rebuild_within(b, item, pairs);
    return;
  }
  Elements elements{gathered->type, gathered->shape};
  for (const Value& item : value.items) elements.items.push_back(item.as<Number>());
  const Expr in_order = elements.items.back().real;
  elements.items.pop_back();
  Array array = allocate_small_array(b, elements, false);
  b.small_arrays.at(array.pointer).site = nullptr;
  fill_small_array(b, array, elements);
  pairs.insert(pairs.end(), {array.pointer, gathered->tag});
  if (ir::as_integer(in_order) != 1) array.has_numpys_strides = in_order;
  value = std::move(array);
}

}  // namespace

void for_positions(Builder& b, const Shape& shape, FunctionRef<void(const Extents&)> visit) {
  Extents position(shape.size());
  for (int64_t flat = 0, count = count_of(shape); flat < count; ++flat) {
    int64_t rest = flat;
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) position[axis] = b.integer(rest % shape[axis]);
    visit(position);
  }
}

Extents as_extents(Builder& b, const Shape& shape) {
  Extents extents;
  for (const int64_t extent : shape) extents.push_back(b.integer(extent));
  return extents;
}

Array view_at(Builder& b, Array array, const Extents& position) {
  array.storage.list_depth = 0;
  for (const Expr each : position) array = element_at(b, std::move(array), 0, each);
  return array;
}

Number read_element(Builder& b, const Array& place) {
  const Number number = read(b, place).as<Number>();
  return place.storage.is_list ? wrapped_to(b, number, place.element.scalar) : number;
}

bool is_small(const Builder& b, const Value& value) {
  return value.is<Array>() && b.small_arrays.contains(value.as<Array>().pointer);
}

bool is_temporary(const Builder& b, const Value& value) {
  return is_small(b, value) && !b.small_arrays.at(value.as<Array>().pointer).is_held;
}

Array new_small_array(Builder& b, const Elements& elements) {
  Array array = allocate_small_array(b, elements, b.choices.pinned.contains(identity_of(b.span)));
  mark_array(b, ArrayMark::Made, {array.pointer});
  fill_small_array(b, array, elements);
  return array;
}

void name_small_arrays(Builder& b, const Value& value, std::string_view name) {
  if (b.small_arrays.empty()) return;
  for (const Value& item : value.items) name_small_arrays(b, item, name);
  if (!is_small(b, value)) return;
  SmallArray& array = b.small_arrays.at(value.as<Array>().pointer);
  array.is_held = true;
  if (array.name.empty()) array.name = name;
}

bool meet_by_copy(const Builder& b, const Value& x, const Value& y) {
  if (x.is<Array>() && y.is<Array>() && x.as<Array>().pointer == y.as<Array>().pointer) return false;
  const auto has_numbers = [](const Value& value) {
    const auto* array = value.get_if<Array>();
    return value.is<Number>() || value.is<Gathered>() ||
           (array != nullptr && array->rank() > 0 && array->element.record == nullptr);
  };
  return (may_be_copied(b, x) || may_be_copied(b, y)) && has_numbers(x) && has_numbers(y);
}

std::optional<Value> gathered_shape(Builder& b, const Value& x, const Value& y, FunctionRef<Expr(ir::Type)> hole) {
  if (x.is<Number>()) return gathered_shape(b, y, x, hole);
  const std::optional<Shape> shape = shape_to_copy(b, x);
  if (!shape || (!y.is<Number>() && shape != shape_to_copy(b, y))) return pin_both(b, x, y), std::nullopt;
  const Scalar type = common_scalar(std::array{x, y});
  // A wider integer would not wrap where NumPy's does.
  if (!y.is<Number>() && scalar_of(x) != scalar_of(y) && !is_inexact(type)) return std::nullopt;
  const Expr leaf = hole(type_of(grade_of(type)));
  const Number item{grade_of(type), type, leaf, is_complex(type) ? leaf : nullptr, type == Scalar::Int64};
  Value gathered(Gathered{type, *shape, hole(kTag)}, std::vector<Value>(count_of(*shape), item));
  const bool is_sure = is_surely_in_c_order(x) && is_surely_in_c_order(y);
  gathered.items.emplace_back(make_bool(is_sure ? b.pool.boolean(true) : hole(ir::kBool)));
  return gathered;
}

void gather_leaves(Builder& b, const Value& value, const Gathered& shape, std::vector<Expr>& leaves) {
  if (const auto* start = value.get_if<Number>()) {
    b.check(b.pool.logical_not(truth(b, *start)), "TypeError",
            Message("a variable that also holds small arrays can hold no number but 0, and this is ")
                .add(*start)
                .add("; make it an array too, as with `np.full`"));
    leaves.push_back(b.pool.zero(kTag));
  } else {
    for (const Expr extent : extents_of(value.as<Array>())) full_width(b, extent);
    leaves.push_back(mark_array(b, ArrayMark::Copied, {value.as<Array>().pointer}));
  }
  for_positions(b, shape.shape, [&](const Extents& position) {
    const Number given =
        value.is<Number>() ? make_int(b.integer(0)) : read_element(b, view_at(b, value.as<Array>(), position));
    const Number item = wrapped_to(b, given, shape.type);
    leaves.push_back(item.real);
    if (item.is_complex()) leaves.push_back(item.imag);
  });
}

void rebuild_small_arrays(Builder& b, std::span<Value* const> values) {
  if (b.small_arrays.empty()) return;
  const auto holds_gathered = [](const Value* value) {
    return any_part(*value, [](const Value& part) { return part.is<Gathered>(); });
  };
  if (std::ranges::none_of(values, holds_gathered)) return;
  std::vector<Expr> pairs;
  mark_array(b, ArrayMark::Rebuilding, {b.pool.zero(kTag)});
  for (Value* value : values) rebuild_within(b, *value, pairs);
  mark_array(b, ArrayMark::Rebuilt, std::move(pairs));
}

}  // namespace cudapy::check
