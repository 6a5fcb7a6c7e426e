#pragma once

// Views of the arrays whose `host::Storage` is not the ordinary one.

#include "compiler/check/values/builder.h"

namespace cudapy::check {

/// As `input_value`.
Value stored_input(Builder& b, const host::Input& given);
/// Row number `row` of the last level.
Array stored_row(Builder& b, const Ragged& rows, ir::Expr row);
/// A view that has the extents of a `rectangular` one, and nothing else of it.
Array outline(Builder& b, const Ragged& rows);

/// Whether the bytes of the view's numbers are other than those of its element, so that it needs the next two.
inline bool is_encoded(const Array& array) { return array.storage.held_as || array.storage.swapped; }
Number read_encoded(Builder& b, const Array& place);
void store_encoded(Builder& b, const Array& place, const Number& number);

}  // namespace cudapy::check
