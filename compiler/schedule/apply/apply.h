#pragma once

#include "compiler/passes/context.h"
#include "compiler/schedule/candidates.h"
#include "compiler/schedule/mapping.h"

namespace cudapy::opt {

bool is_legal(const Schedule& schedule, const Summary& summary, const LaunchFacts& launch);

/// Rewrites the kernel by a legal schedule, and reports it.
Mapping apply(Context& context, const Summary& summary, const Schedule& schedule);

}  // namespace cudapy::opt
