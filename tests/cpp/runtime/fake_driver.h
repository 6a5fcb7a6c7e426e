// A stand-in for libcuda that keeps the driver's rules, and notes each one that is broken.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace cudapy::runtime::fake {

// Work runs as late as the rules allow: only when the host asks about it, and then only it and what it waits for.
// So a missing dependency shows as a use of memory that does not exist yet, or no longer does.
struct Gpu {
  int version = 13000;
  int architecture_major = 9;
  bool has_pools = true;
  CUresult init_result = CUDA_SUCCESS;
  CUresult launch_result = CUDA_SUCCESS;
  std::string missing_symbol;
  std::size_t memory_bytes = 256 << 20;
  std::function<bool()> is_stuck;                    // While it holds, no kernel ends.
  std::function<void(void* first_argument)> kernel;  // Every kernel takes one pointer.
  CUstream capturing = nullptr;

  std::size_t used_bytes = 0;
  int live_handles = 0;
  int modules = 0;
  std::string last_image;
  std::vector<std::string> violations;
};

// Starts afresh.
Gpu& reset();
// Knows the exported names of today's ABI only.
void* find_symbol(const char* name);
// The calling thread's stack of contexts.
std::vector<CUcontext>& contexts();
// PyTorch's streams are non-blocking, and CuPy's blocking.
CUstream foreign_stream(bool blocking = false);

}  // namespace cudapy::runtime::fake
