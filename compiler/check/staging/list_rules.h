#pragma once

// A list of the host's is passed as an array. Where the two would differ, the kernel does as the list would, or is
// refused. These rules judge one operation each, and leave marks for those of list_copies.h.

#include "compiler/check/values/builder.h"

namespace cudapy::check {

struct Checker;

/// The `index` of a Let that renames a pointer, to say what is reached through the new name.
enum class ListMark : uint8_t {
  None,
  Numbers,      ///< A slice of numbers, which Python would have copied.
  Items,        ///< A slice of rows or records, which Python would have put in a new list.
  Item,         ///< A row or a record, which in Python outlives its place in the list.
  Replacement,  ///< The target of an assignment that replaces rows or records.
  ReadAtOnce,   ///< The source of an assignment, all of which counts as read here.
};

/// For a view that has just lost its first axis.
Array list_item(Builder& b, Array item);
Ragged list_item(Ragged item);

/// The `view` that `index` selects from `base`, as the value of an expression.
Value list_selection(Checker& c, const Value& base, const Value& index, Value view);

/// `base[index] = source`, where that selects `target`. It is `store` for anything but a list.
void store_selected(Checker& c, const Value& base, const Value& index, Operand target, Operand source);

/// Fails if `base[index] += ...`, which selects several elements, would act on a list as a whole.
void refuse_update_of_list(Checker& c, const Value& base, const Value& index, Span span);

/// Checks that the number would come back the same from `place`, if that is in a list with no declared type.
void require_list_holds(Builder& b, const Array& place, const Number& number);

}  // namespace cudapy::check
