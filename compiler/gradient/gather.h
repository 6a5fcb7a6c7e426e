#pragma once

// Turns the scatter of an adjoint into a gather. Where the forward kernel loads `a[idx + 1]`, the reversal gives to
// that element, and threads meet. A thread for the element `p` instead runs just the part of the reversal that leads to
// that share, with `idx = p - 1`. The indices and counters that the element does not settle become loops, with a
// running sum. So a stencil's gradient is a stencil, and a product's is two products.

#include <set>
#include <vector>

#include "compiler/gradient/derivatives.h"
#include "compiler/gradient/touches.h"

namespace cudapy::gradient {

struct Gather {
  std::vector<uint32_t> arrays;
  /// It adds to the adjoints.
  ir::Block body;
  /// It stores to them. Nothing unless it reaches every element.
  std::optional<ir::Block> overwriting;
  std::array<ir::Expr, 3> threads{};
  ir::Expr pays = nullptr;
  /// No element has more than one share from a thread, or any from another, so the forward threads would do as well.
  bool is_elementwise = false;
};

/// Gathers all the arrays that it can. `changed` has the memories whose adjoints `body` changes; `touches` are those of
/// `body`. The gathers use neither each other's results nor those of the rest of it.
std::vector<Gather> find_gathers(const ir::Module& module, const Request& request, const Slots& slots,
                                 const Rules& rules, const ir::Block& body, const std::vector<Touch>& touches,
                                 const std::set<uint32_t>& changed);

}  // namespace cudapy::gradient
