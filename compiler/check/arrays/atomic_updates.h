#pragma once

// How an update is made atomic: by one instruction, by a loop of compare-and-swaps, or under a lock.

#include <optional>

#include "compiler/check/checker.h"

namespace cudapy::check {

struct Update {
  /// The same as one of CUDA's operations, for the types that it suits.
  struct Direct {
    ir::AtomicOp op;
    Number amount;
    /// Of Min and Max: the element is the second operand, which matters to a NaN.
    bool is_reversed = false;
  };

  /// The new value for an old one. It changes nothing, so it can be tried again.
  FunctionRef<Value(const Value& old)> next;
  std::optional<Direct> direct;
};

void update_atomically(Checker& c, const Array& place, const Update& update);
/// For an update that cannot be atomic: raises if threads may meet at it.
void refuse_if_threads_meet(Checker& c, ir::Expr condition, std::string_view cause_and_fix);

}  // namespace cudapy::check
