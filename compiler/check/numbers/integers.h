#pragma once

// Integers are NumPy's, which wrap at 64 bits, or Python's, which are exact. Both compute in 64 bits; where one of
// Python's may have lost higher ones, it is marked for overflow.h to check.

#include <optional>

#include "compiler/check/values/builder.h"

namespace cudapy::check {

bool is_numpy_integer(const Number& x);
/// Whether it is one of Python's ints that an int64 may not hold.
inline bool is_wide(const Number& x) { return x.is_unsigned || x.big != nullptr; }
/// Whether it is an integer that is known now not to be negative.
bool is_natural(const Number& x);

/// The value of an integer or bool that is known now.
std::optional<BigInt> exact_value(const Number& x);
/// One of Python's ints, of at most `BigInt::kMostBits`.
Number python_constant(Builder& b, const BigInt& value);
/// `int(x)`, of an integer or bool.
Number python_int(Builder& b, const Number& x);
/// Its low 64 bits, as an int64, with no claim on the others.
ir::Expr low_bits(Builder& b, const Number& x);

/// The kind of integer in which two meet, without leaves. They are not both bools.
Number common_integer(const Number& x, const Number& y);
/// The leaf that gives `x` as an integer of that kind. It raises if that would change a value that matters.
ir::Expr as_kind(Builder& b, const Number& x, const Number& kind);
/// The same where paths meet, and what joins one of NumPy's integers wraps.
ir::Expr joined_integer(Builder& b, const Number& x, const Number& kind);
Number select_integer(Builder& b, ir::Expr condition, const Number& then, const Number& otherwise);

/// Not `/`, nor a power that is a float, nor a bitwise operator on two bools.
Number integer_binary(Builder& b, syntax::BinaryOp op, const Number& x, const Number& y);
/// `-`, `~` and `abs`. For `~` it is not a bool.
Number integer_unary(Builder& b, ir::Op op, const Number& x);
/// `a op b` on int64s, for Add, Sub or Mul: whether it fits.
ir::Expr result_fits(ir::Pool& pool, ir::Op op, ir::Expr a, ir::Expr b);

}  // namespace cudapy::check
