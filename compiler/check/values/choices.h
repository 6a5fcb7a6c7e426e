#pragma once

// Some choices can be made only once the checker has seen what follows them. It then starts again, knowing more.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "compiler/ir/slots.h"

namespace cudapy::check {

struct Choices {
  /// By slot: the extents that the host was asked for, and what it knew. Small ones are constants.
  std::map<uint32_t, std::optional<int64_t>> extents;
  /// The places whose small arrays keep their addresses, since a copy could be told from the original.
  std::set<const void*> pinned;
  /// A slice of constant width must have that width, so that an expression on it is a small array.
  bool slices_are_small = false;
  /// No loop over a tuple becomes a counted loop.
  bool unrolls_tuples = false;
};

/// Thrown to start again.
struct Retry {
  struct Extent {
    ir::Input array;
    int axis = 0;
  };

  Choices choices;
  /// What to ask the host first.
  std::vector<Extent> wanted;
};

}  // namespace cudapy::check
