#pragma once

#include "compiler/schedule/apply/partials.h"
#include "compiler/schedule/schedule.h"

namespace cudapy::opt {

bool is_legal(const SharedRows& rows, const MainPath& path, const std::vector<Fold>& folds, int64_t parts);

/// Writes the kernel in terms of real threads. All the lanes of a row compute what lies between its loops, and share
/// out the iterations. The first lane folds what must keep its order, and runs the rest of the kernel; for a row that
/// is not on the path, it runs the kernel as written. `partials` is null unless the loops are split.
Mapping share_rows(Draft& draft, const MainPath& path, const std::vector<Fold>& folds, const SharedRows& rows,
                   Partials* partials);

/// The last step alone, for a loop whose parts another schedule has run in blocks of this many threads.
Mapping finish_parts(Draft& draft, const MainPath& path, const std::vector<Fold>& folds, int64_t block_threads,
                     Partials& partials);

}  // namespace cudapy::opt
