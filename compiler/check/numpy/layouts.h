#pragma once

// Where paths meet, a small array's elements are copied into C order, with no gaps. Whether NumPy has them so travels
// with them, as a bool after the last element of the Gathered, and from there as `Array::has_numpys_strides`.

#include "compiler/check/values/builder.h"

namespace cudapy::check {

/// Of a Number, an Array or a Gathered. It emits nothing.
bool is_surely_in_c_order(const Value& value);
/// Of a Number or an Array.
ir::Expr is_in_c_order(Builder& b, const Value& value);

}  // namespace cudapy::check
