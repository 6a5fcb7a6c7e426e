#include "compiler/check/arrays/views.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/numbers/integers.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numbers/overflow.h"
#include "compiler/check/numpy/small_arrays.h"
#include "compiler/check/staging/staging.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Op;

int aligned_to(int alignment_bytes, int64_t offset_bytes) {
  return offset_bytes == 0 ? alignment_bytes
                           : static_cast<int>(std::min<int64_t>(alignment_bytes, offset_bytes & -offset_bytes));
}

void require_few_numbers(const Builder& b, const Element& element) {
  if (size_bytes(element) > limits::kRecordValueBytes) {
    b.fail(Problem::RecordTooLarge, b.span,
           fmt::format("a {} record has {} bytes, and one that is held by value can have at most {}", name_of(element),
                       size_bytes(element), limits::kRecordValueBytes),
           "keep it in an array, and use its fields there");
  }
}

// Cuts the fields of a record argument out of the slots that hold its bytes.
class SlotReader {
 public:
  SlotReader(Builder& b, const ir::Input& input)
      : b_(b), slot_(input.slot), is_struct_(input.type.element.record->host_class.has_value()) {}

  Value element(const Element& type, int64_t offset_bytes) {
    if (type.record == nullptr) {
      const Scalar part = part_of(type.scalar);
      const Expr imag = is_complex(type.scalar) ? number(part, offset_bytes + size_bytes(part)) : nullptr;
      return widen(b_, type.scalar, number(part, offset_bytes), imag);
    }
    Value result = Struct{type};
    for (const Field& field : type.record->fields) {
      int64_t next = offset_bytes + field.offset_bytes;
      result.items.push_back(items(field, 0, next));
      if (is_struct_ && field.annotation == Field::Annotation::Int) result.items.back().as<Number>().wraps = false;
    }
    return result;
  }

 private:
  Value items(const Field& field, size_t axis, int64_t& next) {
    if (axis == field.shape.size())
      return element(field.element, std::exchange(next, next + size_bytes(field.element)));
    Value result = Tuple{Tuple::Form::Field};
    for (int64_t i = 0; i < field.shape[axis]; ++i) result.items.push_back(items(field, axis + 1, next));
    return result;
  }

  Expr number(Scalar scalar, int64_t offset_bytes) {
    ir::Pool& pool = b_.pool;
    const auto slot = static_cast<uint32_t>(slot_ + offset_bytes / 8);
    const int64_t shift = 8 * (offset_bytes % 8);
    const int size = size_bytes(scalar);
    const auto shifted = [&](Op op, uint32_t index, int64_t bits) {
      return pool.make(op, {pool.slot(index, ir::kUInt64), pool.integer(bits, ir::kUInt64)});
    };
    Expr bits = shifted(Op::ShiftRight, slot, shift);
    if (shift / 8 + size > 8) bits = pool.either(bits, shifted(Op::ShiftLeft, slot + 1, 64 - shift));
    bits = pool.convert(bits, {bits_of(scalar)});
    return is_float(scalar) ? pool.bitcast(bits, {scalar}) : pool.convert(bits, {scalar});
  }

  Builder& b_;
  uint32_t slot_;
  /// Only an instance of a class can hold Python's ints.
  bool is_struct_;
};

Array bare_view(Builder& b, const Element& element, Expr pointer) {
  const ir::Type type = ir::pointer_to(unit_of(element));
  Array array{element, pointer->type == type ? pointer : b.pool.bitcast(pointer, type), b.integer(0)};
  if (element.record != nullptr) array.alignment_bytes = aligned_to(array.alignment_bytes, element.record->size_bytes);
  return array;
}

Expr slice_bound(Builder& b, const Value& bound) {
  const Number& number = bound.as<Number>();
  if (number.big != nullptr) return b.integer(number.big->is_negative() ? -INT64_MAX : INT64_MAX);
  if (number.grade != Grade::UInt64 && !number.is_unsigned) return to_int(b, number);
  const Expr bits = b.pool.convert(number.real, ir::kUInt64);
  return b.pool.convert(b.pool.make(Op::Min, {bits, b.pool.integer(INT64_MAX, ir::kUInt64)}), ir::kInt64);
}

Number load_number(Builder& b, const Array& array) {
  const Location place = location_of(b, array);
  const Expr real = b.load(place.pointer, place.index, place.misaligned);
  const Scalar scalar = array.element.scalar;
  if (!is_complex(scalar)) return widen(b, scalar, real);
  return widen(b, scalar, real, b.load(place.pointer, b.pool.add(place.index, b.integer(1)), place.misaligned));
}

}  // namespace

Scalar unit_of(const Element& element) { return element.record != nullptr ? Scalar::UInt8 : part_of(element.scalar); }

int64_t item_units(const Array& array) {
  const int64_t bytes = array.storage.held_as ? size_bytes(*array.storage.held_as) : size_bytes(array.element);
  return bytes / size_bytes(array.pointer->type.scalar);
}

Array with_extents(Builder& b, Array array, const std::vector<Expr>& extents) {
  array.axes.resize(extents.size());
  Expr stride = b.integer(item_units(array));
  for (size_t axis = extents.size(); axis-- > 0;) {
    array.axes[axis] = {extents[axis], stride};
    stride = b.shallow(b.pool.mul(stride, extents[axis]));
  }
  return array;
}

Array contiguous_view(Builder& b, const Element& element, Expr pointer, const std::vector<Expr>& extents) {
  return with_extents(b, bare_view(b, element, pointer), extents);
}

Array constant_view(Builder& b, const host::ConstantArray& contents, std::string_view name) {
  std::string bytes = contents.bytes;
  Scalar unit = unit_of(contents.element);
  if (contents.element.record != nullptr) {
    // As words, so that their fields are aligned.
    unit = Scalar::UInt64;
    bytes.resize((bytes.size() + 7) / 8 * 8);
  }
  std::vector<Expr> extents;
  for (const int64_t extent : contents.shape) extents.push_back(b.integer(extent));
  Array array = contiguous_view(b, contents.element, b.constant_table(unit, std::move(bytes), name), extents);
  array.constant = true;
  return array;
}

Value input_value(Builder& b, const ir::Input& input) {
  ir::Pool& pool = b.pool;
  const DataType& type = input.type;
  if (type.kind == DataType::Kind::Value) {
    if (type.element.record != nullptr) {
      require_few_numbers(b, type.element);
      return SlotReader(b, input).element(type.element, 0);
    }
    const Scalar scalar = type.element.scalar;
    const ir::Type part{part_of(scalar)};
    Number number =
        widen(b, scalar, pool.slot(input.slot, part), is_complex(scalar) ? pool.slot(input.slot + 1, part) : nullptr);
    return type.python ? as_python(b, number) : number;
  }
  const Expr pointer = pool.slot(input.slot, ir::pointer_to(unit_of(type.element)));
  if (type.kind == DataType::Kind::Ragged) {
    Ragged rows{type.element, pointer, {}, b.integer(0), b.integer(1), pool.slot(input.ragged_rows_slot(), ir::kInt64)};
    for (int level = 0; level + 1 < type.rank; ++level) {
      rows.offsets.push_back(pool.slot(input.ragged_offsets_slot(level), ir::pointer_to(Scalar::Int64)));
    }
    return rows;
  }
  Array array = bare_view(b, type.element, pointer);
  for (int axis = 0; axis < type.rank; ++axis) {
    array.axes.push_back({input_extent(b, input.extent_slot(axis)),
                          pool.mul(pool.slot(input.stride_slot(axis), ir::kInt64), b.integer(item_units(array)))});
  }
  return array;
}

Expr size_of(Builder& b, const Array& array) {
  Expr size = b.integer(1);
  for (const Array::Axis& axis : array.axes) size = b.shallow(b.pool.mul(size, axis.extent));
  return size;
}

Expr position_in(Builder& b, const Number& index, Expr extent, std::string_view what) {
  Expr position = b.pool.convert(index.real, ir::kInt64);
  if (index.grade == Grade::Int && !index.is_unsigned) position = b.pool.make(Op::WrapIndex, {position, extent});
  const Expr inside = b.pool.make(Op::InBounds, {position, extent});
  if (b.must_check(inside)) {
    b.check(inside, "IndexError",
            Message("index ")
                .add(index)
                .add(" is out of bounds for ")
                .add(what)
                .add(" with size ")
                .add(extent)
                .add(b.numba ? "; `cuda.jit(checked=False)` leaves indices unchecked, as Numba does" : ""));
  }
  return position;
}

Expr range_length(Builder& b, Expr start, Expr stop, Expr step) {
  ir::Pool& pool = b.pool;
  Expr length = pool.sub(stop, start);
  if (ir::as_integer(step) != 1) {
    const Expr sign = pool.select(pool.less(step, b.integer(0)), b.integer(-1), b.integer(1));
    length = pool.add(pool.make(Op::FloorDiv, {pool.sub(length, sign), step}), b.integer(1));
  }
  return b.shallow(pool.make(Op::Max, {length, b.integer(0)}));
}

// The distance is marked and not the length, whose low bits are wrong too when the distance wraps.
Expr checked_range_length(Builder& b, Expr start, Expr stop, Expr step) {
  ir::Pool& pool = b.pool;
  const Expr distance = pool.sub(stop, start);
  Expr fits = result_fits(pool, Op::Sub, stop, start);
  if (ir::as_integer(step) != 1)
    fits = pool.both(fits,
                     pool.both(pool.less(b.integer(INT64_MIN), distance), pool.less(distance, b.integer(INT64_MAX))));
  const Expr whole =
      mark_result(b, distance, fits, "the ends of this range are 2**63 or more apart, so its length cannot be found");
  return range_length(b, b.integer(0), whole, step);
}

Selection select_slice(Builder& b, const Value& slice, Expr extent) {
  ir::Pool& pool = b.pool;
  const Expr zero = b.integer(0);
  const auto part = [&](const Value& given, Expr if_none, FunctionRef<Expr(Expr)> adjust) {
    if (given.is<None>()) return if_none;
    if (!given.is<Maybe>()) return adjust(slice_bound(b, given));
    return pool.select(given.as<Maybe>().present, adjust(slice_bound(b, given.items[0])), if_none);
  };
  const Expr step = part(slice.items[2], b.integer(1), [](Expr given) { return given; });
  if (slice.items[0].is<None>() && slice.items[1].is<None>() && ir::as_integer(step) == 1) return {zero, step, extent};
  b.check(pool.make(Op::NotEqual, {step, zero}), "ValueError", "slice step cannot be zero");
  const Expr backward = pool.less(step, zero);
  const Expr lowest = pool.select(backward, b.integer(-1), zero);
  const Expr highest = pool.add(extent, lowest);
  const auto clamp = [&](Expr given) {
    const Expr wrapped = pool.make(Op::WrapIndex, {given, extent});
    return b.let(pool.make(Op::Min, {pool.make(Op::Max, {wrapped, lowest}), highest}));
  };
  const Expr start = part(slice.items[0], pool.select(backward, highest, lowest), clamp);
  const Expr stop = part(slice.items[1], pool.select(backward, lowest, highest), clamp);
  const Expr count = b.let(range_length(b, start, stop, step));
  note_width(b, count, slice, step);
  return {start, step, count};
}

Array element_at(Builder& b, Array array, int axis, Expr position) {
  array.offset = b.shallow(b.pool.along_axis(array.offset, position, array.axes[axis].stride));
  array.axes.erase(array.axes.begin() + axis);
  return list_item(b, std::move(array));
}

Value row_at(Builder& b, const Ragged& rows, Expr position) {
  const Expr row = b.pool.add(rows.first, b.pool.mul(position, rows.step));
  if (rows.offsets.size() == 1 && !rows.storage.is_ordinary()) return list_item(b, stored_row(b, rows, row));
  const Expr begin = b.load(rows.offsets[0], row);
  const Expr count = b.pool.sub(b.load(rows.offsets[0], b.pool.add(row, b.integer(1))), begin);
  if (rows.offsets.size() > 1) {
    return list_item(Ragged{rows.element,
                            rows.data,
                            {rows.offsets.begin() + 1, rows.offsets.end()},
                            begin,
                            b.integer(1),
                            count,
                            rows.storage,
                            rows.rectangular});
  }
  Array array = contiguous_view(b, rows.element, rows.data, {count});
  array.offset = b.pool.mul(begin, array.axes[0].stride);
  array.storage = rows.storage;
  return list_item(b, std::move(array));
}

Array field_view(Builder& b, Array array, const Field& field) {
  array.element = field.element;
  array.offset = b.pool.add(array.offset, b.integer(field.offset_bytes));
  array.alignment_bytes = aligned_to(array.alignment_bytes, field.offset_bytes);
  int64_t stride_bytes = size_bytes(field.element);
  if (field.element.record != nullptr) array.alignment_bytes = aligned_to(array.alignment_bytes, stride_bytes);
  const int outer = array.rank();
  for (size_t axis = field.shape.size(); axis-- > 0;) {
    array.axes.insert(array.axes.begin() + outer, {b.integer(field.shape[axis]), b.integer(stride_bytes)});
    stride_bytes *= field.shape[axis];
  }
  return array;
}

Location location_of(Builder& b, const Array& array) {
  const ir::Type type = ir::pointer_to(unit_of(array.element));
  if (array.pointer->type == type) return {array.pointer, array.offset};
  return {b.pool.bitcast(b.pool.make(Op::Advance, {array.pointer, array.offset}), type), b.integer(0),
          array.alignment_bytes < size_bytes(type.scalar)};
}

Expr address_of(Builder& b, const Array& array) {
  const Expr offset_bytes = b.pool.mul(array.offset, b.integer(size_bytes(array.pointer->type.scalar)));
  return b.pool.add(b.pool.bitcast(array.pointer, ir::kInt64), offset_bytes);
}

bool is_time(const Element& element) {
  return element.record != nullptr &&
         (element.record->name.starts_with("datetime64[") || element.record->name.starts_with("timedelta64["));
}

Value read(Builder& b, const Array& array) {
  if (array.axes.empty() && is_time(array.element)) return snapshot(b, array);
  if (!array.axes.empty() || array.element.record != nullptr) return array;
  return as_element_of(b, array, is_encoded(array) ? read_encoded(b, array) : load_number(b, array));
}

Value snapshot(Builder& b, const Array& array) {
  b.spend(Work::Data, Budget::kNodeSteps);
  if (!array.axes.empty()) {
    Value result = Tuple{Tuple::Form::Field};
    for (int64_t i = 0; i < ir::as_integer(array.axes[0].extent).value(); ++i) {
      result.items.push_back(snapshot(b, element_at(b, array, 0, b.integer(i))));
    }
    return result;
  }
  if (array.element.record == nullptr) return read(b, array);
  require_few_numbers(b, array.element);
  Value result = Struct{array.element};
  for (const Field& field : array.element.record->fields)
    result.items.push_back(snapshot(b, field_view(b, array, field)));
  return result;
}

void store_number(Builder& b, const Array& place, const Number& given) {
  require_list_holds(b, place, given);
  const Number number = storable(b, given, place.element.scalar);
  if (is_encoded(place)) return store_encoded(b, place, number);
  const Location at = location_of(b, place);
  const auto store = [&](Expr index, Expr value) {
    b.emit({.kind = ir::Kind::Store, .operands = {at.pointer, index, value}, .misaligned = at.misaligned});
  };
  const Scalar scalar = place.element.scalar;
  if (!is_complex(scalar)) return store(at.index, narrow(b, number, scalar));
  const Number parts = cast(b, number, scalar);
  store(at.index, parts.real);
  store(b.pool.add(at.index, b.integer(1)), parts.imag);
}

}  // namespace cudapy::check
