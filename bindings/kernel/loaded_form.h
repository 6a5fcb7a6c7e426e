#pragma once

#include <cstdint>
#include <vector>

#include "bindings/kernel/frame.h"

namespace cudapy::bindings {

/// One form, loaded on one device.
struct LoadedForm {
  launch::FormKey key;
  runtime::Device* device = nullptr;
  launch::Mapping mapping;
  std::vector<uint32_t> parameter_slots;
  std::vector<uint32_t> parameter_sizes;
  runtime::Module module;
  uint64_t stack_bytes = 0;
  /// See `Traits::syncs_grid`.
  bool syncs_grid = false;

  /// Queues its steps, for a frame whose slots are filled in.
  void enqueue(Frame& frame, runtime::Stream& stream, runtime::Status& status, bool prints) const;
};

/// The CPU device stands in for an H100, as does null.
opt::Target target_of(const runtime::Device* device);

}  // namespace cudapy::bindings
