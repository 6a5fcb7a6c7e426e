#pragma once

// What follows from the memory that a piece of work touches: which reads raise its fault, and whether the call waits.
// Everything needs the GIL. `access_of` gives the Access of an item.

#include <algorithm>
#include <span>

#include "runtime/device.h"

namespace cudapy::bindings {

struct Access {
  runtime::Allocation* memory;
  bool written;
};

/// What the work writes is spoiled by any fault that spoiled what it reads.
template <typename Items, typename AccessOf>
void inherit_writers(const Items& items, AccessOf access_of) {
  runtime::Writers all;
  for (const auto& item : items) all.add(access_of(item).memory->writers());
  for (const auto& item : items) {
    if (const Access access = access_of(item); access.written) access.memory->writers().add(all);
  }
}

/// Before the next launch of that Status is queued.
template <typename Items, typename AccessOf>
void note_launch(const Items& items, AccessOf access_of, const runtime::Status& status) {
  bool meets_other_threads = false;
  for (const auto& item : items) {
    const Access access = access_of(item);
    meets_other_threads = meets_other_threads || access.memory->writers().has_other_than(status);
    if (access.written) access.memory->writers().add(status, status.next_launch());
  }
  if (meets_other_threads) inherit_writers(items, access_of);
}

/// Passes over an Access that has no memory.
template <typename Items, typename AccessOf>
bool shares_with_host(const Items& items, AccessOf access_of) {
  return std::any_of(items.begin(), items.end(), [&](const auto& item) {
    const runtime::Allocation* memory = access_of(item).memory;
    return memory != nullptr && memory->is_shared_with_host();
  });
}

/// After queuing work that reports no fault: a copy, a fill or a raw kernel. Waits if the host shares its memory.
void finish_call(std::span<const Access> accesses, runtime::Stream& stream);
/// The same for a copy between that memory and pinned memory, which the CPU device waits for.
void finish_pinned_copy(Access access, runtime::Stream& stream);

}  // namespace cudapy::bindings
