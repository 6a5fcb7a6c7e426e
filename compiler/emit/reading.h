#pragma once

// What the emitter finds out about a function that it writes for a person to read.

#include <string>

#include "compiler/ir/module.h"
#include "compiler/ir/node_map.h"

namespace cudapy::emit {

struct Reading {
  /// The nodes that one path through the function uses twice, and that are worth a name.
  ir::ExprSet repeated;
  /// The results of loads that cannot be written where they are used, since that is twice or after a store.
  ir::ExprSet held;
  /// The float nodes whose values a compiler could follow into a sum.
  ir::ExprSet summed;
};

Reading read_ahead(const ir::Function& function);

/// The user's line at `span` as a comment, which nothing in it can end or extend. Empty if it is not the user's.
std::string comment_at(Span span);

}  // namespace cudapy::emit
