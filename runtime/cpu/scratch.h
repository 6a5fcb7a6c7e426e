// The memory that a worker thread lends to the blocks that it runs.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "runtime/cpu/entry.h"

namespace cudapy::runtime {

class Scratch : private cpy::cpu::Worker {
 public:
  Scratch();

  // Valid until the next call. Throws std::bad_alloc.
  cpy::cpu::Worker* worker(std::size_t shared_bytes, std::size_t fiber_stack_bytes);

 private:
  struct alignas(128) SharedLine {
    std::byte bytes[128];
  };

  bool make_stacks(unsigned count) noexcept;

  std::vector<SharedLine> shared_;
  std::vector<std::shared_ptr<void>> mappings_;
  std::vector<char*> stack_tops_;
};

}  // namespace cudapy::runtime
