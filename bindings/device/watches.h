#pragma once

// Memory of whose use the package's gradients must be told: that which holds differentiated values, and that which a
// backward pass will read. Everything needs the GIL.

#include <cstdint>

#include "runtime/allocation.h"

namespace cudapy::bindings {

/// While it is 0, nothing is watched and no fused function is running, so work on arrays need ask nothing more.
inline int64_t watcher_count = 0;

/// Has the writes to an allocation reported for as long as it lives. It does not keep the allocation alive.
class Watch {
 public:
  explicit Watch(runtime::Allocation& memory);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  /// Null if there is none.
  static const Watch* of(const runtime::Allocation* memory);

  /// No other has had it.
  int64_t number() const { return number_; }
  bool sees_reads = false;

 private:
  const runtime::Allocation* key_;
  std::weak_ptr<runtime::Allocation> memory_;
  int64_t number_;
};

/// Whether that use is to be reported. All are, while a checkpoint is being recorded.
bool is_watched(const runtime::Allocation* memory, bool written);

/// Before a graph that touches the memory is launched.
void report_graph_use(const runtime::Allocation* memory, bool written);

}  // namespace cudapy::bindings
