#pragma once

// Ints whose value in Python is past what a signed 64-bit integer holds: see `Number::is_unsigned` and
// `Number::excess`.

#include <optional>

#include "compiler/check/builder.h"

namespace cudapy::check {

/// `int()` of a uint64.
Number unsigned_int(Builder& b, ir::Expr bits);
/// Such an int as the uint64 that it came from; any other number as it is.
Number by_value(Builder& b, const Number& x);
/// Whether it is an integer that is known now not to be negative.
bool is_natural(const Number& x);
/// `x op y` on ints, if the operator must treat an unsigned one in a way of its own. The operands have been checked.
std::optional<Number> unsigned_binary(Builder& b, syntax::BinaryOp op, const Number& x, const Number& y);

/// The `excess` of `result`, which is `x op y`.
double excess_of(syntax::BinaryOp op, const Number& x, const Number& y, const Number& result);
/// For a use of `x` that its low 64 bits do not determine.
void warn_if_wrapped(Builder& b, const Number& x);

}  // namespace cudapy::check
