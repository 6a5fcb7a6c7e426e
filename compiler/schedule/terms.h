#pragma once

// A loop is cut in two. Its terms do not depend on the iteration before, so any thread may compute them and leave them
// in shared memory. What remains runs in order, for each of the user's threads.

#include <vector>

#include "common/function_ref.h"
#include "compiler/analysis/main_path.h"

namespace cudapy::opt {

struct Term {
  /// Stands for it in what remains. Of 32 or 64 bits.
  ir::Expr name = nullptr;
  ir::Expr value = nullptr;
  int group = 0;
};

/// Puts names in `exprs` for their largest parts to which `group_of` gives a group, which is 0 or more. The conditions
/// of a group share a term, as its bits.
std::vector<Term> cut_terms(ir::Pool& pool, std::vector<ir::Expr>& exprs, FunctionRef<int(ir::Expr)> group_of);

/// Whether it is the same for any carried values, changes with the iteration, and costs more than a load.
bool is_worth_sharing(const MainPath& path, ir::Expr e);

/// The type in which shared memory and shuffles hold a value of `type`.
ir::Type as_word(ir::Type type);

int weight_of(const std::vector<ir::Expr>& exprs);
int64_t bytes_of(const std::vector<Term>& terms);

/// By how many elements `cell` moves as `variable` goes up by 1, where that is a known number.
std::optional<int64_t> step_of(const Cell& cell, ir::Expr variable);
/// Whether that is at most `kLongestStep`, and not 0.
constexpr int64_t kLongestStep = 8;
bool is_along(const Cell& cell, ir::Expr variable);
bool is_along(const Cell& cell, const ThreadAxis& axis);

/// For each carried value, the axes that it depends on in any iteration.
std::vector<uint32_t> axes_of_carried(const MainPath& path, const Phase& phase);

/// All that a loop reads and writes.
std::vector<Cell> cells_of(const MainPath& path, const Phase& phase);
/// Whether a loop's length can differ between threads.
bool is_ragged(const MainPath& path);
/// Whether there is one loop, which stores nothing and reads nothing that was stored before it.
bool has_one_reading_loop(const MainPath& path);
/// The one of `axes` along which the kernel's stores lie side by side, or else the first.
int stored_axis(ir::Pool& pool, const MainPath& path, const std::vector<int>& axes);

/// The reads that `exprs` use. Those in an offset come before the read that has it.
std::vector<ir::Expr> reads_in(const MainPath& path, const std::vector<ir::Expr>& exprs);

}  // namespace cudapy::opt
