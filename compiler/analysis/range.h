#pragma once

#include <algorithm>

#include "compiler/ir/expr.h"

namespace cudapy::opt {

using Wide = __int128;

/// The whole numbers from `low` to `high`. Arithmetic on ranges does not wrap; it saturates far beyond 64 bits.
struct Range {
  Wide low = 0;
  Wide high = 0;

  static Range of(ir::Type type);

  bool within(const Range& other) const { return low >= other.low && high <= other.high; }
  bool fits(ir::Type type) const { return within(of(type)); }
  bool is_point() const { return low == high; }
  Wide magnitude() const { return std::max(-low, high); }
  bool operator==(const Range&) const = default;
};

Range operator+(const Range& a, const Range& b);
Range operator-(const Range& a);
Range operator*(const Range& a, const Range& b);
inline Range hull(const Range& a, const Range& b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
/// Ranges that do not meet describe code that never runs, for which any answer is right: this gives `a`.
Range intersect(const Range& a, const Range& b);

/// What the integer operation `e` gives, wrapping included, on operands within these ranges. Not for leaves.
Range range_of_operation(ir::Expr e, const Range& first, const Range& second);

}  // namespace cudapy::opt
