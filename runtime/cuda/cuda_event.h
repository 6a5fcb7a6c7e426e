// Events on a GPU, and the waits that are built on them.
#pragma once

#include "runtime/cuda/context.h"

namespace cudapy::runtime {

// The driver's own waits cannot be interrupted, so these poll, as it does.
class CudaEvent final : public Event {
 public:
  CudaEvent(Device& device, const Context& context, bool timing);

  void record(Stream& stream) override;
  bool done() override;
  void wait() override;
  void hold_back(Stream& stream) override;
  double milliseconds_since(Event& start) override;
  std::uintptr_t handle() const override { return reinterpret_cast<std::uintptr_t>(event_.get()); }

 private:
  Device& device_;
  Context context_;
  std::shared_ptr<CUevent_st> event_;
};

}  // namespace cudapy::runtime
