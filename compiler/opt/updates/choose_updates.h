#pragma once

#include "common/function_ref.h"
#include "compiler/opt/report.h"
#include "compiler/opt/traits.h"

namespace cudapy::opt {

/// Puts one arm in place of each update's branch: the one whose number `choose` gives, or neither if that is negative.
void settle_updates(ir::Block& body, FunctionRef<int(ir::Stmt& update)> choose);

/// Makes atomic the updates that need one of the separations in `failed`, a set of bits, and the others plain.
void choose_updates(ir::Module& module, uint32_t failed, Report& report);

/// For a kernel that serves any launch on C-contiguous arrays: each update tests its separations as it runs.
void test_separations_in_kernel(ir::Module& module, const Traits& traits);

}  // namespace cudapy::opt
