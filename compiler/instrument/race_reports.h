#pragma once

// What a kernel tells the host of a race: see `kRaceError`.

#include "compiler/instrument/watches.h"

namespace cudapy::instrument {

/// The detector's site 1 is the module's site `first`, and a record has so many bits for one.
struct SiteNumbers {
  uint32_t first = 0;
  int bits = 0;
};

/// The number of the launch's blocks along an axis.
ir::Expr blocks_along(ir::Pool& pool, int axis);

ir::Site site_of_access(const ir::Module& module, const ir::Function& function, Span span, const Watch& watch);

/// The function that reports a race in one array, and ends the thread. It takes what the detector's `touch` gave, the
/// access's own site as the detector numbers it, and its address. The detector counts blocks from `first_block`.
ir::Function race_reporter(ir::Module& module, ir::Expr array, SiteNumbers sites, ir::Expr first_block);

}  // namespace cudapy::instrument
