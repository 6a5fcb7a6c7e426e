#pragma once

#include "compiler/schedule/apply/draft.h"

namespace cudapy::opt {

/// Runs what follows the path's one loop for some neighbouring threads, whose results these are. A thread that is not
/// on the path runs the kernel as written.
void finish_run(Draft& draft, const MainPath& path, FunctionRef<PathThread(ir::Expr copy)> thread_at,
                const std::vector<Exprs>& results);

/// The stores before the loop, and what follows it.
ir::Block rest_of(const MainPath& path);

/// Puts the results of some threads in local arrays, one for each of the loop's, so that a loop can take them in turn.
Exprs keep_results(Draft& draft, const std::vector<Exprs>& results);
/// Of `count` threads from `first` on.
std::vector<Exprs> kept_results(Draft& draft, const Phase& phase, const Exprs& kept, ir::Expr first, int64_t count);

}  // namespace cudapy::opt
