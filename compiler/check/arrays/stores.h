#pragma once

// Storing numbers, records, tuples and views into views.

#include "compiler/check/checker.h"

namespace cudapy::check {

/// Assigns to every element of `target`, as NumPy does.
void store(Checker& c, const Operand& target, const Operand& source);
/// `target op= amount`, where the amount is a number, a tuple or a view.
void update_view(Checker& c, const Operand& target, syntax::BinaryOp op, const Operand& amount);
/// `given`, as a Struct or a field of one holds it.
Value field_value(Checker& c, const Field& field, const Operand& given);
void require_writable(Checker& c, const Operand& array);
/// False, now or at run time, if the two views lie apart.
ir::Expr may_overlap(Checker& c, const Array& x, const Array& y);

}  // namespace cudapy::check
