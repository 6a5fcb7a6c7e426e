#pragma once

// The hooks by which host arguments differ from device arrays. Each does nothing special for a device array.

#include "compiler/check/checker.h"

namespace cudapy::check {

// stored_views.cpp: arrays whose `host::Storage` is not the ordinary one.
/// As `input_value`, for any storage.
Value staged_input(Builder& b, const host::Input& given);
/// Row number `row` of the last level.
Array stored_row(Builder& b, const Ragged& rows, ir::Expr row);
/// A view that has the extents of a `rectangular` one, and nothing else of it.
Array outline(Builder& b, const Ragged& rows);

/// Whether the bytes of the view's numbers are other than those of its element, so that it needs the next two.
inline bool is_encoded(const Array& array) { return array.storage.held_as || array.storage.swapped; }
Number read_encoded(Builder& b, const Array& place);
void store_encoded(Builder& b, const Array& place, const Number& number);

// list_rules.cpp: a list is passed as an array. Where the two would differ, the kernel does as the list would, or is
// refused.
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
/// A number that has just been read from `place`: NumPy's, or Python's if that is in a list.
Number as_element_of(Builder& b, const Array& place, Number number);
/// Where paths meet, a view follows the rules of lists if it does on either.
void reconcile_lists(host::Storage& x, host::Storage& y);

// list_copies.cpp
/// A slice, row or record of a list is a view here, where Python has an object of its own. This follows the marks of
/// list_marks.h through the finished module, fails wherever a later store could tell the two apart, and removes them.
/// Whether two lists share rows is known only at launch, so for those it emits checks, which must open the kernel.
/// It tells the host which lists have their rows or records replaced.
void check_list_copies(Checker& c);

}  // namespace cudapy::check
