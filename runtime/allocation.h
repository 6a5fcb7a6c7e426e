// Memory that outlives the work queued on it.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

#include "runtime/stream.h"
#include "runtime/writers.h"

namespace cudapy::runtime {

// Made by a Device. Dropping it never waits: the memory goes back once the work on every stream that used it is done.
class Allocation : public std::enable_shared_from_this<Allocation> {
 public:
  // Memory from the device's pool, valid in the order of `home`.
  Allocation(void* data, std::size_t size_bytes, Stream& home);
  // Memory that lives as long as `owner`.
  Allocation(Device& device, void* data, std::size_t size_bytes, Owner owner);
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  Device& device() const { return device_; }
  // The address for kernels and copies. The host may use it too on the CPU device, and for host allocations.
  std::byte* data() const { return data_; }
  std::size_t size_bytes() const { return size_bytes_; }

  // Call before queuing any launch, copy or fill that touches this memory. One comparison when the stream repeats.
  void use_on(Stream& stream) {
    if (latest_.load(std::memory_order_relaxed) != &stream) add_stream(stream);
  }
  // As `use_on`, and later work on `stream` also runs after all that other streams have queued on this memory.
  // For reading a result, or handing the memory to another library.
  void acquire_on(Stream& stream);

  // Whether it comes from the device's pool, and so is not another library's.
  bool is_pooled() const { return home_ != nullptr; }

  Writers& writers() { return writers_; }

  // Whether another library holds it as host memory. No stream can order that one's work after ours.
  bool is_shared_with_host() const { return host_sharers_.load(std::memory_order_relaxed) != 0; }
  void add_host_sharer() { ++host_sharers_; }
  void remove_host_sharer() { --host_sharers_; }

 private:
  void add_stream(Stream& stream);

  Device& device_;
  std::byte* data_;
  std::size_t size_bytes_;
  std::atomic<Stream*> latest_ = nullptr;
  std::atomic<int> host_sharers_ = 0;
  Writers writers_;
  std::shared_ptr<Stream> home_;                 // Null unless pooled.
  std::vector<std::shared_ptr<Stream>> others_;  // The other streams that used it.
  Owner owner_;
};

}  // namespace cudapy::runtime
