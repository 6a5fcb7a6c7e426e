#pragma once

// The part of a reversal that one element of an adjoint needs. See gather.h.

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "common/function_ref.h"
#include "compiler/gradient/touches.h"

namespace cudapy::gradient {

/// Touches that give in the same loops, at the same positions along the axes that get threads.
struct Route {
  std::vector<Variable> variables;
  /// For the threads' x, y and z.
  std::vector<ir::Expr> positions;

  bool operator==(const Route&) const = default;
};

class Slice {
 public:
  /// `sums` tells, for the number of each touch on the route, which sum it adds to. Nothing if the element does not
  /// settle the route's variables, or if the shares need more than loads of what the reversal leaves alone.
  static std::optional<Slice> of(ir::Pool& pool, const Route& route, std::map<uint32_t, size_t> sums, ir::Block body,
                                 FunctionRef<bool(const ir::Stmt& load)> is_steady);

  /// Appends the code that adds this thread's shares to `totals`, and gives the new ones.
  std::vector<ir::Expr> add_to(ir::Block& out, const std::vector<ir::Expr>& totals) const;

  /// Of slots alone: how many elements have shares, and over how many forward threads each then loops.
  ir::Expr elements() const;
  ir::Expr threads_each() const;
  bool is_elementwise() const { return free_.empty(); }

 private:
  Slice(ir::Pool& pool, std::map<uint32_t, size_t> sums) : pool_(&pool), sums_(std::move(sums)) {}

  bool solve(const Route& route);
  void lift_guards();
  void add_guard(ir::Expr condition);
  bool is_known_outside(ir::Expr e, bool with_free) const;
  bool has_shares(const ir::Stmt& stmt) const;
  std::vector<ir::Expr> add_up(ir::Block& out, const ir::Block& block, std::vector<ir::Expr> totals) const;
  std::vector<ir::Expr> add_in_loops(ir::Block& out, size_t level, const std::vector<ir::Expr>& totals) const;

  ir::Pool* pool_;
  std::map<uint32_t, size_t> sums_;
  ir::Block body_;
  Span span_;
  /// Each settled variable, and its value: an expression of the free ones and of `element_`.
  std::vector<std::pair<Variable, ir::Expr>> settled_;
  std::vector<Variable> free_;
  /// Values that stand for the gathering thread's indices, since the body has the forward thread's.
  std::vector<ir::Expr> element_;
  /// Conditions for having any share, tested outside the loops over the free variables, and inside.
  ir::Expr outer_guard_ = nullptr;
  ir::Expr inner_guard_ = nullptr;
};

}  // namespace cudapy::gradient
