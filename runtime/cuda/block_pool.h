// Reuses device memory on a GPU whose driver has no pools, where cuMemFree would wait for the whole device.
#pragma once

#include <cstddef>
#include <map>
#include <memory>

#include "runtime/cuda/context.h"

namespace cudapy::runtime {

// The context must be current for every call.
class BlockPool {
 public:
  BlockPool(Device& device, const Context& context) : device_(device), context_(context) {}

  // Valid in the order of `stream`. Null if memory has run out.
  void* try_allocate(std::size_t size_bytes, Stream& stream);
  // Keeps the block for work that follows what is queued on `stream`. Never waits.
  void put_back(void* data, std::size_t size_bytes, Stream& stream);
  // Frees blocks whose work has finished, the largest first, until no more than this is kept. May wait.
  void shrink_to(std::size_t kept_bytes);

 private:
  struct Block {
    void* data;
    std::unique_ptr<Event> last_use;
  };
  using Blocks = std::multimap<std::size_t, Block>;

  Blocks::node_type take(std::size_t size_bytes);

  Device& device_;
  Context context_;
  Blocks spare_;  // By size.
  std::size_t spare_bytes_ = 0;
};

// What a pool may hold unused is this part of the device, so that other libraries can have the rest.
constexpr std::size_t kPoolKeepsOneIn = 8;

}  // namespace cudapy::runtime
