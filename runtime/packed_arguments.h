// A copy of a launch's arguments.
#pragma once

#include <cstring>
#include <vector>

#include "runtime/device.h"

namespace cudapy::runtime {

// Laid out as cpu/entry.h promises.
class PackedArguments {
 public:
  explicit PackedArguments(Arguments arguments) : pointers_(arguments.count) {
    const auto slots = [&](std::size_t k) { return (arguments.sizes[k] + sizeof(Slot) - 1) / sizeof(Slot); };
    std::size_t total = 0;
    for (std::size_t k = 0; k < arguments.count; ++k) total += slots(k);
    slots_.resize(total + 1);
    for (std::size_t k = 0, at = 0; k < arguments.count; at += slots(k++)) {
      pointers_[k] = std::memcpy(&slots_[at], arguments.values[k], arguments.sizes[k]);
    }
  }

  void** pointers() { return pointers_.data(); }

 private:
  struct alignas(16) Slot {
    std::byte bytes[16];
  };

  std::vector<Slot> slots_;
  std::vector<void*> pointers_;
};

}  // namespace cudapy::runtime
