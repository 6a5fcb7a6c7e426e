#pragma once

#include <vector>

#include "compiler/schedule/terms.h"

namespace cudapy::opt {

/// A running minimum or maximum that keeps the first of equals and passes over NaN, as Python's do.
struct Selection {
  /// Among the phase's carried values: the key, and then what is replaced with it, such as its index.
  std::vector<size_t> members;
  bool is_maximum = false;
  /// Whether an iteration replaces them.
  ir::Expr wins = nullptr;
};

/// How the lanes of a row can share one loop.
struct Fold {
  /// If not, each lane runs whole iterations, and all that the loop carries is in `selections`.
  bool in_order = false;
  std::vector<Selection> selections;

  /// In order: the lanes compute these, and one lane of the row computes `steps` from them.
  std::vector<Term> terms;
  /// The next carried values, and then the value of each write that depends on them.
  std::vector<ir::Expr> steps;

  /// The shared memory that one iteration takes.
  int64_t bytes = 0;
};

/// One for each phase.
std::vector<Fold> find_folds(ir::Pool& pool, const MainPath& path);

inline bool is_folded(const MainPath& path, const Write& write) {
  return (path.sources_of(write.value) & kCarried) != 0;
}

}  // namespace cudapy::opt
