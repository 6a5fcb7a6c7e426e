#pragma once

#include "compiler/passes/context.h"
#include "compiler/schedule/summary.h"

namespace cudapy::opt {

/// Of a schedule that shares loops.
bool is_legal(const Schedule& schedule, const Summary& summary, const Facts& facts);

/// Rewrites the kernel by a legal schedule, and reports it.
Mapping apply(Context& context, const Summary& summary, const Schedule& schedule);

}  // namespace cudapy::opt
