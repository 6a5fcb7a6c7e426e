#pragma once

#include <array>
#include <optional>
#include <vector>

#include "compiler/schedule/terms.h"

namespace cudapy::opt {

/// A loop whose threads form a table, in which each term serves a whole row or a whole column.
struct Reuse {
  struct Side {
    /// The fastest first.
    std::vector<int> axes;
    /// A bit for each of them.
    uint32_t mask = 0;
    /// They do not depend on the other side's axes.
    std::vector<Term> terms;
    /// Its loads lie side by side from one iteration to the next, and not from one thread to the next.
    bool along_loop = false;
    /// How many of them one access can load.
    int64_t run = 1;
    /// For each carried value, whether it differs along this side. If not, the side's threads can share it.
    std::vector<bool> varies;
  };

  /// Rows, then columns. What the kernel stores lies side by side along a row, if either.
  std::array<Side, 2> sides;
  /// The other axes, which choose among tables.
  std::vector<int> batch;
  /// The phase's, in terms of the terms.
  std::vector<ir::Expr> next;
  /// Of the loop's results: if false, `next` may not have given what the kernel as written does.
  ir::Expr accepts = nullptr;
  /// All that remains is one float64 multiply-add, of a row's term and a column's.
  bool suits_matrix_units = false;
  bool subtracts = false;
  /// A guard compares the two sides, so many tiles have nothing to do.
  bool is_triangular = false;
};

std::optional<Reuse> find_reuse(ir::Pool& pool, const MainPath& path);

/// `path` with all its loops but the last as a preface, if that one then has a table, and each earlier result is the
/// same for a whole row or column of it. So it is with the means that a covariance starts from.
std::optional<MainPath> with_preface(ir::Pool& pool, MainPath path);

/// A path with one loop, and its table.
struct Table {
  MainPath path;
  Reuse reuse;
};

/// One for each loop of `path`, if all have the same sides, and only the start of the next uses a loop's results. So it
/// is where two loops add products to one sum. Otherwise none.
std::vector<Table> as_chain(ir::Pool& pool, const MainPath& path);

}  // namespace cudapy::opt
