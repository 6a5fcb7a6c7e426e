// The first parameter of a kernel that is written for reading. It has the layout of the first slots of a launch.
#pragma once

#include "base.h"
#include "common/records.h"

namespace cpy {

struct Launch {
  Status* status;
  Word tag;
  i64 stack_bytes, shared_bytes, threads[3], block[3], origin[3];
};

// In a standalone file, a kernel has an array of these, and its tag says which is the launch's. A variable on the
// device cannot start with its own address, so a null `status.fault` stands for the record that follows.
struct Reports {
  Status status = {};
  FaultRecord fault = {};
  u32 end_of_faults = 4;  // Where the next record's `ready` would be.
};

constexpr int kTags = 64;
constexpr int kPrintWords = 1 << 20;

// Asking a processor to hold more threads than it can draws a warning.
constexpr int resident_blocks(int threads, int wanted) {
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
  const int most = 2048 / threads < 32 ? 2048 / threads : 32;
#else
  const int most = 1024 / threads < 16 ? 1024 / threads : 16;
#endif
  return wanted < most ? wanted : most;
}

}  // namespace cpy
