#pragma once

// Whether the element that an update touches tells which thread touches it. If it does, no two threads meet there.

#include <optional>
#include <vector>

#include "compiler/analysis/knowledge.h"

namespace cudapy::opt {

/// One store of an update, with what is known where it stands.
struct Touch {
  /// The element's position along each axis of its array.
  std::vector<Polynomial> positions;
  /// Each is at least 0.
  std::vector<Polynomial> relations;
  ir::NodeMap<Range> ranges;
};

/// A loop's counter or carried value, as its first value plus a number of steps.
struct Progression {
  Polynomial value;
  ir::Expr steps = nullptr;
  /// What `steps` stays below, if that is known.
  std::optional<Polynomial> count;
};

struct Touches {
  std::vector<Touch> all;
  /// The array belongs to a block, whose threads alone can meet in it.
  bool is_shared = false;
  /// Values that are the same in all the threads that can be at these stores at one time.
  std::vector<ir::Expr> steady;
};

/// The condition on a launch's slots under which different threads touch different elements. It is false if there is no
/// proof. Indices are taken not to wrap at 64 bits.
ir::Expr condition_of_keeping_apart(ir::Pool& pool, const Givens& givens, const Touches& touches,
                                    const ir::NodeMap<Progression>& progressions);

}  // namespace cudapy::opt
