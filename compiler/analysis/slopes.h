#pragma once

#include "compiler/analysis/addresses.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {

/// Stands for a slope that is not known, as of an index that comes from data.
constexpr int64_t kFar = 1 << 20;

/// How far an access moves, mostly, when one variable goes up by 1. An estimate, for choosing among plans.
class Slopes {
 public:
  Slopes(ir::Expr variable, const ir::Block& body);

  /// In bytes.
  int64_t of(const Axes& axes);

 private:
  int64_t of(const Polynomial& p, int depth = 4);
  int64_t of_atom(ir::Expr atom, int depth);

  ir::Expr variable_;
  ir::Dependence varies_;
  ir::ExprMap starts_;
  Polynomials polynomials_;
};

}  // namespace cudapy::opt
