#pragma once

#include "compiler/schedule/apply/draft.h"
#include "compiler/schedule/reuse.h"

namespace cudapy::opt {

bool can_sweep(const StagedTiles& tiles, const MainPath& table, const Reuse& reuse, const Target& target);

/// Writes the kernel of a `SweptNest` in terms of real threads. A block takes some rows of the table, and moves its
/// tile along them. It leaves each tile's results in shared memory, and one real thread for each row then runs those
/// iterations of the outer loop in order. A thread that was not on the path runs the kernel as written at the end.
Mapping sweep_tiles(Draft& draft, const MainPath& table, const MainPath& outer, const Reuse& reuse,
                    const StagedTiles& tiles);

}  // namespace cudapy::opt
