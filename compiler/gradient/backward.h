#pragma once

#include <vector>

#include "compiler/gradient/reverse.h"

namespace cudapy::gradient {

/// Divides a reversal, whose log is settled, among launches, and makes a kernel of each.
std::vector<Step> backward_steps(ir::Module& module, const Memories& memories, const Slots& slots, Reversal reversal);

}  // namespace cudapy::gradient
