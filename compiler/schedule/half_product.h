#pragma once

#include <array>
#include <optional>

#include "compiler/schedule/reuse.h"

namespace cudapy::opt {

/// A loop that only adds to a float32 the product of a row's 16-bit float and a column's.
struct HalfProduct {
  /// By side: their bits, as uint16.
  std::array<ir::Expr, 2> factors{};
  bool is_bfloat = false;
  bool subtracts = false;
  /// A factor is 0 where a guard skips the iteration. That is wrong if the other is not finite, and gives a NaN.
  bool is_guarded = false;
};

std::optional<HalfProduct> find_half_product(ir::Pool& pool, const MainPath& path, const Reuse& reuse);

}  // namespace cudapy::opt
