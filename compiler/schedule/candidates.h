#pragma once

// All the policy of shared loops. The constants were measured on an H100 and an H200 with benchmarks/run.py --tune.

#include <vector>

#include "compiler/passes/context.h"
#include "compiler/schedule/summary.h"

namespace cudapy::opt {

/// With more threads than 2 to this, the device has enough loads in flight when each is a real one.
constexpr int kFewThreadBits = 14;

/// Some may not be legal.
struct Candidates {
  /// Those that should beat unshared loops, the likeliest first.
  std::vector<Schedule> likely;
  /// Those that might.
  std::vector<Schedule> possible;
};

Candidates candidates(const Summaries& summaries, const Context& context);

/// Schedules that differ from this one in a number or two, for `tune` to time. Some may not be legal.
std::vector<Schedule> neighbours(const Schedule& schedule, const LaunchFacts& launch);

}  // namespace cudapy::opt
