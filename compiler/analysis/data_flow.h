#pragma once

#include <span>
#include <vector>

#include "compiler/ir/module.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {

/// Where each value can come from: through lets, branches, loops and calls.
class DataFlow {
 public:
  explicit DataFlow(const ir::Module& module);
  /// Stops at parameters and at the results of calls. No jump may leave `body`.
  explicit DataFlow(const ir::Block& body);

  /// Empty for a value that its statement makes itself, such as a load.
  const std::vector<ir::Expr>& sources(ir::Expr value) const;

  /// The leaves that can flow into any of `exprs`, by way of the operands for which `follow(node, index)` holds.
  template <class Follow>
  std::vector<ir::Expr> origins(std::vector<ir::Expr> exprs, const Follow& follow) const {
    std::vector<ir::Expr> leaves;
    ir::ExprSet seen;
    while (!exprs.empty()) {
      const ir::Expr e = exprs.back();
      exprs.pop_back();
      if (!seen.insert(e)) continue;
      const std::vector<ir::Expr>& earlier = sources(e);
      exprs.insert(exprs.end(), earlier.begin(), earlier.end());
      if (e->operands.empty() && earlier.empty()) leaves.push_back(e);
      for (size_t i = 0; i < e->operands.size(); ++i) {
        if (follow(e, i)) exprs.push_back((*e)[i]);
      }
    }
    return leaves;
  }

  /// The slots, addresses and allocations that `pointers` can point into.
  std::vector<ir::Expr> roots(std::vector<ir::Expr> pointers) const;

 private:
  void add_block(const ir::Block& body);
  void add(std::span<const ir::Expr> targets, std::span<const ir::Expr> from);

  ir::NodeMap<std::vector<ir::Expr>> sources_;
};

}  // namespace cudapy::opt
