#pragma once

#include "compiler/schedule/apply/draft.h"
#include "compiler/schedule/schedule.h"
#include "compiler/schedule/sliding.h"

namespace cudapy::opt {

bool is_legal(const Windows& windows, const Sliding& sliding);

/// Writes the kernel in terms of real threads, each with several neighbours along the sliding axis. Where those read
/// neighbouring elements, a warp stages their terms in shared memory; otherwise each real thread loads its own.
Mapping slide_windows(Draft& draft, const MainPath& path, const Sliding& sliding, const Windows& windows);

}  // namespace cudapy::opt
