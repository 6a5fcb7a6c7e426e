// The attributes of arrays and dtypes.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/builtins/table.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/check/staging/staging.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Op;

Array array_of(Call& call) { return check::array_of(call, call.args[0]); }

Value per_axis(Call& call, const Array& array, Expr Array::Axis::*part, int64_t scale) {
  std::vector<Value> items;
  for (const Array::Axis& axis : array.axes)
    items.emplace_back(make_int(call.b.pool.mul(axis.*part, call.b.integer(scale))));
  return make_tuple(call.c, std::move(items));
}

Value lower_part(Call& call) {
  if (call.args[0].value.is<Lazy>()) return apply_ufunc(call.c, call.row.detail, {call.args[0].value});
  Array array = array_of(call);
  const bool imag = call.row.detail == "imag";
  if (array.element.record != nullptr || (imag && !is_complex(array.element.scalar))) {
    call.b.fail(Problem::WrongView, call.b.span,
                fmt::format("{} has no view of its `{}` parts", describe(array), call.row.detail),
                "take it of one element");
  }
  if (is_complex(array.element.scalar) && array.storage.held_as)
    array.storage.held_as = part_of(*array.storage.held_as);
  array.element.scalar = part_of(array.element.scalar);
  if (imag) array.offset = call.b.pool.add(array.offset, call.b.integer(item_units(array)));
  return array;
}

// NumPy has an answer for any other view, so `checked=False` does not drop this check.
void require_contiguous(Call& call, const Array& array) {
  ir::Pool& pool = call.b.pool;
  Expr expected = pool.integer(item_units(array));
  Expr fits = pool.boolean(true);
  for (size_t axis = array.axes.size(); axis-- > 0;) {
    const Array::Axis& each = array.axes[axis];
    fits = call.b.shallow(
        pool.both(fits, pool.either(pool.equal(each.stride, expected), pool.less_equal(each.extent, pool.integer(1)))));
    expected = call.b.shallow(pool.mul(expected, each.extent));
  }
  const Override always(call.b.checked, true);
  call.b.check(pool.either(fits, pool.equal(expected, pool.integer(0))), "ValueError",
               Message(fmt::format("{}() in a kernel needs a C-contiguous array; take a `.copy()` of a small one where "
                                   "it is made, or index the array as it is",
                                   call.name())));
}

// NumPy reshapes a view that is not contiguous in place if strides can describe the result, and otherwise copies it.
Value reshape_small(Call& call, Array array, const Shape& shape) {
  Builder& b = call.b;
  const bool is_ravel = call.row.detail == "ravel";
  const Shape own = small_shape(extents_of(array)).value();
  if (count_of(own) == 0) return with_extents(b, array, as_extents(b, shape));
  if (std::optional<Value> copy = reshaped_in_any_order(call.c, array, shape, is_ravel)) return std::move(*copy);
  require_numpys_strides(b, array);
  Array view = with_extents(b, array, as_extents(b, shape));
  const auto distance_to = [&](int64_t flat) {
    Expr sum = b.integer(0);
    for (size_t axis = own.size(); axis-- > 0; flat /= own[axis])
      sum = b.let(b.pool.add(sum, b.pool.mul(array.axes[axis].stride, b.integer(flat % own[axis]))));
    return sum;
  };
  // How many elements a step along each new axis passes over. An old axis that ends elsewhere must go on into the next.
  std::vector<int64_t> steps{1};
  for (size_t axis = shape.size(); axis-- > 0; steps.push_back(steps.back() * shape[axis]))
    view.axes[axis].stride = distance_to(steps.back());
  Expr fits = b.pool.boolean(true);
  Expr packed = b.integer(item_units(array));
  int64_t step = 1;
  for (size_t axis = own.size(); axis-- > 0; step *= own[axis]) {
    if (own[axis] == 1) continue;
    if (is_ravel || std::ranges::count(steps, step) == 0)
      fits = b.shallow(b.pool.both(fits, b.pool.equal(array.axes[axis].stride, packed)));
    packed = b.pool.mul(array.axes[axis].stride, b.integer(own[axis]));
  }
  if (ir::as_integer(fits) == 1) return view;
  Elements elements = elements_of(call.c, {array, b.span});
  elements.shape = shape;
  const Value copy = small_array(call.c, elements);
  return ir::as_integer(fits) == 0 ? copy : either(call.c, fits, {view, b.span}, {copy, b.span});
}

// Whether it is seen to be a view of an argument, and not just the last axes of that.
bool is_rearranged(Builder& b, const Array& view) {
  if (view.pointer->op != Op::Slot || view.element.record != nullptr || b.numba) return false;
  const auto input = std::ranges::find(b.module.inputs, view.pointer->payload, &ir::Input::slot);
  if (input == b.module.inputs.end() || input->type.kind != DataType::Kind::Array) return false;
  const std::vector<Array::Axis> whole = input_value(b, *input).as<Array>().axes;
  if (view.axes.size() > whole.size()) return true;
  for (size_t axis = 0; axis < view.axes.size(); ++axis) {
    const Array::Axis& each = view.axes[axis];
    const Array::Axis& original = whole[whole.size() - view.axes.size() + axis];
    const auto named = b.named_integers.find(each.stride);
    const Expr stride = named != b.named_integers.end() ? named->second : each.stride;
    if (stride != original.stride || (axis > 0 && each.extent != original.extent)) return true;
  }
  return false;
}

// Gives slices of constant width that width, if the view is then small. Unless `is_needed`, that waits for a failure.
void settle_widths(Builder& b, Array& view, bool is_needed) {
  Extents extents = extents_of(view);
  for (Expr& extent : extents) extent = b.slice_widths.contains(extent) ? b.integer(b.slice_widths.at(extent)) : extent;
  if (extents == extents_of(view) || !small_shape(extents)) return;
  if (!is_needed && !b.choices.slices_are_small) {
    b.has_deferred_slice = true;
    return;
  }
  for (Array::Axis& axis : view.axes) axis.extent = full_width(b, axis.extent);
}

// Of a view with few elements, whether `reshape_small` is to choose between a view and a copy.
bool reshapes_as_small(Checker& c, const Array& view) {
  const auto has_constant_stride = [](const Array::Axis& axis) { return ir::as_integer(axis.stride).has_value(); };
  if (view.has_numpys_strides == nullptr && std::ranges::all_of(view.axes, has_constant_stride)) return true;
  if (is_small(c.b, view)) return true;
  if (view.pointer->op != Op::Value || c.b.numba) return false;
  // It was chosen at run time, or passed in. A store to a copy is noticed only within one IR function, so a function
  // that has one of its own is inlined if it can be.
  ++c.b.array_operations;
  return c.active_instances.empty();
}

Value lower_reshape(Call& call) {
  Builder& b = call.b;
  Array array = array_of(call);
  const bool may_copy = is_rearranged(b, array);
  if (may_copy) want_extents(b, extents_of(array));
  settle_widths(b, array, may_copy && array.rank() > 1);
  const Expr size = size_of(b, array);
  std::vector<Operand> given = call.row.detail == "ravel" ? std::vector<Operand>{{make_int(b.integer(-1))}} : call.rest;
  if (given.size() == 1 && given[0].value.is<Tuple>()) {
    const Operand shape = std::exchange(given, {})[0];
    for (const Value& extent : shape.value.items) given.push_back({extent, shape.span});
  }
  if (given.size() > limits::kRank) b.fail(Problem::TooManyDimensions, b.span, "this view has too many dimensions");
  std::vector<Expr> extents;
  for (const Operand& each : given) extents.push_back(to_int(b, integer(call.c, each, "an extent")));
  // Of each extent, whether it is the one that follows from the others: the constant -1, or else the first -1.
  const auto written = std::ranges::find(extents, b.integer(-1));
  std::vector<Expr> inferred;
  Expr any_inferred = b.pool.boolean(false);
  Expr known = b.integer(1);
  Expr valid = b.pool.boolean(true);
  for (const Expr& extent : extents) {
    const Expr is_free = written != extents.end()
                             ? b.pool.boolean(&extent == &*written)
                             : b.pool.both(b.pool.equal(extent, b.integer(-1)), b.pool.logical_not(any_inferred));
    inferred.push_back(is_free);
    any_inferred = b.shallow(b.pool.either(any_inferred, is_free));
    known = b.shallow(b.pool.mul(known, b.pool.select(is_free, b.integer(1), extent)));
    // The bound keeps the product from wrapping; beside an extent of 0, any other will do.
    const Expr bound =
        b.pool.select(b.pool.equal(size, b.integer(0)), b.integer(INT32_MAX), b.pool.add(size, b.integer(1)));
    valid = b.shallow(b.pool.both(valid, b.pool.either(is_free, b.pool.make(Op::InBounds, {extent, bound}))));
  }
  const Expr rest = ir::as_integer(any_inferred) == 0 ? b.integer(1) : b.let(b.pool.make(Op::FloorDiv, {size, known}));
  for (size_t axis = 0; axis < extents.size(); ++axis)
    extents[axis] = b.shallow(b.pool.select(inferred[axis], rest, extents[axis]));
  const Expr product = b.pool.mul(known, b.pool.select(any_inferred, rest, b.integer(1)));
  b.check(b.pool.both(valid, b.pool.equal(product, size)), "ValueError",
          Message("cannot reshape an array of size ").add(size).add(" into this shape"));
  if (array.rank() == 1 && call.row.detail != "ravel") {
    // Any stride will do for a vector.
    Array view = array;
    view.axes.resize(extents.size());
    Expr stride = array.axes[0].stride;
    for (size_t axis = extents.size(); axis-- > 0;) {
      view.axes[axis] = {extents[axis], stride};
      stride = b.shallow(b.pool.mul(stride, extents[axis]));
    }
    view.storage.list_depth = std::min<uint8_t>(view.storage.list_depth, view.rank());
    return view;
  }
  const std::optional<Shape> shape = small_shape(extents);
  if (shape && small_shape(extents_of(array)) && ir::as_integer(size) == count_of(*shape) &&
      array.element.record == nullptr && (may_copy || reshapes_as_small(call.c, array)))
    return reshape_small(call, array, *shape);
  require_numpys_strides(b, array);
  require_contiguous(call, array);
  return with_extents(b, array, extents);
}

Value lower_array_view(Call& call) {
  Builder& b = call.b;
  const Array array = array_of(call);
  const std::optional<DataType> type = as_type(call.args[1].value);
  if (!type || type->kind != DataType::Kind::Value || size_bytes(type->element) == 0) {
    b.fail(Problem::WrongView, call.args[1].span, "`view` takes the type of an element", "write `a.view(cp.int32)`");
  }
  if (is_encoded(array)) b.fail(Problem::WrongView, b.span, "`view` needs the bytes of the elements as they are");
  // Through bytes, and unaligned unless the old elements were at least as wide as the new.
  const Expr unit = b.integer(size_bytes(array.pointer->type.scalar));
  Array viewed = array;
  viewed.element = type->element;
  viewed.pointer = b.pool.bitcast(array.pointer, ir::pointer_to(Scalar::UInt8));
  viewed.offset = b.pool.mul(array.offset, unit);
  for (Array::Axis& axis : viewed.axes) axis.stride = b.pool.mul(axis.stride, unit);
  const int64_t old_bytes = size_bytes(array.element);
  const int64_t new_bytes = size_bytes(type->element);
  viewed.alignment_bytes =
      std::min({array.alignment_bytes, size_bytes(unit_of(array.element)), static_cast<int>(new_bytes & -new_bytes)});
  if (old_bytes == new_bytes) return viewed;
  Array last = array;
  last.axes = {array.axes.back()};
  require_contiguous(call, last);
  const Expr row_bytes = b.pool.mul(last.axes[0].extent, b.integer(old_bytes));
  b.check(b.pool.equal(b.pool.make(Op::FloorMod, {row_bytes, b.integer(new_bytes)}), b.integer(0)), "ValueError",
          "the last axis does not hold a whole number of the new elements");
  viewed.axes.back() = {b.pool.make(Op::FloorDiv, {row_bytes, b.integer(new_bytes)}), b.integer(new_bytes)};
  return viewed;
}

// Records the element that would hold a value, or each item of a tuple, as an input of the kind Void, whose rank is 1
// for an item. `Kernel._noted_type` reads them back, from a kernel that is checked but never launched.
Value lower_note_type(Call& call) {
  const Value given = present(call.c, call.args[0]).value;
  const bool several = given.is<Tuple>() && !given.items.empty();
  for (const Value& value : several ? given.items : std::vector{given}) {
    const Element* record = record_element(value);
    if (record == nullptr && !value.is<Number>()) {
      call.b.fail(Problem::WrongOperand, call.b.span,
                  fmt::format("the function gives {}, which no array can hold", describe(value)),
                  "return a number or a struct");
    }
    ir::Input& note = call.b.module.inputs.emplace_back();
    const auto holding = [](const Number& x) { return Element{x.is_unsigned ? Scalar::UInt64 : x.width}; };
    note.type = {DataType::Kind::Void, record != nullptr ? *record : holding(value.as<Number>()), several ? 1 : 0};
  }
  return None{};
}

}  // namespace

Array array_of(Call& call, const Operand& maybe) {
  const Operand given = present(call.c, maybe);
  if (given.value.is<Array>()) return given.value.as<Array>();
  if (given.value.is<Lazy>()) {
    Array copy = new_small_array(call.b, elements_of(call.c, given));
    copy.constant = true;
    return copy;
  }
  call.b.fail(Problem::RaggedArray, given.span,
              fmt::format("`{}` needs an array with rows of one length, but {}", call.name(), what_is(given)),
              given.value.is<Ragged>() ? "use `len(a)` and `len(a[i])`, and take one row at a time" : "");
}

Array outline_of(Call& call, const Operand& array) {
  if (array.value.is<Lazy>()) return array.value.items[0].as<Array>();
  const auto* rows = array.value.get_if<Ragged>();
  return rows != nullptr && rows->rectangular ? outline(call.b, *rows) : array_of(call, array);
}

void add_array_rows(Rows& rows) {
  const auto property = [&](std::string_view names, Value (*lower)(Call&)) {
    rows.add("array", names, "", Rule::Property, lower);
  };
  const auto item_size = [](Call& call) -> Value {
    return make_int(call.b.integer(size_bytes(element_of(call.args[0].value))));
  };
  const auto dtype = [](Call& call) -> Value { return Type{{DataType::Kind::Value, element_of(call.args[0].value)}}; };
  property("shape", [](Call& call) { return per_axis(call, outline_of(call, call.args[0]), &Array::Axis::extent, 1); });
  property("strides", [](Call& call) {
    return per_axis(call, array_of(call), &Array::Axis::stride, size_bytes(array_of(call).pointer->type.scalar));
  });
  property("size", [](Call& call) -> Value { return make_int(size_of(call.b, outline_of(call, call.args[0]))); });
  property("nbytes", [](Call& call) -> Value {
    return make_int(
        call.b.pool.mul(size_of(call.b, array_of(call)), call.b.integer(size_bytes(array_of(call).element))));
  });
  property("ndim", [](Call& call) -> Value {
    const auto* rows = call.args[0].value.get_if<Ragged>();
    return make_int(call.b.integer(rows != nullptr ? static_cast<int64_t>(rows->offsets.size()) + 1
                                                   : outline_of(call, call.args[0]).rank()));
  });
  property("T", [](Call& call) -> Value {
    if (call.args[0].value.is<Lazy>()) return call_builtin(call.c, "array.transpose", {call.args});
    Array array = array_of(call);
    std::reverse(array.axes.begin(), array.axes.end());
    return array;
  });
  property("flat", [](Call& call) -> Value {
    const Array array = array_of(call);
    return array.rank() == 1 ? array : Value(Flat{}, {array});
  });
  property("real imag", lower_part);
  property("dtype", dtype);
  property("itemsize", item_size);
  rows.add("dtype", "type dtype", "", Rule::Property, dtype);
  rows.add("dtype", "itemsize", "", Rule::Property, item_size);

  rows.add("array", "reshape", "a, *shape", Rule::Own, lower_reshape);
  rows.add("array", "ravel", "a", Rule::Own, lower_reshape);
  rows.add("array", "view", "a, dtype", Rule::Own, lower_array_view);
  rows.add("array", "fill", "a, value", Rule::Own,
           [](Call& call) -> Value { return store(call.c, call.args[0], call.args[1]), None{}; });
  add_reduction_rows(rows);

  rows.add("cudapy", "_note_type", "value", Rule::Own, lower_note_type);

  // For library.py.
  rows.add("builtins", "_address", "view", Rule::Own,
           [](Call& call) -> Value { return make_int(address_of(call.b, array_of(call))); });
  rows.add("builtins", "_value", "element", Rule::Own, [](Call& call) {
    const Array* record = record_reference(call.args[0].value);
    return record != nullptr ? snapshot(call.b, *record) : call.args[0].value;
  });
}

}  // namespace cudapy::check
