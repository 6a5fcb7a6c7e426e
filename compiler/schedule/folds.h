#pragma once

#include <vector>

#include "compiler/schedule/terms.h"

namespace cudapy::opt {

/// A running minimum, maximum or latest value, which any iterations may seek apart from the others.
struct Selection {
  /// Whether a later value replaces an earlier one that it is less than, equal to or greater than; or where only the
  /// earlier is a NaN, or only the later, or both.
  struct Rule {
    bool less, equal, greater, earlier_nan, later_nan, both_nan;
  };

  /// Among the phase's carried values: the key, and then what is replaced with it, such as its index.
  std::vector<size_t> members;
  /// What an iteration offers for each, and whether it replaces them.
  std::vector<ir::Expr> offered;
  ir::Expr wins = nullptr;
  Rule rule{};

  ir::Expr prefers(ir::Pool& pool, ir::Expr earlier, ir::Expr later) const;
};

/// A carried value to which each iteration only adds, multiplies or applies a logical operation.
struct Total {
  size_t member = 0;
  ir::Op op = ir::Op::Add;

  ir::Expr identity(ir::Pool& pool, ir::Type type) const;
};

/// How the lanes of a row can share one loop.
struct Fold {
  /// If not, each lane runs whole iterations, and all that the loop carries is in `selections` and `totals`.
  bool in_order = false;
  std::vector<Selection> selections;
  std::vector<Total> totals;

  /// In order: the lanes compute these, and one lane of the row computes `steps` from them.
  std::vector<Term> terms;
  /// The next carried values, and then the value of each write that depends on them.
  std::vector<ir::Expr> steps;

  /// The shared memory that one iteration takes.
  int64_t bytes = 0;

  /// The outcome of two sets of iterations, from that of each. An outcome has the carried values, and then for each
  /// selection the int32 number of the iteration that last won, or -1.
  std::vector<ir::Expr> merged(ir::Pool& pool, std::vector<ir::Expr> ours, const std::vector<ir::Expr>& theirs) const;
  /// The outcome of no iterations. The totals have their initial values only where `is_first` holds.
  std::vector<ir::Expr> empty_outcome(ir::Pool& pool, std::vector<ir::Expr> initial, ir::Expr is_first) const;
};

/// One for each phase. Floats make totals only with `reorder`.
std::vector<Fold> find_folds(ir::Pool& pool, const MainPath& path, bool reorder);

/// Leaves out what `steps` do only where the counter's low bits are 0, as NumPy's sums do. A fold is written out, so
/// that costs next to nothing.
std::vector<ir::Expr> usual_steps(const Phase& phase, std::vector<ir::Expr> steps);

bool any_in_order(const std::vector<Fold>& folds);

inline bool is_folded(const MainPath& path, const Write& write) {
  return (path.sources_of(write.value) & kCarried) != 0;
}

}  // namespace cudapy::opt
