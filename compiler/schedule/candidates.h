#pragma once

// All the policy of schedules. The constants were measured on an H200 with benchmarks/run.py --suites expert.

#include <optional>
#include <variant>
#include <vector>

#include "compiler/schedule/folds.h"
#include "compiler/schedule/reuse.h"
#include "compiler/schedule/schedule.h"

namespace cudapy::opt {

/// What a schedule is chosen from.
struct Summary {
  Summary(ir::Pool& pool, MainPath found)
      : path(std::move(found)), reuse(find_reuse(pool, path)), folds(find_folds(pool, path)) {}

  MainPath path;
  std::optional<Reuse> reuse;
  std::vector<Fold> folds;
};

/// The schedules that should beat one of the user's threads to a real one, the likeliest first. Some may not be legal.
std::vector<Schedule> candidates(const Summary& summary, const LaunchFacts& launch);

}  // namespace cudapy::opt
