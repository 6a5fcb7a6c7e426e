// What only graphs and hand-written CUDA ask of a device.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "runtime/graph.h"

namespace cudapy::runtime {

class BackEnd {
 public:
  virtual ~BackEnd() = default;

  // A step with the same effect as `work`, as quick to queue as the device can make it. It is ordered with the default
  // stream, whichever stream it is given.
  virtual Step compile_graph(const Step& work) = 0;
  // An `extern "C"` kernel. On the CPU device the text must have a CPY_ENTRY for it.
  virtual std::optional<Function> find_kernel(const Module& module, const std::string& name) = 0;
  // A variable's memory, which lives as long as the module; empty if there is none of that name.
  virtual std::span<std::byte> find_variable(const Module& module, const std::string& name) = 0;
};

inline BackEnd& back_end_of(Device& device) { return dynamic_cast<BackEnd&>(device); }

}  // namespace cudapy::runtime
