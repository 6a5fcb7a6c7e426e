#include "runtime/cpu/scratch.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

#include "runtime/device.h"

namespace cudapy::runtime {
namespace {

// Stacks that all began at one offset in their pages would compete for the same cache sets.
constexpr std::size_t kCacheLineBytes = 64;
constexpr std::size_t kOffsets = 64;

// Each guard page splits a mapping in two, and Linux allows a process 65,530. On a machine with very many cores, the
// stacks past this budget go without; checked recursion stays inside its stack anyway.
std::atomic<long> guards_left = 20'000;

}  // namespace

Scratch::Scratch() : cpy::cpu::Worker{} {
  fiber_stacks = [](cpy::cpu::Worker* worker, unsigned count) -> char* const* {
    auto* self = static_cast<Scratch*>(worker);
    return count <= self->stack_tops_.size() || self->make_stacks(count) ? self->stack_tops_.data() : nullptr;
  };
  stack_tops_.reserve(kMaxThreadsPerBlock);  // So that what was handed out never moves.
}

cpy::cpu::Worker* Scratch::worker(std::size_t shared_bytes, std::size_t fiber_stack_bytes) {
  const std::size_t lines = shared_bytes / sizeof(SharedLine) + 1;
  if (shared_.size() < lines) shared_.resize(lines);
  dynamic_shared = shared_.data();
  if (stack_bytes < fiber_stack_bytes) {
    stack_tops_.clear();
    mappings_.clear();
    stack_bytes = fiber_stack_bytes;
  }
  return this;
}

bool Scratch::make_stacks(unsigned count) noexcept try {
  const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t stride_bytes = ((stack_bytes + kOffsets * kCacheLineBytes) / page_bytes + 2) * page_bytes;
  const auto added = static_cast<long>(count - stack_tops_.size());
  const std::size_t size_bytes = added * stride_bytes;
  void* memory =
      mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) return false;
  madvise(memory, size_bytes, MADV_NOHUGEPAGE);  // Only the top of each stack is ever touched.
  const bool guarded = guards_left.fetch_sub(added) >= added;
  mappings_.emplace_back(memory, [size_bytes, added](void* unused) {
    munmap(unused, size_bytes);
    guards_left += added;
  });
  for (char* base = static_cast<char*>(memory); stack_tops_.size() < count; base += stride_bytes) {
    if (guarded) mprotect(base, page_bytes, PROT_NONE);
    stack_tops_.push_back(base + stride_bytes - stack_tops_.size() * 5 % kOffsets * kCacheLineBytes);
  }
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

}  // namespace cudapy::runtime
