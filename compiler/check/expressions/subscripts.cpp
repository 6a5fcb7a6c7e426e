// What square brackets select from arrays, tuples and records.

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/check/records/records.h"
#include "compiler/check/staging/staging.h"
#include "compiler/check/statements/statements.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

using ir::Expr;

Value array_type(Checker& c, const Operand& element, int64_t rank) {
  const std::optional<DataType> type = as_type(element.value);
  if (!type || type->kind != DataType::Kind::Value || rank < 0 || rank > limits::kRank) {
    c.b.fail(Problem::NotAType, element.span, "this is not the type of an array",
             "write `cp.Array[cp.float32]` or `cp.Array[cp.float32, 2]`");
  }
  return Type{{DataType::Kind::Array, type->element, static_cast<int>(rank)}};
}

std::vector<Operand> split_index(const Operand& index) {
  if (!index.value.is<Tuple>() || index.value.as<Tuple>().form != Tuple::Form::Tuple) return {index};
  const auto* written = index.node != nullptr ? index.node->get_if<syntax::Tuple>() : nullptr;
  std::vector<Operand> parts;
  for (const Value& item : index.value.items) {
    const bool as_written = written != nullptr && written->items.size() == index.value.items.size();
    const syntax::Expr* node = as_written ? written->items[parts.size()] : nullptr;
    parts.push_back({item, as_written ? node->span : index.span, node});
  }
  return parts;
}

Expr axis_position(Checker& c, const Operand& base, const Operand& index, int axis, Expr extent) {
  if (is_array(index.value) || index.value.is<Tuple>()) {
    unsupported(c, index.span, fmt::format("indexing with {}", describe(index.value)),
                "index one element at a time, as in `a[where[idx]]` or `a[i, j]`");
  }
  const Number position = integer(c, index, "an index");
  if (!c.b.checked) return position_in(c.b, position, extent, {});
  return position_in(c.b, position, extent, fmt::format("axis {} of {}", axis, quoted(base.span, "an array")));
}

void refuse_bool_index(Checker& c, const Operand& index) {
  const auto* number = if_present(index.value).get_if<Number>();
  if (number == nullptr || number->grade != Grade::Bool || c.b.numba) return;
  c.b.fail(Problem::WrongOperand, index.span, "NumPy takes a bool in an index as a mask of the whole array",
           "for element 0 or 1, put `int(...)` around it; for a condition, write an `if`");
}

Array index_array(Checker& c, const Operand& base, Array array, const std::vector<Operand>& indices) {
  const auto takes_axis = [](const Operand& index) { return !index.value.is<Ellipsis>() && !index.value.is<None>(); };
  const auto taken = static_cast<int>(std::count_if(indices.begin(), indices.end(), takes_axis));
  if (taken > array.rank()) {
    c.b.fail(Problem::TooManyIndices, indices.back().span,
             fmt::format("{} has {}, but {} indices were given", quoted(base.span, "this array"),
                         counted(array.rank(), "dimension"), taken),
             array.rank() == 1 ? "pass a 2-dimensional array, or compute the position: `a[row * width + column]`"
                               : "give one index for each dimension");
  }
  int skipped = array.rank() - taken;
  int axis = 0;
  int original = 0;
  for (const Operand& index : indices) {
    if (index.value.is<Ellipsis>()) {
      axis += skipped;
      original += std::exchange(skipped, 0);
    } else if (index.value.is<None>()) {
      if (index.value.as<None>().implicit) integer(c, index, "an index");
      if (array.rank() >= limits::kRank)
        c.b.fail(Problem::TooManyDimensions, index.span, "this view has too many dimensions");
      array.axes.insert(array.axes.begin() + axis++, {c.b.integer(1), c.b.integer(0)});
    } else if (index.value.is<Slice>()) {
      Array::Axis& sliced = array.axes[axis++];
      const Selection part = select_slice(c.b, index.value, sliced.extent);
      array.offset = c.b.shallow(c.b.pool.along_axis(array.offset, part.start, sliced.stride));
      sliced = {part.count, c.b.pool.mul(sliced.stride, part.step)};
      ++original;
    } else {
      if (array.storage.list_depth == 0) refuse_bool_index(c, index);
      const Expr position = axis_position(c, base, index, original++, array.axes[axis].extent);
      array = element_at(c.b, std::move(array), axis, position);
    }
  }
  return array;
}

Value index_ragged(Checker& c, const Operand& base, Ragged rows, std::vector<Operand> indices) {
  if (indices.empty()) return rows;
  if (indices[0].value.is<Slice>()) {
    if (indices.size() > 1)
      unsupported(c, c.b.span, "slicing across the rows of an array of arrays", "index the row first");
    const Selection part = select_slice(c.b, indices[0].value, rows.count);
    rows.first = c.b.pool.add(rows.first, c.b.pool.mul(part.start, rows.step));
    rows.step = c.b.pool.mul(rows.step, part.step);
    rows.count = part.count;
    return rows;
  }
  const Value row = row_at(c.b, rows, axis_position(c, base, indices[0], 0, rows.count));
  indices.erase(indices.begin());
  if (row.is<Ragged>()) return index_ragged(c, {}, row.as<Ragged>(), std::move(indices));
  return index_array(c, {}, row.as<Array>(), indices);
}

bool are_all_integers(const Operand& index) {
  return std::ranges::all_of(split_index(index), [](const Operand& part) {
    return if_present(part.value).is<Number>() || is_scalar_array(part.value);
  });
}

Value slice_tuple(Checker& c, const Value& tuple, const Operand& slice) {
  for (const Value& bound : slice.value.items) {
    if (!bound.is<None>()) constant(c, {bound, slice.span}, "a slice of a tuple");
  }
  const Selection part = select_slice(c.b, slice.value, length_of(c, tuple));
  Value result = Tuple{.form = tuple.as<Tuple>().form, .is_mixed = tuple.as<Tuple>().is_mixed};
  const int64_t step = ir::as_integer(part.step).value();
  for (int64_t i = 0; step != 0 && i < ir::as_integer(part.count).value(); ++i) {
    result.items.push_back(tuple.items[ir::as_integer(part.start).value() + i * step]);
  }
  return result;
}

// One of `choices`: from a table if there are many and all are constants.
Expr pick(Checker& c, const std::vector<Expr>& choices, Expr position, std::string_view name) {
  constexpr size_t kMostSelects = 8;
  const ir::Type type = choices[0]->type;
  const auto is_constant = [](Expr e) { return e->op == ir::Op::Constant; };
  if (choices.size() > kMostSelects && type.is_number() && std::all_of(choices.begin(), choices.end(), is_constant)) {
    std::string bytes;
    for (const Expr choice : choices) {
      const uint64_t bits =
          type == ir::kFloat32 ? std::bit_cast<uint32_t>(static_cast<float>(*ir::as_real(choice))) : choice->payload;
      for (int shift = 0; shift < type.bits(); shift += 8) bytes += static_cast<char>(bits >> shift);
    }
    return c.b.load(c.b.constant_table(type.scalar, std::move(bytes), name), position);
  }
  Expr chosen = choices.back();
  for (size_t i = choices.size() - 1; i-- > 0;) {
    chosen = c.b.shallow(
        c.b.pool.select(c.b.pool.equal(position, c.b.integer(static_cast<int64_t>(i))), choices[i], chosen));
  }
  return chosen;
}

// The join of the items, unless they have none.
std::optional<Value> common_shape(Checker& c, const std::vector<Value>& items) {
  std::optional<Value> shape = items[0];
  for (size_t i = 1; shape && i < items.size(); ++i) shape = c.flow.shapes.join(*shape, items[i]);
  for (size_t i = 0; shape && i < items.size(); ++i) c.flow.identities.add(*shape, items[i]);
  return shape;
}

}  // namespace

Value index_of_flat(Checker& c, const Value& flat, Expr position) {
  const std::vector<Array::Axis>& axes = flat.items[0].as<Array>().axes;
  std::vector<Value> indices(axes.size());
  for (size_t axis = axes.size(); axis-- > 0;) {
    // The extent is 0 only where there is no position, but a constant 0 cannot divide.
    const Expr extent = c.b.pool.make(ir::Op::Max, {axes[axis].extent, c.b.integer(1)});
    indices[axis] = make_int(axis == 0 ? position : c.b.let(c.b.pool.make(ir::Op::FloorMod, {position, extent})));
    if (axis != 0) position = c.b.let(c.b.pool.make(ir::Op::FloorDiv, {position, extent}));
  }
  return make_tuple(c, std::move(indices));
}

void unflatten(Checker& c, Operand& base, Operand& index) {
  if (!base.value.is<Flat>()) return;
  const Expr position = position_in(c.b, integer(c, index, "an index of `flat`"), length_of(c, base.value),
                                    quoted(base.span, "an array"));
  index = {index_of_flat(c, base.value, position), index.span};
  base = {Value(base.value.items[0]), base.span};
}

Value select_view(Checker& c, const Operand& base, const Operand& index) {
  refuse_mixed(c, index);
  if (const auto* rows = base.value.get_if<Ragged>()) return index_ragged(c, base, *rows, split_index(index));
  const auto& array = base.value.as<Array>();
  const std::optional<std::string> name = literal_text(index.value);
  if (array.element.record == nullptr || (!name && array.rank() > 0) || index.value.is<Tuple>()) {
    return index_array(c, base, array, split_index(index));
  }
  return field_view(c.b, array, array.element.record->fields[selected_field(c, array.element, index)]);
}

size_t selected_field(Checker& c, const Element& element, const Operand& index) {
  if (const std::optional<std::string> name = literal_text(index.value))
    return field_number(c, element, *name, index.span);
  if (find_method(c, Struct{element}, "__setitem__"))
    unsupported(c, index.span, "indexing through `__setitem__`", "name the field, or call an ordinary method");
  constant(c, index, "the number of a field");
  return ir::as_integer(tuple_position(c, {Tuple{}, std::vector<Value>(element.record->fields.size())}, index)).value();
}

Expr tuple_position(Checker& c, const Value& tuple, const Operand& index) {
  if (is_field(tuple)) refuse_bool_index(c, index);
  const Number position = integer(c, index, "an index");
  const auto size = static_cast<int64_t>(tuple.items.size());
  const std::optional<int64_t> known = ir::as_integer(position.real);
  if (size == 0 || (known && (*known >= size || *known < (position.grade == Grade::Int ? -size : 0)))) {
    c.b.fail(Problem::IndexOutOfRange, index.span,
             fmt::format("the index {} is out of range for {}", quoted(index.span, "here"), describe(tuple)),
             size == 0 ? "" : fmt::format("indices count from 0, so the last is {}", size - 1));
  }
  return position_in(c.b, position, c.b.integer(size), "a tuple");
}

Value tuple_item(Checker& c, const Operand& tuple, Expr position) {
  const std::vector<Value>& items = tuple.value.items;
  if (const std::optional<int64_t> known = ir::as_integer(position)) return items[*known];
  const std::optional<Value> shape = common_shape(c, items);
  if (!shape) {
    c.b.fail(Problem::ItemsDiffer, c.b.span,
             fmt::format("the items of {} are not all alike, so its index must be a constant",
                         quoted(tuple.span, "this tuple")),
             "index it with a literal, unpack it, or loop over it with `for item in ...`");
  }
  std::vector<std::vector<Expr>> rows(items.size());
  for (size_t i = 0; i < items.size(); ++i) c.flow.shapes.collect(items[i], *shape, rows[i]);
  size_t column = 0;
  Value item = c.flow.shapes.fill(*shape, [&](ir::Type /*type*/) {
    std::vector<Expr> choices;
    for (const std::vector<Expr>& row : rows) choices.push_back(row[column]);
    ++column;
    return pick(c, choices, position,
                tuple.node != nullptr && tuple.node->is<syntax::Name>() ? tuple.span.text() : "table");
  });
  rebuild_small_arrays(c.b, std::array{&item});
  return item;
}

Value subscript(Checker& c, const Operand& given, const Operand& index) {
  const Value& value = given.value;
  if (value.is<Maybe>()) return subscript(c, present(c, given), index);
  if (value.is<Flat>()) {
    Operand array = given;
    Operand indices = index;
    unflatten(c, array, indices);
    return subscript(c, array, indices);
  }
  if (const std::optional<std::string> name = literal_text(index.value); name && members_of_enum(c, value))
    return attribute(c, given, *name, index.span);
  if (!literal_text(index.value)) {
    if (std::optional<Value> item = try_method(c, given, "__getitem__", {index})) return std::move(*item);
  }
  refuse_mixed(c, index);
  if (picks_elements(value, index.value)) return pick_elements(c, given, index);
  if (value.is<Lazy>()) return subscript_lazy(c, given, index);
  if (is_field(value) && is_ndarray(value) && !are_all_integers(index))
    return as_field(c, subscript(c, {as_formula(c, given), given.span}, index), value);
  if (value.is<Array>() || value.is<Ragged>()) {
    const Value view = list_selection(c, value, index.value, select_view(c, given, index));
    return view.is<Array>() ? read(c.b, view.as<Array>()) : view;
  }
  if (value.is<Struct>()) return value.items[selected_field(c, value.as<Struct>().element, index)];
  if (value.is<Tuple>() && value.as<Tuple>().form == Tuple::Form::Field && index.value.is<Tuple>()) {
    Operand part = given;
    for (const Operand& each : split_index(index)) part = {subscript(c, part, each), given.span};
    return part.value;
  }
  if (value.is<Tuple>()) {
    const auto* access = given.node != nullptr ? given.node->get_if<syntax::Attribute>() : nullptr;
    if (access != nullptr && access->name.text == "shape" &&
        constant_integer(index.value) >= static_cast<int64_t>(value.items.size())) {
      c.b.fail(Problem::IndexOutOfRange, index.span,
               fmt::format("{} has {}, so it has no axis {}", quoted(access->value->span, "this array"),
                           counted(value.items.size(), "dimension"), *constant_integer(index.value)),
               "axes count from 0; for more of them, pass an array of more dimensions: a signature writes one as "
               "`float[:, :]`");
    }
    return index.value.is<Slice>() ? slice_tuple(c, value, index)
                                   : tuple_item(c, given, tuple_position(c, value, index));
  }
  if (value.is<Range>())
    return item_at(c, given, position_in(c.b, integer(c, index, "an index"), length_of(c, value), "a range"));
  const std::vector<Operand> parts = split_index(index);
  if (value == Value(Builtin{"cudapy.Array"}) && !parts.empty()) {
    return array_type(c, parts[0],
                      parts.size() == 1  ? 1
                      : parts.size() > 2 ? -1
                                         : constant(c, parts[1], "the number of dimensions"));
  }
  if (value.is<Type>() &&
      std::all_of(parts.begin(), parts.end(), [](const Operand& part) { return part.value.is<Slice>(); })) {
    return array_type(c, given, static_cast<int64_t>(parts.size()));
  }
  if (value.is<Function>()) {
    unsupported(c, c.b.span, "a launch", "to call a function, use parentheses; launch kernels from Python");
  }
  refuse_subscript(c, given);
}

void refuse_subscript(Checker& c, const Operand& base) {
  const Value& value = base.value;
  const char* fix = "only arrays, tuples and records can be indexed";
  if (value.is<Number>() && base.node != nullptr && base.node->is<syntax::Subscript>()) {
    fix = "there is one index more than the array has dimensions";
  } else if (value.is<Number>()) {
    fix = "use it without an index, or pass an array: a signature writes one as `float*`";
  } else if (value.is<Object>()) {
    fix = "make it a tuple or a NumPy array";
  } else if (value.is<Builtin>() || value.is<Closure>()) {
    fix = "to call a function, use parentheses";
  }
  c.b.fail(Problem::NotIndexable, base.span, what_is(base) + ", which cannot be indexed", fix);
}

}  // namespace cudapy::check
