// Text that was built and loaded on a device.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace cudapy::runtime {

struct BuildOptions {
  bool fastmath = false;
  bool lineinfo = false;
  bool cooperative = false;  // Uses shared memory, barriers or warp operations: the CPU device needs fibers for it.
  bool for_one_architecture = false;     // May use what only this very GPU has, as by sm_90a.
  int max_registers = 0;                 // 0 leaves it to the back end.
  std::vector<std::string> extra_flags;  // For the device's own compiler.
};

struct FunctionAttributes {
  int registers = 0;  // This and the sizes are 0 on the CPU device.
  unsigned max_threads_per_block = 0;
  std::size_t local_bytes = 0;
  std::size_t static_shared_bytes = 0;
};

// A kernel. It lives as long as its Module.
struct Function {
  std::string name;
  void* handle = nullptr;
  FunctionAttributes attributes;
  std::size_t max_dynamic_shared_bytes = 0;  // With the opt-in, which `launch` makes when it is first needed.
};

// May be dropped while its launches are still queued.
struct Module {
  std::vector<Function> functions;  // In the order of the names given to `Device::build`.
  std::shared_ptr<void> code;
};

}  // namespace cudapy::runtime
