#pragma once

#include "compiler/analysis/knowledge.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {

/// An integer that takes every value of an interval: a loop's counter, or a thread index across a tile.
struct Sweep {
  ir::Expr variable = nullptr;
  Polynomial first;
  Polynomial last;
};

/// Polynomials without `sweep.variable`, of which one is at most `p` wherever that lies in its interval. Empty if `p`
/// depends on the variable otherwise than linearly or by a division by a constant.
std::vector<Polynomial> least_over(ir::Pool& pool, Knowledge& known, const Polynomial& p, const Sweep& sweep);

/// What a fast body takes for granted, and the one test that proves it all.
class Requirements {
 public:
  /// Wherever `guard` holds: `p >= 0`; `condition`.
  void add(ir::Expr guard, const Polynomial& p);
  void add(ir::Pool& pool, ir::Expr guard, ir::Expr condition);
  void add(const Requirements& more);

  /// Whether `p >= 0` can be tested without overflow.
  static bool is_testable(Knowledge& known, const Polynomial& p);

  /// Holds only if the requirements do at every point of `sweeps`, over which `least_over` must succeed.
  ir::Expr test(ir::Pool& pool, Knowledge& known, const std::vector<Sweep>& sweeps = {}) const;
  size_t size() const { return bounds_.size() + conditions_.size(); }

 private:
  struct Bound {
    ir::Expr guard;
    Polynomial nonnegative;
  };

  std::vector<Bound> bounds_;
  std::vector<ir::Expr> conditions_;
};

}  // namespace cudapy::opt
