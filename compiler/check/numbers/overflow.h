#pragma once

// One of Python's ints raises OverflowError when it outgrows 64 bits, unless only its low bits can matter, as in a
// hash. That depends on where it goes, so the checker only marks such values, and `check_overflows` decides at the end.
// Whatever is not marked passes on its operands' low bits if it can, and otherwise needs their whole values.
//
// Each `mark_` function gives the int64 to use from then on. They mark nothing in code that is not checked.

#include <string_view>

#include "compiler/check/values/builder.h"

namespace cudapy::check {

/// `value` has the low bits of a result, which is all of it if `fits` holds and its operands were whole.
/// `message` must outlive the builder.
ir::Expr mark_result(Builder& b, ir::Expr value, ir::Expr fits, std::string_view message = {});
/// Only these bits of it are used.
ir::Expr mark_low_bits(Builder& b, ir::Expr value);
/// `x & y`, which is whole if one of them is whole and, as its condition says, not negative.
ir::Expr mark_masked(Builder& b, ir::Expr x, ir::Expr y, ir::Expr x_is_mask, ir::Expr y_is_mask);
/// `x % modulus`, which needs only the low bits of `x` if the modulus turns out to be a power of two.
ir::Expr mark_remainder(Builder& b, ir::Expr x, ir::Expr modulus);

/// Replaces the marks in the builder's module by the checks that they need.
void check_overflows(Builder& b);

}  // namespace cudapy::check
