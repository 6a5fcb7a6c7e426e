#pragma once

#include <array>
#include <optional>

#include "compiler/schedule/reuse.h"

namespace cudapy::opt {

/// A loop that only adds the product of a row's number and a column's: 16-bit floats to a float32, or bytes to an
/// int32.
struct NarrowProduct {
  /// By side: their bits, as uint16 or uint8, and what those mean.
  std::array<ir::Expr, 2> factors{};
  std::array<Scalar, 2> types{};
  bool subtracts = false;
  /// A factor is 0 where a guard skips the iteration. That is wrong if the other is not finite, and gives a NaN.
  bool is_guarded = false;

  bool has_floats() const { return is_float(types[0]); }
};

/// Floats need `reorder`.
std::optional<NarrowProduct> find_narrow_product(ir::Pool& pool, const MainPath& path, const Reuse& reuse,
                                                 bool reorder);

}  // namespace cudapy::opt
