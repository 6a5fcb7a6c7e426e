#pragma once

#include "compiler/analysis/main_path.h"
#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Keeps a lone loop's sum of small integers in 32 bits, where the launch's loops are too short for it to need more.
/// A thread whose loop is longer after all leaves the path.
void narrow_totals(Context& context, MainPath& path);

}  // namespace cudapy::opt
