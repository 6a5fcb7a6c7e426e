#pragma once

// The passes that every form needs, optimised or not. Each has a file of its name.

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Makes atomic the updates that need one of the separations in `failed`, a set of bits, and the others plain.
void choose_updates(ir::Module& module, uint32_t failed, Report& report);

/// For a kernel that serves any launch on C-contiguous arrays: each update tests its separations as it runs.
void test_separations_in_kernel(ir::Module& module, const Traits& traits);

/// Finds the `while` loops that may wait for another thread: those whose conditions depend on an atomic's result, or on
/// memory that the kernel writes. Each polls for a fault, since the thread that it waits for may have ended, and reads
/// a fixed address afresh in every iteration. So that Ctrl-C can end it, a loop with no limit and no effect polls too,
/// and on the CPU device every one. Says whether any loop may wait.
bool poll_waits(Context& context);

/// Gives each helper parameters for the slots and thread indices that it or its callees use, so that afterwards only
/// the kernel has any. The thread that a call passes has the call's site pushed on it.
void pass_ambient_values(ir::Module& module);

/// Makes local and shared arrays start as zeros at the least cost. Every form needs it, before its threads are mapped.
///
/// A shared array is zeroed by the whole block, ahead of the kernel's code and of one barrier. A local array comes with
/// a loop that zeroes it. Either is left out where analysis/first_reads.h proves that nothing can read the zeros, which
/// for a shared array takes a fixed size and a known block.
void zero_arrays(Context& context);

/// For a form that a person will read, once its threads are mapped: writes conditions as expressions, drops the names
/// that are not the user's, and proves what it can of the arithmetic.
void shorten_for_reading(Context& context);

/// Turns each `Op::Axis` into its product and sum. Every form needs it, once it is scheduled.
void flatten_axes(ir::Module& module);

}  // namespace cudapy::opt
