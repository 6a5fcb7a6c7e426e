#pragma once

// The passes on loads and stores. Each has a file of its name.

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Replaces a load by the value that an earlier load or store had at that address, unless something that may write
/// there, or that lets another thread's writes in, lies between them. An integer at a fixed place in a
/// constant table becomes a constant.
void share_loads(Context& context, ir::Block& body);

/// Makes one store of a default and its exception:
///
///     out[i] = 0                  becomes     out[i] = 255 if c else 0
///     if c: out[i] = 255
///
/// Declines if anything between the two could see the default, or fault.
void overwrite_stores(Context& context, ir::Block& body);

/// Removes a local array that is only stored to, as one is once `share_loads` has served all its loads.
void remove_unread_arrays(ir::Block& body);

/// Keeps an element that a loop updates in every iteration, as in `c[i, j] += ...`, in a register: it is loaded before
/// the loop and stored after it. Likewise one that an iteration stores and the next loads, as in
/// `y[i, k] = y[i, k - 1] + ...`, whose stores stay. Declines if the loop can fault or jump, or touches that array in
/// any other way.
void carry_cells(Context& context, ir::Block& body);

/// Loads ahead of a `while` loop what no iteration changes, where the loop has checks, past which the back end dares
/// not move a load. The new load has a test of its own, so it is safe even if the loop never comes to the old one.
void raise_loads(Context& context, ir::Block& body);

/// Makes a light innermost loop take several iterations at a time, with their loads first, so that they wait for memory
/// together. Left alone, the back end batches few loads, and none across a check.
///
/// Runs once threads are mapped, and before `narrow_integers`. Checks, stores and atomics keep their order. A load
/// moves only if the loop cannot write what it reads, and never before a check that preceded it in its own iteration.
/// Declines a loop that jumps, cooperates, calls or uses a local array, and one that may raise in an unchecked kernel.
void batch_loads(Context& context, ir::Block& body);

}  // namespace cudapy::opt
