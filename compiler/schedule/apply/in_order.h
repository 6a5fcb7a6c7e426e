#pragma once

#include <span>

#include "compiler/schedule/apply/partials.h"

namespace cudapy::opt {

/// One real thread runs these iterations of `thread`'s loop, `run` at a time while it can, and gives the results.
/// `prepare` sees the threads of each such run first, with its offset in the stretch.
Exprs run_in_order(
    Draft& draft, const PathThread& thread, const Phase& phase, const Partials::Stretch& stretch, Exprs values,
    int64_t run,
    FunctionRef<void(std::span<PathThread>, ir::Expr offset)> prepare = [](std::span<PathThread>, ir::Expr) {});

}  // namespace cudapy::opt
