#pragma once

#include "compiler/schedule/apply/partials.h"
#include "compiler/schedule/reuse.h"

namespace cudapy::opt {

bool is_legal(const StagedTiles& tiles, const Reuse& reuse, const Target& target);

/// Writes the kernel in terms of real threads. A block stages the loop's terms in shared memory, the next iterations'
/// while it uses the last, and each thread runs the rest of the loop for its own tile. That is done for all of the
/// block's tile, edges too; afterwards a thread that was not on the path runs the kernel as written.
Mapping stage_tiles(Draft& draft, const MainPath& path, const Reuse& reuse, const Fold& fold, const StagedTiles& tiles,
                    Partials* partials);

}  // namespace cudapy::opt
