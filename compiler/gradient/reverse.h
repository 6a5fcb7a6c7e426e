#pragma once

#include "compiler/gradient/activity.h"
#include "compiler/gradient/derivatives.h"
#include "compiler/gradient/log.h"

namespace cudapy::gradient {

/// The name of each carried value that only adds up shares, and so does not care in which order its loop runs.
constexpr std::string_view kTotalName = "total";

/// One thread's way back over its work. It touches the adjoints of arrays in three ways, with the arrays' own indices:
/// - an Atomic Add *gives* to the adjoint of an element that was loaded;
/// - an Atomic Exchange *takes* that of one that was stored, and leaves 0;
/// - a Load *reads* that of one that was added to.
/// Every For has the step -1.
struct Reversal {
  ir::Block body;
  Rules rules;
};

Reversal reverse(const NormalForm& form, const Memories& memories, const Activity& activity, const Slots& slots,
                 Log& log);

}  // namespace cudapy::gradient
