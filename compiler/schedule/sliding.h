#pragma once

#include <optional>
#include <vector>

#include "compiler/analysis/knowledge.h"
#include "compiler/schedule/terms.h"

namespace cudapy::opt {

/// A loop in which what one thread reads, its neighbour reads one iteration earlier or later.
struct Sliding {
  /// The thread axis along which they are neighbours, and the others.
  int axis = 0;
  std::vector<int> others;
  /// The terms depend on the place along the axis plus this, 1 or -1, times the innermost counter.
  int direction = 1;
  /// Neighbours along the axis read neighbouring elements, so a warp lies along it. Otherwise it lies across.
  bool is_dense = false;
  std::vector<Term> terms;
  /// These are the same all along the axis, as a filter's weights are.
  std::vector<Term> weights;
  /// The phase's, in terms of both.
  std::vector<ir::Expr> next;
};

std::optional<Sliding> find_sliding(ir::Pool& pool, const MainPath& path, const Givens& givens);

}  // namespace cudapy::opt
