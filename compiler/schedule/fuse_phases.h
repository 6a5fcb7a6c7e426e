#pragma once

#include "compiler/analysis/main_path.h"

namespace cudapy::opt {

/// Makes one loop of several that store nothing and do not use each other's results, such as the three sums of a
/// cosine. It is as long as the longest, and each part stops at its own end.
std::optional<MainPath> fuse_phases(ir::Pool& pool, MainPath path);

}  // namespace cudapy::opt
