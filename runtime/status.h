// The host's side of a `cpy::Status`: faults and printed values.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "compiler/emit/prelude/records.h"
#include "runtime/allocation.h"

namespace cudapy::runtime {

struct PrintRecord {
  unsigned site;
  cpy::Word tag;
  std::vector<cpy::Word> values;
};

struct Prints {
  std::vector<PrintRecord> records;
  std::uint64_t dropped = 0;
};

// Before a launch:  if (status.pending()) { take_prints(), take_fault() }, then pass `address(...)` to the kernel.
// After a wait:     take_prints(), take_fault().
// Both return at once when there is nothing to take. Otherwise they first wait for the device, since only then can the
// record be reset, and so may throw `Interrupted`. Any thread may call them; each record is taken once.
class Status {
 public:
  explicit Status(Device& device);

  // The kernel's argument. `prints` says that the kernel prints: the buffer is made when one first does.
  cpy::Status* address(bool prints) {
    if (prints && !print_words_.load(std::memory_order_acquire)) make_print_buffer();
    return address_;
  }

  // Whether `take_fault` must be called before the next launch. It may still find none, as after an interrupt.
  bool pending() const {
    return (__atomic_load_n(&record_->ready, __ATOMIC_ACQUIRE) | flags_.load(std::memory_order_acquire)) != 0;
  }

  std::optional<cpy::FaultRecord> take_fault();
  Prints take_prints();

  // Makes the loops that poll `faulted` end, in all work queued so far.
  void cancel();

 private:
  enum Flag : unsigned { kNeedsReset = 1, kHoldsFault = 2, kHoldsPrints = 4 };

  void make_print_buffer();
  bool needs_reset() const;
  void settle();
  void collect_and_reset();
  void collect_prints();
  void send(std::size_t offset_bytes, std::size_t size_bytes);

  Device& device_;
  cpy::Status* address_;
  cpy::FaultRecord* record_;
  std::atomic<cpy::Word*> print_words_ = nullptr;
  std::atomic<unsigned> flags_ = 0;
  std::atomic<std::uint64_t> resets_ = 0;
  cpy::Status* staging_;  // Pinned, so that a copy to or from it can overtake running kernels.
  std::optional<cpy::FaultRecord> fault_;
  Prints prints_;
  std::shared_ptr<Allocation> device_memory_;
  std::shared_ptr<Allocation> host_memory_;
  std::shared_ptr<Allocation> print_memory_;
};

struct ReturnStatus {
  Device* device;
  void operator()(Status* status) const noexcept;
};
using BorrowedStatus = std::unique_ptr<Status, ReturnStatus>;

}  // namespace cudapy::runtime
