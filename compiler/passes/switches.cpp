#include "compiler/passes/switches.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

namespace cudapy::opt {
namespace {

// In the order of `Pass`.
constexpr auto kNames = std::to_array<std::string_view>(
    {"share_loads",          "overwrite_stores", "convert_branches",   "recognise_indices",
     "count_loops",          "skip_zeroing",     "hoist_checks",       "flatten_grid_strides",
     "unflatten_index",      "combine_atomics",  "predict_interior",   "unroll_loops",
     "remove_unread_arrays", "carry_cells",      "predicate_branches", "jam",
     "merge_accesses",       "batch_loads",      "raise_divisions",    "split_addresses",
     "narrow_integers",      "restrict_pointers"});
static_assert(kNames.size() == Switches::kCount);

[[noreturn]] void refuse(std::string_view name) {
  std::string message = "no pass called '" + std::string(name) + "' can be skipped; choose from";
  for (const std::string_view known : kNames) message.append(" ").append(known);
  throw std::invalid_argument(message);
}

}  // namespace

Switches Switches::without(std::string_view names) {
  Switches switches;
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(','));
    const auto place = static_cast<size_t>(std::find(kNames.begin(), kNames.end(), name) - kNames.begin());
    if (place == kCount) refuse(name);
    switches.off_.set(place);
    names.remove_prefix(std::min(names.size(), name.size() + 1));
  }
  return switches;
}

}  // namespace cudapy::opt
