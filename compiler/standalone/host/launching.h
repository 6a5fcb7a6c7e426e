// What the host functions of a standalone file call. It is C++17, for nvcc, and nothing in it allocates device memory.
#pragma once

#include <atomic>
#include <cstdio>
#include <mutex>
#include <string>

#include "compiler/emit/prelude/launch.h"
#include "compiler/launch/geometry.h"

namespace cudapy::host {

using Describe = std::string(unsigned site, const cpy::Word* values);

// Tag 1 is for graphs, which can run on any stream, and for the streams that come too late for one of their own.
inline cpy::Word tag_of(cudaStream_t stream) {
  static std::atomic<uintptr_t> owners[cpy::kTags];
  static thread_local char this_thread;
  const uintptr_t key = stream == cudaStreamPerThread ? uintptr_t(&this_thread) : ~uintptr_t(stream);
  for (int tag = 2; tag <= cpy::kTags; ++tag) {
    if (uintptr_t owner = 0; owners[tag - 1].compare_exchange_strong(owner, key) || owner == key) return tag;
  }
  return 1;
}

inline cpy::Word tag_for_launch(cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  return cudaStreamIsCapturing(stream, &capture) != 0 || capture != cudaStreamCaptureStatusNone ? 1 : tag_of(stream);
}

// Kernels take every size to be below 2^48, also once it is rounded up to whole blocks.
template <class... Extent> bool is_shape(Extent... extents) {
  return ((extents >= 0) && ...) && (std::max(double(extents), 1.0) * ...) < 0x1p47;
}

inline bool is_block(const launch::Extents& block) {
  return std::all_of(block.begin(), block.end(), [](int64_t threads) { return threads >= 1 && threads <= 1024; });
}

inline cpy::Launch launch_of(cpy::Word tag, launch::Extents threads, launch::Extents block = {}) {
  if (block[0] == 0) block = launch::default_block(threads);
  return {nullptr, tag, 0, 0, {threads[0], threads[1], threads[2]}, {block[0], block[1], block[2]}, {}};
}

inline void round_to_blocks(cpy::Launch& to) {
  for (int axis = 0; axis < 3; ++axis) to.threads[axis] = launch::whole_blocks(to.threads[axis], to.block[axis]);
}

inline int allow_shared(const void* kernel, int64_t bytes) {
  if (bytes < 0 || bytes > INT32_MAX) return cudaErrorInvalidValue;
  return bytes == 0 ? cudaSuccess
                    : cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(bytes));
}

inline int reserve_stack(const void* kernel, size_t margin_bytes, cpy::Launch& to) {
  constexpr size_t kRecursionBytes = 4096;
  cudaFuncAttributes attributes;
  size_t limit = 0;
  if (const int error = cudaFuncGetAttributes(&attributes, kernel)) return error;
  if (const int error = cudaDeviceGetLimit(&limit, cudaLimitStackSize)) return error;
  const size_t wanted = attributes.localSizeBytes + margin_bytes + kRecursionBytes;
  to.stack_bytes = std::max(limit, wanted) - attributes.localSizeBytes;
  return limit >= wanted ? cudaSuccess : cudaDeviceSetLimit(cudaLimitStackSize, (wanted + 15) / 16 * 16);
}

template <class Three> dim3 as_dim3(const Three& each) { return dim3(each[0], each[1], each[2]); }

// The first of `arguments` points to `given`.
inline int run_plain(const void* kernel, cudaStream_t stream, cpy::Launch& given, void** arguments) {
  const auto blocks = [&](int axis) { return launch::blocks_for(given.threads[axis], given.block[axis]); };
  int error = 0;
  launch::split_into_grids({blocks(0), blocks(1), blocks(2)}, [&](launch::Extents origin, launch::Extents grid) {
    std::copy(origin.begin(), origin.end(), given.origin);
    if (!error)
      error = cudaLaunchKernel(kernel, as_dim3(grid), as_dim3(given.block), arguments, given.shared_bytes, stream);
  });
  return error;
}

inline int waited(cudaStream_t stream, cudaError_t error) { return error ? error : cudaStreamSynchronize(stream); }

// Waits, and prints and forgets the fault of one tag. `all` is the kernel's array of reports.
inline int report_fault(cudaStream_t stream, const void* all, cpy::Word tag, Describe* describe) {
  cpy::Reports own;
  const size_t at = (tag - 1) * sizeof own;
  const int error = waited(stream, cudaMemcpyFromSymbolAsync(&own, all, sizeof own, at, cudaMemcpyDefault, stream));
  if (error || own.fault.ready % 2 == 0) return error;
  fprintf(stderr, "%s, in thread (%lld, %lld, %lld)\n", describe(own.fault.site, own.fault.values).c_str(),
          own.fault.thread[0], own.fault.thread[1], own.fault.thread[2]);
  own.status.faulted = own.fault.ready = 0;
  waited(stream, cudaMemcpyToSymbolAsync(all, &own, sizeof own, at, cudaMemcpyDefault, stream));
  return -1;
}

inline int finish(cudaStream_t stream, const void* all, Describe* describe) {
  const int own = report_fault(stream, all, tag_of(stream), describe), shared = report_fault(stream, all, 1, describe);
  return own ? own : shared;
}

}  // namespace cudapy::host
