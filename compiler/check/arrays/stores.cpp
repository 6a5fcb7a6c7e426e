#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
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

/// A copy of this many elements or fewer goes through registers, which makes overlap harmless.
constexpr int64_t kMostInRegisters = 16;

void store_value(Checker& c, const Array& target, const Operand& source);

Number element_number(Checker& c, Scalar scalar, const Operand& source) {
  const std::string role = fmt::format("a value stored as {}", name_of(scalar));
  return is_complex(scalar) || scalar == Scalar::Bool ? number(c, source, role) : real_number(c, source, role);
}

// The fields of a Struct, of a record in an array, or of a tuple that stands for a record.
std::vector<Value> fields_for(Checker& c, const Element& wanted, const Operand& source) {
  const Element* element = record_element(source.value);
  const std::vector<Field>& fields = wanted.record->fields;
  const auto same_name = [](const Field& x, const Field& y) { return x.name == y.name; };
  const bool fits = element != nullptr ? std::equal(fields.begin(), fields.end(), element->record->fields.begin(),
                                                    element->record->fields.end(), same_name)
                                       : source.value.is<Tuple>() && source.value.items.size() == fields.size();
  if (!fits) {
    c.b.fail(Problem::WrongRecord, source.span,
             fmt::format("{} record is needed here, but {}", with_article(name_of(wanted)), what_is(source)),
             fmt::format("give a record of that type or a tuple of its {}, or assign to one field",
                         counted(fields.size(), "field")));
  }
  return source.value.is<Array>() ? snapshot(c.b, source.value.as<Array>()).items : source.value.items;
}

void store_record(Checker& c, const Array& target, const Operand& source) {
  const Array* other = record_reference(source.value);
  const int64_t size = size_bytes(target.element);
  if (other != nullptr && other->element == target.element && other->storage.swapped == target.storage.swapped &&
      size > limits::kRecordValueBytes) {
    return c.b.repeat(c.b.integer(size), [&](Expr k) {
      c.b.emit(ir::store({}, target.pointer, c.b.pool.add(target.offset, k),
                         c.b.load(other->pointer, c.b.pool.add(other->offset, k))));
    });
  }
  const std::vector<Value> values = fields_for(c, target.element, source);
  for (size_t i = 0; i < values.size(); ++i) {
    store_value(c, field_view(c.b, target, target.element.record->fields[i]), {values[i], source.span});
  }
}

// How many axes the nested tuples of `value` span. As in NumPy, a plain tuple is one record.
int depth_of(const Value& value, const Element& element) {
  if (!value.is<Tuple>()) return 0;
  const int inner = value.items.empty() ? 0 : depth_of(value.items[0], element);
  const bool holds_records =
      !value.items.empty() && (value.items[0].is<Tuple>() || record_element(value.items[0]) != nullptr);
  return element.record != nullptr && value.as<Tuple>().form == Tuple::Form::Tuple && !holds_records ? 0 : inner + 1;
}

void require_extent(Checker& c, Expr from, Expr to, Span span) {
  const Expr fits = c.b.pool.either(c.b.pool.equal(from, to), c.b.pool.equal(from, c.b.integer(1)));
  if (ir::as_integer(fits) == 0) {
    c.b.fail(Problem::ShapeMismatch, span,
             fmt::format("{} items cannot be stored in {} places", *ir::as_integer(from), *ir::as_integer(to)),
             "give as many items as the target has");
  }
  c.b.check(fits, "ValueError", Message("could not broadcast ").add(from).add(" items into ").add(to));
}

using PairVisit = FunctionRef<void(const Array& target, const Array& source)>;

// Goes over the elements of two views of one shape.
void for_pairs(Checker& c, const Array& target, const Array& source, bool backwards, PairVisit visit) {
  if (target.axes.empty()) return visit(target, source);
  const Expr extent = target.axes[0].extent;
  c.b.repeat(extent, [&](Expr k) {
    const Expr at = backwards ? c.b.pool.sub(c.b.pool.sub(extent, c.b.integer(1)), k) : k;
    for_pairs(c, element_at(c.b, target, 0, at), element_at(c.b, source, 0, at), backwards, visit);
  });
}

// NumPy reads all of the source first. With no room for a copy, an order is found that comes to the same: see
// `update_order` in library.py.
void for_pairs_in_order(Checker& c, const Array& target, const Array& source, Expr overlap, PairVisit visit) {
  Builder& b = c.b;
  const auto search = [&] { return Binding{call_library(c, "update_order", {target, source})}; };
  const Value found = choose(c, overlap, search, [&] { return Binding{make_int(b.integer(1))}; });
  const auto order_is = [&](int64_t order) { return b.pool.equal(found.as<Number>().real, b.integer(order)); };
  b.check(truth(b, found.as<Number>()), "ValueError",
          "a view is updated by one that overlaps it both ahead and behind; copy that to a local array first");
  b.when(order_is(2), [&] {
    b.repeat(b.integer(2), [&](Expr sweep) {
      for_pairs(c, target, source, false, [&](const Array& to, const Array& from) {
        const Expr is_own_source = b.pool.equal(address_of(b, to), address_of(b, from));
        b.when(b.pool.equal(b.pool.convert(is_own_source, ir::kInt64), sweep), [&] { visit(to, from); });
      });
    });
  });
  b.when(order_is(-1), [&] { for_pairs(c, target, source, true, visit); });
  b.when(b.pool.either(order_is(1), order_is(0)), [&] { for_pairs(c, target, source, false, visit); });
}

Array broadcast(Checker& c, Array source, const Array& target) {
  for (int axis = 0; axis < source.rank(); ++axis) {
    Array::Axis& each = source.axes[axis];
    const Expr extent = target.axes[axis].extent;
    if (each.extent != extent)
      each = {extent, c.b.pool.select(c.b.pool.equal(each.extent, c.b.integer(1)), c.b.integer(0), each.stride)};
  }
  return source;
}

void require_rank(Checker& c, const Operand& source, int depth, const Array& target) {
  if (depth > target.rank()) {
    c.b.fail(Problem::ShapeMismatch, source.span,
             fmt::format("{} has {}, but is stored in a view that has {}", quoted(source.span),
                         counted(depth, "dimension"), target.rank()),
             "index it down to the shape of the target");
  }
}

// `source` with leading axes of 1 added, and checked to broadcast to `target`.
Array with_rank_of(Checker& c, Array source, const Array& target, Span span) {
  for (int extra = target.rank() - source.rank(); extra > 0; --extra) {
    source.axes.insert(source.axes.begin(), {c.b.integer(1), c.b.integer(0)});
  }
  for (int axis = 0; axis < target.rank(); ++axis)
    require_extent(c, source.axes[axis].extent, target.axes[axis].extent, span);
  return source;
}

// Whether it is small enough to go through registers.
bool is_fixed(const Array& array) {
  int64_t size = 1;
  for (const Array::Axis& axis : array.axes) {
    const int64_t extent = ir::as_integer(axis.extent).value_or(0);
    size = extent > 0 && extent <= kMostInRegisters ? size * extent : 0;
    if (size > kMostInRegisters) size = 0;
  }
  return size > 0 && size_bytes(array.element) <= limits::kRecordValueBytes;
}

// Whether `copy_overlapping` serves, which pairs elements by their addresses.
bool are_paired(const Element& x, const Element& y) {
  return x == y ||
         (x.record == nullptr && y.record == nullptr && size_bytes(x) == size_bytes(y) && !is_complex(y.scalar));
}

void copy_view(Checker& c, const Array& target, const Array& given, Span span) {
  const Array source = with_rank_of(c, given, target, span);
  const Array spread = broadcast(c, source, target);
  if (is_fixed(source) || is_fixed(spread))
    return store_value(c, target, {snapshot(c.b, is_fixed(source) ? source : spread), span});
  const Expr overlap = may_overlap(c, target, source);
  const auto copy = [&](const Array& to, const Array& from) { store_value(c, to, {read(c.b, from), span}); };
  c.b.when(overlap, [&] {
    // First move the source into its own part of the target; repeating that part is then safe.
    Array part = target;
    for (int axis = 0; axis < target.rank(); ++axis) part.axes[axis].extent = source.axes[axis].extent;
    if (part.storage.is_ordinary() && source.storage.is_ordinary() && are_paired(part.element, source.element)) {
      call_library(c, "copy_overlapping", {part, source});
    } else {
      for_pairs_in_order(c, part, source, c.b.pool.boolean(true), copy);
    }
    for_pairs(c, target, broadcast(c, part, target), false, copy);
  });
  c.b.when(c.b.pool.logical_not(overlap), [&] { for_pairs(c, target, spread, false, copy); });
}

void store_value(Checker& c, const Array& target, const Operand& source) {
  c.step();
  c.b.spend(Work::Data, weight(source.value));
  const Value& value = source.value;
  if (value.is<Maybe>()) return store_value(c, target, present(c, source));
  if (target.axes.empty()) {
    if (target.element.record != nullptr) return store_record(c, target, source);
    return store_number(c.b, target, element_number(c, target.element.scalar, source));
  }
  const int depth = value.is<Array>() ? value.as<Array>().rank() : depth_of(value, target.element);
  require_rank(c, source, depth, target);
  if (value.is<Array>() && depth > 0) return copy_view(c, target, value.as<Array>(), source.span);
  const Expr extent = target.axes[0].extent;
  if (depth < target.rank() || value.items.size() == 1) {
    const Operand each{depth < target.rank() ? value : value.items[0], source.span, source.node};
    return c.b.repeat(extent, [&](Expr k) { store_value(c, element_at(c.b, target, 0, k), each); });
  }
  require_extent(c, length_of(c, value), extent, source.span);
  for (size_t i = 0; i < value.items.size(); ++i) {
    store_value(c, element_at(c.b, target, 0, c.b.integer(static_cast<int64_t>(i))), {value.items[i], source.span});
  }
}

// Reads what the items of a tuple refer to, since storing one item may change another.
void settle(Checker& c, Value& tuple, Span span) {
  for (Value& item : tuple.items) {
    if (is_array(item)) unsupported(c, span, "storing a tuple of arrays", "assign each row by itself");
    if (item.is<Array>()) item = snapshot(c.b, item.as<Array>());
    settle(c, item, span);
  }
}

Value held_value(Checker& c, const Field& field, size_t axis, const Operand& given) {
  c.step();
  if (given.value.is<Maybe>()) return held_value(c, field, axis, present(c, given));
  Value result;
  if (axis < field.shape.size()) {
    const auto count = static_cast<size_t>(field.shape[axis]);
    result = Tuple{Tuple::Form::Field};
    for (const Value& item :
         given.value.is<Number>() ? std::vector<Value>(count, given.value) : items_of(c, given, count)) {
      result.items.push_back(held_value(c, field, axis + 1, {item, given.span}));
    }
  } else if (field.element.record != nullptr) {
    result = Struct{field.element};
    for (const Value& item : fields_for(c, field.element, given)) {
      result.items.push_back(held_value(c, field.element.record->fields[result.items.size()], 0, {item, given.span}));
    }
  } else {
    const Scalar scalar = field.element.scalar;
    const Number number = element_number(c, scalar, given);
    const bool is_checked = scalar == Scalar::Int64 && number.grade == Grade::Int && !number.wraps &&
                            field.annotation != Field::Annotation::Sized;
    result = is_checked ? convert(c.b, storable(c.b, number, scalar), Grade::Int) : cast(c.b, number, scalar);
    // NumPy refuses an int that does not fit, and makes any other its own.
    if (is_checked) result.as<Number>().wraps = field.annotation != Field::Annotation::Int;
    c.b.shallow(result);
  }
  return result;
}

using ItemUpdate = FunctionRef<void(const Array& place, const Value& amount)>;

void update_by_items(Checker& c, const Array& target, const Operand& amount, ItemUpdate update) {
  c.step();
  const Value& value = amount.value;
  if (target.axes.empty()) return update(target, value);
  const bool spans_axis = depth_of(value, target.element) == target.rank();
  if (!spans_axis || value.items.size() == 1) {
    const Operand each{spans_axis ? value.items[0] : value, amount.span};
    return c.b.repeat(target.axes[0].extent,
                      [&](Expr k) { update_by_items(c, element_at(c.b, target, 0, k), each, update); });
  }
  require_extent(c, length_of(c, value), target.axes[0].extent, amount.span);
  for (size_t i = 0; i < value.items.size(); ++i) {
    update_by_items(c, element_at(c.b, target, 0, c.b.integer(static_cast<int64_t>(i))), {value.items[i], amount.span},
                    update);
  }
}

void update_by_view(Checker& c, const Array& target, const Operand& amount, ItemUpdate update) {
  require_rank(c, amount, amount.value.as<Array>().rank(), target);
  const Array source = with_rank_of(c, amount.value.as<Array>(), target, amount.span);
  if (is_fixed(source)) return update_by_items(c, target, {snapshot(c.b, source), amount.span}, update);
  for_pairs_in_order(c, target, broadcast(c, source, target), may_overlap(c, target, source),
                     [&](const Array& to, const Array& from) { update(to, read(c.b, from)); });
}

}  // namespace

Expr may_overlap(Checker& c, const Array& x, const Array& y) {
  Builder& b = c.b;
  // A local array overlaps nothing but itself, and only what a branch or a call has passed on may be it in disguise.
  const auto is_constant_table = [&](const Array& view) {
    return view.constant && view.pointer->op == Op::Address &&
           b.module.globals[view.pointer->payload].space == ir::Global::Space::Constant;
  };
  const auto is_origin = [&](Expr pointer) { return b.age(pointer) <= Builder::kAllocated && pointer->depth == 0; };
  const bool apart = x.pointer != y.pointer && is_origin(x.pointer) && is_origin(y.pointer) &&
                     (x.pointer->op != y.pointer->op || x.pointer->op == Op::Value);
  if (apart || y.pointer->op == Op::Constant || is_constant_table(y)) return b.pool.boolean(false);
  const auto end = [&](const Array& array, Op extreme) {
    Array corner = array;
    for (const Array::Axis& axis : array.axes) {
      const Expr reach = b.pool.mul(b.pool.sub(axis.extent, b.integer(1)), axis.stride);
      corner.offset = b.shallow(b.pool.add(corner.offset, b.pool.make(extreme, {reach, b.integer(0)})));
    }
    return b.pool.add(address_of(b, corner), b.integer(extreme == Op::Max ? size_bytes(array.element) - 1 : 0));
  };
  const Expr meet = b.pool.both(b.pool.less_equal(end(x, Op::Min), end(y, Op::Max)),
                                b.pool.less_equal(end(y, Op::Min), end(x, Op::Max)));
  return b.let(b.pool.both(b.pool.less(b.integer(0), size_of(b, x)), meet), "overlap");
}

void require_writable(Checker& c, const Operand& array) {
  if (array.value.is<Lazy>()) refuse_long_array(c, array, "only an array in memory can be changed");
  if (array.value.is<Ragged>())
    unsupported(c, array.span, "assigning to several rows of an array of arrays", "assign to one row at a time");
  if (array.value.as<Array>().constant) {
    c.b.fail(Problem::ConstantChanged, array.span, "this array is a constant, which a kernel cannot change",
             "pass the array to the kernel as an argument, or change a `.copy()` of it");
  }
}

void store(Checker& c, const Operand& target, const Operand& source) {
  require_writable(c, target);
  if (involves_formula(c.b, target.value.as<Array>(), source.value))
    return write_elements(c, {target.value.as<Array>()}, source);
  if (!source.value.is<Tuple>()) return store_value(c, target.value.as<Array>(), source);
  Operand settled = source;
  settle(c, settled.value, source.span);
  store_value(c, target.value.as<Array>(), settled);
}

void update_view(Checker& c, const Operand& target, syntax::BinaryOp op, const Operand& maybe) {
  require_writable(c, target);
  const Array& array = target.value.as<Array>();
  Operand amount = present(c, maybe);
  if (op == syntax::BinaryOp::MatMul || involves_formula(c.b, array, amount.value))
    return update_places(c, {array}, target.span, op, amount);
  const auto has_fraction = [](const Value& part) {
    return part.is<Array>() ? is_inexact(part.as<Array>().element.scalar) && part.as<Array>().element.record == nullptr
                            : part.is<Number>() && !part.as<Number>().is_integral();
  };
  if (array.element.record == nullptr && !is_inexact(array.element.scalar) && !array.storage.is_list &&
      (op == syntax::BinaryOp::Div || (op == syntax::BinaryOp::Pow && constant_integer(amount.value).value_or(0) < 0) ||
       any_part(amount.value, has_fraction))) {
    c.b.fail(Problem::WrongOperand, c.b.span,
             fmt::format("the result has fractions, which NumPy will not put in place of the {} of {}",
                         name_of(array.element.scalar), quoted(target.span, "this array")),
             "use `//=` or `int(...)`, or give the array a type of floats");
  }
  const auto update = [&](const Array& place, const Value& by) {
    const auto given = [&] { return Operand{by, amount.span}; };
    update_element(c, {place, target.span}, op, given, [&](const Operand& result) { store_value(c, place, result); });
  };
  if (amount.value.is<Array>() && is_array(amount.value)) return update_by_view(c, array, amount, update);
  if (!amount.value.is<Tuple>()) amount.value = number(c, amount, "what a whole view is updated by");
  require_rank(c, amount, depth_of(amount.value, array.element), array);
  settle(c, amount.value, amount.span);
  update_by_items(c, array, amount, update);
}

Value field_value(Checker& c, const Field& field, const Operand& given) { return held_value(c, field, 0, given); }

}  // namespace cudapy::check
