// Large copies between ordinary host memory and a GPU.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <vector>

#include "runtime/cuda/context.h"

namespace cudapy::runtime {

// The driver stages such a copy on one thread, at a fraction of the link's speed. This uses several.
class Staging {
 public:
  enum class Direction { kToDevice, kToHost };

  // Below this, pinning the buffers costs more than they save.
  static constexpr std::size_t kWorthwhileBytes = std::size_t{32} << 20;

  explicit Staging(const Context& context) : context_(context) {}

  // Copies now, in no stream's order, and returns when done. Returns false, having copied nothing, if another thread
  // is using the buffers or there is no memory for them.
  bool copy(void* to, const void* from, std::size_t size_bytes, Direction direction);

 private:
  struct Buffer {
    Owner memory;
    std::shared_ptr<CUstream_st> stream;
  };
  // A thread fills or empties one buffer while the other is on the link.
  using Lane = std::array<Buffer, 2>;
  struct Job;

  void make_lanes();
  void upload(Lane& lane, Job& job) const;
  void download(Lane& lane, Job& job) const;
  void run(Lane& lane, Job& job) const noexcept;

  Context context_;
  std::atomic<bool> busy_ = false;
  std::vector<Lane> lanes_;
};

}  // namespace cudapy::runtime
