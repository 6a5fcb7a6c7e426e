#include <fmt/core.h>

#include "compiler/check/arrays/views.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/staging/staging.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Op;
using syntax::CompareOp;

constexpr int64_t kNumbersPerRow = 3;
/// A float64 holds every integer below this.
constexpr double kExactIntegers = 0x1p53;

Array with_storage(Array array, const Element& seen, host::Storage storage) {
  array.element = seen;
  storage.row_table = false;
  array.storage = storage;
  if (storage.in_bytes) array.alignment_bytes = 1;
  return array;
}

Array as_held(Array place) {
  place.element = {*std::exchange(place.storage.held_as, std::nullopt)};
  return place;
}

// Between the type that a kernel sees and the one that holds it. Only floats may round.
Number recode(Builder& b, const Number& number, Scalar to) {
  Number real = number;
  if (!is_complex(to)) real.imag = nullptr;
  const Number result = cast(b, real, to);
  Expr fits = b.pool.boolean(true);
  if (result.is_integral()) {
    fits = compare(b, CompareOp::Eq, result, number);
  } else if (number.is_complex() && !result.is_complex()) {
    fits = compare(b, CompareOp::Eq, make_number(number.grade, number.imag), make_int(b.integer(0)));
  }
  const bool may_have_rounded = result.is_integral() ? !number.is_integral() : number.is_integral();
  if (may_have_rounded && size_bytes(to) >= 8 && size_bytes(number.width) >= 8) {
    const Expr size = b.pool.make(Op::Abs, {cast(b, real, Scalar::Float64).real});
    fits = b.pool.both(fits, b.pool.less(size, b.pool.real(kExactIntegers)));
  }
  b.check(fits, "TypeError",
          Message("a list that is passed under two types holds ")
              .add(number)
              .add(fmt::format(", which cannot also be {}; pass a copy as one of them", name_of(to))));
  return result;
}

// The real or the imaginary part of an element, as an unsigned integer.
Array bits_of_part(Builder& b, Array place, int64_t part) {
  const int size = size_bytes(unit_of(place.element));
  place.element = {bits_of(unit_of(place.element))};
  place.offset = b.pool.add(place.offset, b.integer(part * size));
  place.storage.swapped = false;
  return place;
}

// As a uint64.
Expr reverse_bytes(Builder& b, Expr integer, int64_t size) {
  ir::Pool& pool = b.pool;
  const auto constant = [&](int64_t value) { return pool.integer(value, ir::kUInt64); };
  const Expr bits = b.let(pool.convert(integer, ir::kUInt64));
  Expr reversed = constant(0);
  for (int64_t byte = 0; byte < size; ++byte) {
    const Expr taken = pool.both(pool.make(Op::ShiftRight, {bits, constant(8 * byte)}), constant(0xff));
    reversed = pool.either(reversed, pool.make(Op::ShiftLeft, {taken, constant(8 * (size - 1 - byte))}));
  }
  return b.let(reversed);
}

}  // namespace

Value staged_input(Builder& b, const host::Input& given) {
  Value passed = input_value(b, given.input);
  const bool is_ordinary = given.storage.is_ordinary();
  if (auto* rows = std::get_if<Ragged>(&passed.data)) {
    rows->storage = given.storage;
    if (!is_ordinary) rows->element = given.seen.element;
    rows->rectangular = !is_ordinary && given.seen.kind == DataType::Kind::Array;
  } else if (auto* array = std::get_if<Array>(&passed.data)) {
    *array = with_storage(*array, is_ordinary ? array->element : given.seen.element, given.storage);
    if (!is_ordinary || given.is_record) array->axes.resize(given.is_record ? 0 : given.seen.rank);
    if (given.is_record) array->storage.list_depth = 0;
  }
  return passed;
}

Array stored_row(Builder& b, const Ragged& rows, Expr row) {
  const Element passed = host::passed_type({DataType::Kind::Ragged, rows.element}, rows.storage).element;
  const auto entry = [&](int64_t scale, int64_t index) {
    return b.load(rows.offsets[0], b.pool.add(b.pool.mul(row, b.integer(scale)), b.integer(index)));
  };
  Array array = contiguous_view(b, passed, rows.data, {b.integer(0)});
  Array::Axis& axis = array.axes[0];
  if (rows.storage.row_table) {
    const Expr unit = b.integer(size_bytes(unit_of(passed)));
    array.offset = b.pool.make(Op::FloorDiv, {entry(kNumbersPerRow, 0), unit});
    axis.extent = entry(kNumbersPerRow, 1);
    axis.stride = b.pool.make(Op::FloorDiv, {entry(kNumbersPerRow, 2), unit});
  } else {
    const Expr begin = entry(1, 0);
    array.offset = b.pool.mul(begin, axis.stride);
    axis.extent = b.pool.sub(entry(1, 1), begin);
  }
  return with_storage(array, rows.element, rows.storage);
}

Array outline(Builder& b, const Ragged& rows) {
  Ragged whole = rows;
  whole.first = b.integer(0);  // A slice may have no rows, but the list has.
  const Value row = row_at(b, whole, b.integer(0));
  Array array = row.is<Ragged>() ? outline(b, row.as<Ragged>()) : row.as<Array>();
  array.axes.insert(array.axes.begin(), {rows.count, b.integer(0)});
  return array;
}

Number read_encoded(Builder& b, const Array& place) {
  const Scalar scalar = place.element.scalar;
  if (place.storage.held_as) return recode(b, read(b, as_held(place)).as<Number>(), scalar);
  const ir::Type type{part_of(scalar)};
  const auto read_part = [&](int64_t part) {
    const Array raw = bits_of_part(b, place, part);
    const Expr reversed = reverse_bytes(b, read(b, raw).as<Number>().real, size_bytes(type.scalar));
    return type.is_float() ? b.pool.bitcast(b.pool.convert(reversed, {raw.element.scalar}), type)
                           : b.pool.convert(reversed, type);
  };
  const Expr real = read_part(0);
  return widen(b, scalar, real, is_complex(scalar) ? read_part(1) : nullptr);
}

void store_encoded(Builder& b, const Array& place, const Number& number) {
  const Scalar scalar = place.element.scalar;
  if (place.storage.held_as) {
    return store_number(b, as_held(place), recode(b, cast(b, number, scalar), *place.storage.held_as));
  }
  const auto store_part = [&](int64_t part, Expr value) {
    const Array raw = bits_of_part(b, place, part);
    const Expr bits = value->type.is_float() ? b.pool.bitcast(value, {raw.element.scalar}) : value;
    store_number(b, raw, make_number(Grade::UInt64, reverse_bytes(b, bits, size_bytes(raw.element))));
  };
  if (!is_complex(scalar)) return store_part(0, narrow(b, number, scalar));
  const Number parts = cast(b, number, scalar);
  store_part(0, parts.real);
  store_part(1, parts.imag);
}

}  // namespace cudapy::check
