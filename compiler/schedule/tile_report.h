#pragma once

#include "compiler/schedule/tile_plan.h"

namespace cudapy::opt {

/// Sets the report's first line.
void report_plan(Context& context, const TilePlan& plan);

/// Says, by source line, which accesses of `jammed` are wide, and which checks of `as_written` it still has.
void report_interior(Context& context, const ir::Block& jammed, const ir::Block& as_written);

}  // namespace cudapy::opt
