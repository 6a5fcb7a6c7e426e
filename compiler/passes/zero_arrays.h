#pragma once

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Makes local and shared arrays start as zeros at the least cost. Every form needs it, before its threads are mapped.
///
/// A shared array is zeroed by the whole block, ahead of the kernel's code and of one barrier. A local array comes with
/// a loop that zeroes it. Either is left out where analysis/first_reads.h proves that nothing can read the zeros, which
/// for a shared array takes a fixed size and a known block.
void zero_arrays(Context& context);

}  // namespace cudapy::opt
