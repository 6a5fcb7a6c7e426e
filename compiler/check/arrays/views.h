#pragma once

// Views of memory: indexing and slicing them, and reading and writing their numbers and records.

#include <vector>

#include "compiler/check/values/builder.h"

namespace cudapy::check {

/// What a pointer to such elements points to.
Scalar unit_of(const Element& element);
/// A C-contiguous view from the start of `pointer`, which may point to any type.
Array contiguous_view(Builder& b, const Element& element, ir::Expr pointer, const std::vector<ir::Expr>& extents);
/// The C-contiguous view of that shape which starts where `array` does.
Array with_extents(Builder& b, Array array, const std::vector<ir::Expr>& extents);
Array constant_view(Builder& b, const host::ConstantArray& contents, std::string_view name);
/// The value that the slots of a launch hold.
Value input_value(Builder& b, const ir::Input& input);
/// The size of an element, in the units of the view's offset and strides.
int64_t item_units(const Array& array);
ir::Expr size_of(Builder& b, const Array& array);

/// The position, from 0, that Python's `index` means among `extent` items; checked. `what` ends "out of range for ".
ir::Expr position_in(Builder& b, const Number& index, ir::Expr extent, std::string_view what);
/// How many numbers Python's range has. The step is not 0.
ir::Expr range_length(Builder& b, ir::Expr start, ir::Expr stop, ir::Expr step);
/// The same, for ends that may be too far apart for an int64. A use of it then raises OverflowError.
ir::Expr checked_range_length(Builder& b, ir::Expr start, ir::Expr stop, ir::Expr step);

struct Selection {
  ir::Expr start = nullptr;
  ir::Expr step = nullptr;
  ir::Expr count = nullptr;
};
/// What a Slice takes of `extent` items.
Selection select_slice(Builder& b, const Value& slice, ir::Expr extent);

/// The view without `axis`, at a position known to be in range.
Array element_at(Builder& b, Array array, int axis, ir::Expr position);
/// An Array or a Ragged, at a position known to be in range.
Value row_at(Builder& b, const Ragged& rows, ir::Expr position);
/// A field of each record of `array`.
Array field_view(Builder& b, Array array, const Field& field);

/// The typed pointer and index of a view's first number.
struct Location {
  ir::Expr pointer = nullptr;
  ir::Expr index = nullptr;
  bool misaligned = false;
};
Location location_of(Builder& b, const Array& array);
/// The address of a view's first element, as an int64.
ir::Expr address_of(Builder& b, const Array& array);

/// NumPy's dates and durations come as records, and are values all the same.
bool is_time(const Element& element);
/// The number or time in a view that has no axes. Any other view, and a record, stand for themselves.
Value read(Builder& b, const Array& array);
/// Copies out all of a view whose extents are constants: a Number, a Struct or nested Tuples.
Value snapshot(Builder& b, const Array& array);
void store_number(Builder& b, const Array& place, const Number& given);

}  // namespace cudapy::check
