#pragma once

#include "compiler/schedule/apply/partials.h"
#include "compiler/schedule/reuse.h"

namespace cudapy::opt {

/// `earlier` are the tables whose loops come before that of `path`, in a chain.
bool is_legal(const StagedTiles& tiles, const MainPath& path, const Reuse& reuse, const std::vector<Table>& earlier,
              const Target& target);

/// Writes the kernel in terms of real threads. A block runs a `TileLoop` for all of its tile, edges too; afterwards a
/// thread that was not on the path runs the kernel as written.
Mapping stage_tiles(Draft& draft, const MainPath& path, const Reuse& reuse, const std::vector<Table>& earlier,
                    const Fold& fold, const StagedTiles& tiles, Partials* partials);

}  // namespace cudapy::opt
