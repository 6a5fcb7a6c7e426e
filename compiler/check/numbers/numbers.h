#pragma once

// The rules for numbers: their types, conversions and operators.

#include "compiler/check/values/builder.h"

namespace cudapy::check {

ir::Type type_of(Grade grade);
Grade grade_of(Scalar scalar);
/// The float type of each half of a complex number; any other type is its own.
Scalar part_of(Scalar scalar);

/// The unsigned integer of as many bytes, up to 8.
Scalar bits_of(Scalar scalar);
/// The result of arithmetic, which remembers no width.
Number make_number(Grade grade, ir::Expr real, ir::Expr imag = nullptr);
inline Number make_int(ir::Expr e) { return make_number(Grade::Int, e); }
inline Number make_bool(ir::Expr e) { return make_number(Grade::Bool, e); }
Grade python_float(const Builder& b);

/// The number that `real` and `imag`, of the type stored in memory, compute as.
Number widen(Builder& b, Scalar stored, ir::Expr real, ir::Expr imag = nullptr);
/// A 64-bit number as Python's own int, float or complex. Any other stays as it is.
Number as_python(Builder& b, Number number);
/// The real part of `number`, wrapped, truncated or rounded to `stored`, which is not complex. It checks nothing.
ir::Expr narrow(Builder& b, const Number& number, Scalar stored);
/// `number`, once checked for what NumPy would refuse to store in an element of that type.
Number storable(Builder& b, const Number& number, Scalar element);
/// Python's int of a real number, which is truncated.
Number truncated(Builder& b, const Number& number);
/// To a number type. Refuses to drop an imaginary part.
Number cast(Builder& b, const Number& number, const DataType& type);
Number cast(Builder& b, const Number& number, Scalar scalar);

/// A number of the type in which the two meet. Its value means nothing.
Number common_type(Builder& b, const Number& x, const Number& y);
Grade join_grades(const Builder& b, const Number& x, const Number& y);
/// The grade in which a float function takes `number`.
Grade float_grade(const Builder& b, const Number& number);
/// A complex number stays complex.
Number convert(Builder& b, const Number& number, Grade grade, bool complex = false);
/// An integer as int64. It raises from 2**63 up.
ir::Expr to_int(Builder& b, const Number& number);
ir::Expr truth(Builder& b, const Number& number);

/// Not of a power.
ir::Op operation_of(syntax::BinaryOp op);
Number unary(Builder& b, syntax::UnaryOp op, const Number& x);
/// The operator must suit the types: see `suits`.
Number binary(Builder& b, syntax::BinaryOp op, const Number& x, const Number& y);
bool suits(syntax::BinaryOp op, const Number& operand);
/// Whether `binary` can raise a complex number to this power.
bool is_small_integer(const Number& exponent);
/// One of the six comparisons; only `==` and `!=` if either is complex.
ir::Expr compare(Builder& b, syntax::CompareOp op, const Number& x, const Number& y);
Number absolute(Builder& b, const Number& x);
Number select(Builder& b, ir::Expr condition, const Number& then, const Number& otherwise);
/// Python's `min` or `max` of two real numbers.
Number extreme(Builder& b, bool largest, const Number& x, const Number& y);

}  // namespace cudapy::check
