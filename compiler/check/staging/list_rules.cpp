#include <fmt/core.h>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/records/records.h"
#include "compiler/check/staging/list_marks.h"
#include "compiler/check/staging/staging.h"
#include "compiler/check/statements/statements.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Op;

/// What the items of a list are.
enum class ListOf : uint8_t { Numbers, Records, Rows, Others };

const host::Storage& storage_in(const Value& view) {
  return view.is<Ragged>() ? view.as<Ragged>().storage : view.as<Array>().storage;
}

// A tuple or a field's name indexes only arrays, so what it selects is a view. library.py takes all as arrays.
bool is_indexed_as_list(const Checker& c, const Value& base, const Value& index) {
  return is_array(base) && storage_in(base).list_depth > 0 && !index.is<Tuple>() && !is_string(index) &&
         !index.is<Ellipsis>() && !index.is<None>() && c.frame->owner.library == nullptr;
}

ListOf items_in(const Value& list) {
  const auto* rows = list.get_if<Ragged>();
  const int rank = rows != nullptr ? static_cast<int>(rows->offsets.size()) + 1 : list.as<Array>().rank();
  const bool has_records = element_of(list).record != nullptr;
  if (rank == 1) return has_records ? ListOf::Records : ListOf::Numbers;
  return rank == 2 && !has_records && storage_in(list).list_depth == 2 ? ListOf::Rows : ListOf::Others;
}

void mark_pointer(Builder& b, Expr& pointer, ListMark mark) {
  ir::Stmt renaming = ir::let(b.span, b.pool.value(pointer->type), pointer);
  renaming.list_mark = static_cast<uint8_t>(mark);
  pointer = ir::Let(renaming).name();
  b.emit(std::move(renaming));
}

void mark_view(Builder& b, Value& view, ListMark mark) {
  mark_pointer(b, view.is<Ragged>() ? view.as<Ragged>().data : view.as<Array>().pointer, mark);
}

// A store between views comes to the same as reading all of the source first, whatever the order of its loop.
void store_at_once(Checker& c, const Operand& target, Operand source) {
  auto* view = std::get_if<Array>(&source.value.data);
  if (view != nullptr && view->storage.list_depth > 0) {
    mark_pointer(c.b, view->pointer, ListMark::ReadAtOnce);
    view->storage.list_depth = 0;
  }
  store(c, target, source);
}

// Whether no other name can hold it, as one can hold `m[1]` but not `m[1][:]`.
bool is_new_list(const Operand& source) {
  if (source.value.is<Tuple>()) return true;
  const auto* access = source.node != nullptr ? source.node->get_if<syntax::Subscript>() : nullptr;
  return access != nullptr && access->index->is<syntax::Slice>() && is_array(source.value) &&
         storage_in(source.value).list_depth > 0;
}

void require_same_length(Checker& c, const Operand& target, const Operand& source) {
  const Expr given = length_of(c, source.value);
  const Expr wanted = length_of(c, target.value);
  const Override always(c.b.checked, true);
  c.b.check(c.b.pool.equal(given, wanted), "ValueError",
            Message("a kernel cannot change the length of a list, by putting ")
                .add(given)
                .add(" items in place of ")
                .add(wanted)
                .add("; give as many as there are"));
}

// Whether an integer comes back the same from a float type.
Expr survives_as_float(Builder& b, Expr integer, Scalar scalar) {
  ir::Pool& pool = b.pool;
  const Expr rounded = b.let(pool.convert(pool.convert(integer, {scalar}), ir::kFloat64));
  const Expr in_range = pool.less(rounded, pool.real(integer->type == ir::kUInt64 ? 0x1p64 : 0x1p63));
  return pool.both(in_range, pool.equal(pool.convert(rounded, integer->type), integer));
}

Expr fits_integers(Builder& b, Expr real, Scalar scalar) {
  ir::Pool& pool = b.pool;
  if (real->type.is_float()) {
    // From 2**53 on, arithmetic tells a float from the int that equals it.
    const Expr wide = b.let(pool.convert(real, ir::kFloat64));
    const Expr whole = b.let(pool.convert(wide, ir::kInt64));
    const Expr is_whole = pool.both(pool.less(pool.make(Op::Abs, {wide}), pool.real(0x1p53)),
                                    pool.equal(pool.convert(whole, ir::kFloat64), wide));
    return pool.both(is_whole, fits_integers(b, whole, scalar));
  }
  const Expr bits = pool.convert(real, ir::kInt64);
  if (scalar == Scalar::Bool) return pool.make(Op::InBounds, {bits, b.integer(2)});
  const Expr same_bits = pool.equal(pool.convert(pool.convert(bits, {scalar}), ir::kInt64), bits);
  const bool same_range = (real->type == ir::kUInt64) == (scalar == Scalar::UInt64);
  return same_range ? same_bits : pool.both(same_bits, pool.less_equal(b.integer(0), bits));
}

Expr part_fits(Builder& b, Expr part, Scalar scalar) {
  ir::Pool& pool = b.pool;
  if (part->type.is_bool() || part->type.scalar == scalar) return pool.boolean(true);
  if (!is_float(scalar)) return fits_integers(b, part, scalar);
  if (!part->type.is_float()) return survives_as_float(b, part, scalar);
  if (scalar == Scalar::Float64) return pool.boolean(true);
  const Expr back = pool.convert(pool.convert(part, {scalar}), part->type);
  return pool.either(pool.equal(back, part), pool.make(Op::NotEqual, {part, part}));
}

std::string_view fix_for_list_of(Scalar scalar, const Number& number) {
  if (number.is_integral() && (scalar == Scalar::Bool || !is_integer(scalar)))
    return "make it a list of ints, such as `[0] * n`";
  return number.is_integral() ? "pass a NumPy array of the type that is meant"
                              : "make it a list of floats, such as `[0.0] * n`";
}

}  // namespace

Array list_item(Builder& b, Array item) {
  if (item.storage.list_depth == 0) return item;
  const int depth = --item.storage.list_depth;
  if (depth == item.rank() && depth == (item.element.record != nullptr ? 0 : 1))
    mark_pointer(b, item.pointer, ListMark::Item);
  return item;
}

Ragged list_item(Ragged item) {
  if (item.storage.list_depth > 0) --item.storage.list_depth;
  return item;
}

Value list_selection(Checker& c, const Value& base, const Value& index, Value view) {
  if (!index.is<Slice>() || !is_indexed_as_list(c, base, index)) return view;
  mark_view(c.b, view, items_in(base) == ListOf::Numbers ? ListMark::Numbers : ListMark::Items);
  return view;
}

void store_selected(Checker& c, const Value& base, const Value& index, Operand target, Operand source) {
  if (!is_indexed_as_list(c, base, index)) return store_at_once(c, target, std::move(source));
  const ListOf items = items_in(base);
  const bool is_slice = index.is<Slice>();
  if (items == ListOf::Numbers && !is_slice) return store(c, target, source);
  source = present(c, std::move(source));
  const bool is_sequence = source.value.is<Tuple>() || is_array(source.value);
  if (is_slice && !is_sequence) {
    // A declared type makes it an array to this extent, since Python has no other meaning for this.
    if (!storage_in(base).keeps_values && items != ListOf::Records) return store(c, target, source);
    c.b.fail(Problem::ListAsArray, source.span, "a slice of a list takes a sequence, but " + what_is(source),
             "assign to each item in a loop, or pass a NumPy array");
  }
  if (items == ListOf::Others || (items == ListOf::Rows && (is_slice || !is_new_list(source)))) {
    unsupported(c, target.span, "replacing a row of a list in this way",
                "copy the items into the row, as in `m[i][:] = m[j]`; to swap two rows, swap their items in a loop");
  }
  if (is_slice || items == ListOf::Rows) require_same_length(c, target, source);
  if (items != ListOf::Numbers) {
    mark_view(c.b, target.value, ListMark::Replacement);
    target.value.as<Array>().storage.list_depth = 0;
    give_to_list(c, objects_in(source.value));
  }
  store_at_once(c, target, std::move(source));
}

void refuse_update_of_list(Checker& c, const Value& base, const Value& index, Span span) {
  if (!is_indexed_as_list(c, base, index) || (!index.is<Slice>() && storage_in(base).list_depth == 1)) return;
  c.b.fail(Problem::ListAsArray, span,
           fmt::format("{} is a list, which this operator would not update item by item", quoted(span)),
           "update each item in a loop, or pass a NumPy array");
}

Number as_element_of(Builder& b, const Array& place, Number number) {
  number.from_array = number.is_integral() && !place.storage.is_list;
  return place.storage.is_list ? as_python(b, number) : number;
}

void reconcile_lists(host::Storage& x, host::Storage& y) {
  x.is_list = y.is_list = x.is_list || y.is_list;
  x.keeps_values = y.keeps_values = x.keeps_values || y.keeps_values;
  x.list_depth = y.list_depth = std::max(x.list_depth, y.list_depth);
}

void require_list_holds(Builder& b, const Array& place, const Number& number) {
  if (!place.storage.keeps_values) return;
  const Scalar scalar = place.element.scalar;
  Expr fits =
      part_fits(b, number.is_unsigned ? b.pool.convert(number.real, ir::kUInt64) : number.real, part_of(scalar));
  if (number.is_complex()) {
    fits = b.pool.both(fits, is_complex(scalar) ? part_fits(b, number.imag, part_of(scalar))
                                                : b.pool.equal(number.imag, b.pool.zero(number.imag->type)));
  }
  const Override always(b.checked, true);
  if (!b.must_check(fits)) return;
  b.check(fits, "TypeError",
          Message(fmt::format("this list holds {}, so it cannot take ", name_of(scalar)))
              .add(number)
              .add(fmt::format("; {}", fix_for_list_of(scalar, number))));
}

}  // namespace cudapy::check
