#pragma once

// The passes on calls, jumps, branches, loops and checks. Each has a file of its name.

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Puts helpers' bodies in place of their calls, so that later passes see one function. Declines for recursive
/// helpers, and for all but small ones where the kernel would grow too large.
void inline_calls(ir::Module& module);

/// Turns early returns, and `continue`, into branches around what they skip:
///
///     if c: return        becomes     if not c:
///     rest                                rest
///
/// so that a guard looks the same however it is spelled. It copies no code, and leaves the jumps that would need that.
void remove_jumps(ir::Pool& pool, ir::Block& body);

/// `body`, with an Exit from the Scope `label` in place of each Return.
ir::Block returning_to(ir::Label label, ir::Block body);

/// Makes each of the kernel's own returns an exit from one scope around its body, which can then be copied and moved.
void enclose_returns(ir::Module& module);

/// Moves the loads that both arms of a branch start with, and the stores that both end with, out of it; then turns a
/// branch that is left with a little arithmetic into selections.
void convert_branches(ir::Pool& pool, ir::Block& body);

/// Makes a check pass wherever `guard` does not hold.
void predicate_check(ir::Pool& pool, ir::Expr guard, ir::Stmt& check);

/// Turns `while i < n: ...; i += step` into a counted loop, which other passes can hoist from, jam and flatten.
/// Declines unless the limit and the step are fixed, the step is positive, and the counter cannot overflow.
void count_loops(Context& context, ir::Block& body);

/// Turns limits that are cut off at an edge into a guard, so that a short loop is as long in every thread:
///
///     for k in range(max(idx - r, 0), min(idx + r, n)):      becomes     for k in range(idx - r, idx + r):
///                                                                            if 0 <= k < n:
void widen_limits(Context& context, ir::Block& body);

/// Makes one loop of two that are nested, where the counters only walk along arrays whose rows lie end to end. Says
/// whether there were any. Afterwards a position may be beyond its axis, so only a schedule should look at `body`.
bool merge_nests(Context& context, ir::Block& body);

/// Puts one test ahead of each loop that proves the loop's affine checks, and runs a copy without them if it holds.
/// Otherwise the loop runs as it was, and reports the fault. Declines for loops in which threads meet.
void hoist_checks(Context& context, ir::Block& body);

/// Puts each run of checks that have a quick test (see `Stmt::has_quick_test`) behind one branch on all those tests. It
/// comes last, since other passes understand a check better than a branch.
void group_checks(ir::Pool& pool, ir::Block& body);

}  // namespace cudapy::opt
