// The host's side of a `cpy::Status`: faults and printed values.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "common/records.h"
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

struct Fault {
  cpy::FaultRecord record;
  std::uint64_t launch;  // Its number. For a graph's, the earliest that it can be.
};

// What the launches of one thread report. That thread launches so:
//   if (pending()) { take_prints(), take_faults() }; pass `address(...)` and `tag(...)` to the kernel; count_launch().
// Any thread may take, and each record is taken once. Taking returns at once when there is nothing to take. Otherwise
// it first waits for the device, since only then can the records be reset, and so may throw `Interrupted`.
// Threads that launch and take at the same time share a lock, which only the hooks for blocking release.
class Status {
 public:
  // A tag has the kernel in its high bits, then the launch's number, then whether the launch is part of a graph.
  static constexpr int kKernelShift = 40;
  static constexpr std::uint32_t kMaxKernel = (1U << (64 - kKernelShift)) - 1;
  // Launches that fault after this many leave no record.
  static constexpr std::size_t kMaxFaults = 8;
  // Bits of `FaultRecord::ready`, as the prelude's fault.h uses them.
  static constexpr unsigned kWritten = 1;
  static constexpr unsigned kEndOfRecords = 4;

  using Records = std::array<cpy::FaultRecord, kMaxFaults + 1>;
  struct Memory {
    cpy::Status* address;
    cpy::Status* staging;  // Pinned, so that a copy to or from it can overtake running kernels.
    Records* records;
  };

  Status(Device& device, Memory memory);

  // The kernel's argument. `prints` says that the kernel prints: the buffer is made when one first does.
  cpy::Status* address(bool prints) {
    if (prints && !print_words_.load(std::memory_order_acquire)) make_print_buffer();
    return address_;
  }

  // `kernel` is from 1 to kMaxKernel.
  cpy::Word tag(std::uint32_t kernel, bool in_graph) const {
    return cpy::Word{kernel} << kKernelShift | (next_launch() & kLaunchMask) << 1 | (in_graph ? 1 : 0);
  }
  static std::uint32_t kernel_of(cpy::Word tag) { return static_cast<std::uint32_t>(tag >> kKernelShift); }

  // Launches are numbered from 1.
  std::uint64_t next_launch() const { return launches_.load(std::memory_order_relaxed) + 1; }
  void count_launch() { launches_.store(next_launch(), std::memory_order_relaxed); }
  // Before a graph is launched, whose tags have the numbers of its recording.
  void expect_graph() {
    if (first_graph_ <= clean_launches_) first_graph_ = next_launch();
  }
  // After a wait for the whole device, which began when `next_launch` was this.
  void note_wait(std::uint64_t next);

  // Whether `take_faults` must be called before the next launch. It may still find none, as after an interrupt.
  bool pending() const { return has_record() || flags_.load(std::memory_order_acquire) != 0; }
  // Those that have arrived and have not been taken. Never waits.
  std::vector<Fault> peek_faults() const;
  // Whether any of those is of that launch or an earlier one.
  bool has_fault_by(std::uint64_t launch) const;
  // The first comes first. Launches that fault side by side, on different streams, may each have several.
  std::vector<Fault> take_faults();
  Prints take_prints();
  // Whether it has ever been given to a kernel that prints.
  bool has_printed() const { return print_words_ != nullptr; }

  // Whether it is that of a thread of the process that this one was forked from.
  bool inherited() const;

 private:
  friend class StatusPool;

  enum Flag : unsigned { kNeedsReset = 1, kHoldsFault = 2, kHoldsPrints = 4 };
  static constexpr std::uint64_t kLaunchMask = (std::uint64_t{1} << (kKernelShift - 1)) - 1;

  bool has_record() const { return __atomic_load_n(&records_.front().ready, __ATOMIC_ACQUIRE) != 0; }
  bool needs_reset() const { return has_record() || (flags_ & kNeedsReset) != 0; }
  void make_print_buffer();
  void settle();

  // These need the StateLock.
  // Makes the loops that poll `faulted` end, in all work queued so far.
  void cancel();
  // Whether no launch is running and no fault is left.
  bool is_clean() const { return clean_launches_ == launches_ && faults_.empty() && !has_record(); }
  void append_records(std::vector<Fault>& faults) const;
  void collect_and_reset();
  void collect_prints();
  void send(std::size_t offset_bytes, std::size_t size_bytes);

  Device& device_;
  cpy::Status* address_;
  cpy::Status* staging_;
  Records& records_;
  std::atomic<cpy::Word*> print_words_ = nullptr;
  std::atomic<unsigned> flags_ = 0;
  std::atomic<std::uint64_t> launches_ = 0;
  std::atomic<std::uint64_t> clean_launches_ = 0;  // So many have finished, and have left no record.
  std::atomic<std::uint64_t> first_graph_ = 0;
  std::vector<Fault> faults_;
  Prints prints_;
  std::shared_ptr<Allocation> print_memory_;
  std::weak_ptr<void> thread_;
  pid_t process_;
};

}  // namespace cudapy::runtime
