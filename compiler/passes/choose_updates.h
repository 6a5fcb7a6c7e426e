#pragma once

#include "compiler/analysis/traits.h"
#include "compiler/passes/report.h"

namespace cudapy::opt {

/// Makes atomic the updates that need one of the separations in `failed`, a set of bits, and the others plain.
void choose_updates(ir::Module& module, uint32_t failed, Report& report);

/// For a kernel that serves any launch on C-contiguous arrays: each update tests its separations as it runs.
void test_separations_in_kernel(ir::Module& module, const Traits& traits);

}  // namespace cudapy::opt
