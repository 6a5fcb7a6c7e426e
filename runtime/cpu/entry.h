// The contract between the CPU device and a library built from a kernel. Both include this text, so it includes
// nothing.
//
// The library is built from, in order:
//   #define CPY_COOPERATIVE 0 or 1   (BuildOptions::cooperative)
//   #define CPY_FASTMATH 0 or 1
//   this file
//   runtime/cpu/model/*.h, sorted by name, without their `#include "..."` and `#pragma once` lines
//   the kernel's text
//   CPY_ENTRY(name), for each kernel
// It is C++17 without exceptions or RTTI, has hidden visibility, and is linked with libm, libc and libgcc only.
#ifndef CUDAPY_CPU_ENTRY_H
#define CUDAPY_CPU_ENTRY_H

namespace cpy::cpu {

struct Launch {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  void* const* arguments;  // One for each parameter, pointing to its value. Each is aligned to 16 bytes.
};

// What one host thread lends to the blocks that it runs.
struct Worker {
  void* dynamic_shared;  // At least `shared_bytes`, aligned to 128.
  // The size of each fiber's stack; the thread's own is no smaller. It exceeds what `Device::reserve_stack` has
  // promised by more than the 512 KB of local arrays that CUDA allows.
  unsigned long long stack_bytes;
  // The tops (one past the highest byte, aligned to 64) of `count` stacks with guard pages below them, or null if there
  // is no memory. They hold until the entry returns. Cheap after the first call.
  char* const* (*fiber_stacks)(Worker* self, unsigned count);
};

// Runs blocks [first, end), numbered with x fastest. Several threads call it at once, on different ranges.
// Returns false only if `fiber_stacks` failed.
using Entry = bool (*)(const Launch* launch, Worker* worker, unsigned long long first, unsigned long long end);

// The model's CPY_ENTRY(name) defines an Entry called cpy_entry_<name>, as `extern "C"` with default visibility.

}  // namespace cpy::cpu

#endif
