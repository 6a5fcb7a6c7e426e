#include "runtime/cuda/block_pool.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "runtime/device.h"

namespace cudapy::runtime {
namespace {

constexpr std::size_t kSmallestBlockBytes = 512;
constexpr std::size_t kCoarsestStepBytes = 2 << 20;
constexpr std::size_t kSizesPerDoubling = 8;

// Sizes are rounded up a little, so that arrays of nearly one size share blocks.
std::size_t block_bytes_for(std::size_t size_bytes) {
  const std::size_t step =
      std::clamp(std::bit_floor(size_bytes) / kSizesPerDoubling, kSmallestBlockBytes, kCoarsestStepBytes);
  return (size_bytes + step - 1) / step * step;
}

}  // namespace

void* BlockPool::try_allocate(std::size_t size_bytes, Stream& stream) {
  const std::size_t block_bytes = block_bytes_for(std::max<std::size_t>(size_bytes, 1));
  // A capture cannot wait on work outside it.
  if (const Blocks::node_type spare = stream.is_capturing() ? Blocks::node_type() : take(block_bytes)) {
    spare.mapped().last_use->hold_back(stream);
    return spare.mapped().data;
  }
  shrink_to(device_.properties().memory_bytes / kPoolKeepsOneIn);
  const BlockingSection blocking;
  const Driver& driver = *context_.driver;
  CUdeviceptr data = 0;
  const bool made = driver.check_unless(CUDA_ERROR_OUT_OF_MEMORY, driver.mem_alloc, &data, block_bytes);
  return made ? reinterpret_cast<void*>(data) : nullptr;
}

BlockPool::Blocks::node_type BlockPool::take(std::size_t size_bytes) {
  const StateLock lock;
  Blocks::node_type found = spare_.extract(size_bytes);
  if (found) spare_bytes_ -= size_bytes;
  return found;
}

void BlockPool::put_back(void* data, std::size_t size_bytes, Stream& stream) {
  const std::size_t block_bytes = block_bytes_for(std::max<std::size_t>(size_bytes, 1));
  Block block{data, device_.create_event(/*timing=*/false)};
  block.last_use->record(stream);
  const StateLock lock;
  spare_.emplace(block_bytes, std::move(block));
  spare_bytes_ += block_bytes;
}

void BlockPool::shrink_to(std::size_t kept_bytes) {
  std::vector<Block> idle;
  {
    const StateLock lock;
    for (auto at = spare_.end(); at != spare_.begin() && spare_bytes_ > kept_bytes;) {
      if (!(--at)->second.last_use->done()) continue;
      spare_bytes_ -= at->first;
      idle.push_back(std::move(at->second));
      at = spare_.erase(at);
    }
  }
  if (idle.empty()) return;
  const BlockingSection blocking;
  const Driver& driver = *context_.driver;
  for (const Block& block : idle) driver.check(driver.mem_free, device_pointer(block.data));
}

}  // namespace cudapy::runtime
