#pragma once

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Unrolls the short loops whose number of iterations is a constant, so that their accesses can be shared and merged.
/// Another loop whose length is the same in all threads, as `range(idx - r, idx + r)`, is made to count from 0, so that
/// it can be jammed. Says whether it changed anything.
enum class Unrolling : uint8_t {
  None,
  Short,
  Windows,  ///< Longer ones too, whose loads the threads of a tile will share.
  Inner,    ///< Longer ones too that are inside another loop, so that what they load can stay in registers throughout.
};
bool unroll_short_loops(Context& context, ir::Block& body, Unrolling unrolling);

/// Makes each light innermost loop that reads along an aligned array take several steps in one iteration, so that one
/// wide load can serve them; a second loop takes the steps left over. Fewer in a tile of many `copies`. Where each
/// thread has a row of its own, this pays also for stores, for a heavier loop, and for one that first needs a few steps
/// to be aligned. So it does for a heavier loop in which all threads visit the same points.
void unroll_for_wide_loads(Context& context, ir::Block& body, int64_t copies);

}  // namespace cudapy::opt
