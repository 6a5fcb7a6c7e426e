#pragma once

// A launch copies a written host array back whole, which would undo what another thread's launch stored meanwhile. So
// launches that write the same host memory take turns, in the order in which they came. Everything needs the GIL.

#include <cstdint>
#include <memory>
#include <span>

#include "bindings/kernel/frame.h"

namespace cudapy::bindings {

class HostTurn {
 public:
  /// Waits for the turn, without the GIL. Raises what a signal's handler raises.
  explicit HostTurn(std::span<const BoundArray> arrays);
  HostTurn(const HostTurn&) = delete;
  HostTurn& operator=(const HostTurn&) = delete;
  ~HostTurn() { end(); }

  /// False if no host memory is written, or if this thread is within a turn already.
  bool is_taken() const { return claim_ != nullptr; }
  static uint64_t ended_count() { return ended_count_; }

  struct Claim;

 private:
  void end();

  static inline uint64_t ended_count_ = 0;
  std::shared_ptr<Claim> claim_;
};

}  // namespace cudapy::bindings
