#include "runtime/cpu/host_pool.h"

#include <sys/mman.h>

#include <cstdlib>

#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

constexpr std::size_t kAlignment = 256;
constexpr std::size_t kLargeBytes = 256 << 10;
constexpr std::size_t kLargeStepBytes = 64 << 10;
constexpr std::size_t kMaxSpareBytes = std::size_t{256} << 20;

std::size_t block_size(std::size_t size_bytes) {
  const std::size_t step = size_bytes < kLargeBytes ? kAlignment : kLargeStepBytes;
  return (std::max<std::size_t>(size_bytes, 1) + step - 1) / step * step;
}

void* take_from_system(std::size_t block_bytes) {
  if (block_bytes < kLargeBytes) return std::aligned_alloc(kAlignment, block_bytes);
  void* data = mmap(nullptr, block_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  madvise(data, block_bytes, MADV_HUGEPAGE);
  return data;
}

}  // namespace

void* HostPool::allocate(std::size_t size_bytes) {
  if (size_bytes > capacity_bytes_) return nullptr;
  const std::size_t block_bytes = block_size(size_bytes);
  if (void* data = block_bytes >= kLargeBytes ? reuse(block_bytes) : nullptr) return data;
  void* data = (taken_bytes_ += block_bytes) <= capacity_bytes_ ? take_from_system(block_bytes) : nullptr;
  if (!data) taken_bytes_ -= block_bytes;
  return data;
}

void* HostPool::reuse(std::size_t block_bytes) {
  const StateLock lock;
  const auto found = std::ranges::find(spare_.rbegin(), spare_.rend(), block_bytes, &Block::size_bytes);
  if (found == spare_.rend()) return nullptr;
  void* data = found->data;
  spare_.erase(std::prev(found.base()));
  spare_bytes_ -= block_bytes;
  return data;
}

void HostPool::free(void* data, std::size_t size_bytes) {
  const Block block{data, block_size(size_bytes)};
  const std::size_t limit_bytes = std::min(kMaxSpareBytes, capacity_bytes_ / 16);
  if (block.size_bytes < kLargeBytes || block.size_bytes > limit_bytes) return give_back(block);
  {
    const StateLock lock;
    spare_.push_back(block);
    spare_bytes_ += block.size_bytes;
  }
  shrink_to(limit_bytes);
}

void HostPool::give_back(Block block) {
  if (block.size_bytes < kLargeBytes) {
    std::free(block.data);
  } else {
    munmap(block.data, block.size_bytes);
  }
  taken_bytes_ -= block.size_bytes;
}

void HostPool::shrink_to(std::size_t size_bytes) {
  const StateLock lock;
  while (spare_bytes_ > size_bytes) {
    give_back(spare_.front());
    spare_bytes_ -= spare_.front().size_bytes;
    spare_.erase(spare_.begin());
  }
}

}  // namespace cudapy::runtime
