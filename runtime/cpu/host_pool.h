// The CPU device's memory.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <vector>

namespace cudapy::runtime {

// Keeps a few large blocks for reuse, since fresh pages cost more than most kernels. Small ones are left to malloc.
class HostPool {
 public:
  explicit HostPool(std::size_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  // Aligned to 256 bytes. Null past the capacity: Linux would promise the memory, and kill the process that used it.
  void* allocate(std::size_t size_bytes);
  void free(void* data, std::size_t size_bytes);
  void trim() { shrink_to(0); }
  std::size_t free_bytes() const { return capacity_bytes_ - std::min<std::size_t>(taken_bytes_, capacity_bytes_); }

 private:
  struct Block {
    void* data;
    std::size_t size_bytes;
  };

  void* reuse(std::size_t block_bytes);
  void give_back(Block block);
  void shrink_to(std::size_t size_bytes);

  std::size_t capacity_bytes_;
  std::atomic<std::size_t> taken_bytes_ = 0;  // Spare blocks included.
  std::vector<Block> spare_;                  // Oldest first.
  std::size_t spare_bytes_ = 0;
};

}  // namespace cudapy::runtime
