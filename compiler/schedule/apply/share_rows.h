#pragma once

#include "compiler/passes/context.h"
#include "compiler/schedule/folds.h"
#include "compiler/schedule/mapping.h"
#include "compiler/schedule/schedule.h"

namespace cudapy::opt {

bool is_legal(const SharedRows& rows, const MainPath& path, const std::vector<Fold>& folds);

/// Whether a loop's length can differ between threads.
bool is_ragged(const MainPath& path);

/// Rewrites the kernel in terms of real threads. All the lanes of a row compute what lies between its loops, and share
/// out the iterations. The first lane folds what must keep its order, and runs the rest of the kernel; for a row that
/// is not on the path, it runs the kernel as written.
Mapping share_rows(Context& context, const MainPath& path, const std::vector<Fold>& folds, const SharedRows& rows);

}  // namespace cudapy::opt
