#pragma once

#include "compiler/ir/stmt.h"

namespace cudapy::opt {

/// Where a Store stands among the barriers.
struct Stretch {
  /// The threads of a block are in one stretch at a time, since barriers part them.
  uint32_t number = 0;
  /// In the text.
  uint32_t barriers_before = 0;
  /// It ends an update whose load may be on the other side of a barrier.
  bool is_split = false;
};

/// One for each Store, in the order of the text.
std::vector<Stretch> stretches_of(const ir::Block& body);

/// Whether every iteration of the loop reaches a barrier, unless it leaves before it has stored.
bool has_barrier_in_each_iteration(const ir::Stmt& loop);

}  // namespace cudapy::opt
