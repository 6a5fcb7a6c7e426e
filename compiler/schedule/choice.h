#pragma once

#include <optional>
#include <vector>

#include "compiler/passes/context.h"
#include "compiler/schedule/summary.h"

namespace cudapy::opt {

struct SharedChoice {
  /// Empty if the loops are better left unshared.
  std::optional<Schedule> chosen;
  /// What else is legal, and worth timing.
  std::vector<Schedule> others;
};

/// Takes the first legal schedule among those `forced`, or else among the candidates.
SharedChoice choose_schedule(const Summaries& summaries, const Context& context, const std::vector<Schedule>& forced);

/// Reports the loops that would get a better schedule under `reorder`, which would give these summaries.
void suggest_reorder(Context& context, const Summaries& summaries, const Summaries& reordered);

/// Reports why a path that could have been shared is not.
void explain_unshared(Context& context, const Summary& summary);

}  // namespace cudapy::opt
