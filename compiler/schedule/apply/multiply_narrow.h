#pragma once

#include "compiler/schedule/apply/partials.h"
#include "compiler/schedule/narrow_product.h"
#include "compiler/schedule/schedule.h"

namespace cudapy::opt {

bool is_legal(const NarrowTiles& tiles, const Target& target);

/// Writes the kernel in terms of real threads. A block copies the factors of its tile to a ring of stages in shared
/// memory, and the matrix units multiply them. The sums then go through the same memory to the threads that run the
/// rest of the kernel. prelude/matrix.h gives the layouts.
Mapping multiply_narrow(Draft& draft, const MainPath& path, const Reuse& reuse, const NarrowProduct& product,
                        const NarrowTiles& tiles, Partials* partials);

}  // namespace cudapy::opt
