#pragma once

#include "compiler/analysis/main_path.h"

namespace cudapy::opt {

/// For a loop over a triangle, such as `range(i + 1)` or `range(i, n)`: the same path, with a loop that counts from 0
/// and does nothing outside the thread's own limits. Threads with different limits can then share their loads.
/// Declines unless the limits are linear in one thread index.
std::optional<MainPath> square_off(ir::Pool& pool, MainPath path);

}  // namespace cudapy::opt
