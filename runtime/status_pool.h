// Gives each thread a Status of its own on one device.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/status.h"

namespace cudapy::runtime {

// A Status lasts as long as the pool. That of a thread that has ended goes to a new thread once its launches have
// finished and their faults have been taken. A forked child starts with none of its own.
class StatusPool {
 public:
  explicit StatusPool(Device& device);

  // The calling thread's. Its first call waits for the device if all the memory that was set aside is in use.
  Status& own();
  // All that have been given out, here or before a fork.
  std::vector<Status*> all() const;
  // Cancels the launches of the calling thread, and of those that have ended.
  void cancel();

 private:
  Status* find_or_claim();
  void set_memory_aside();

  Device& device_;
  std::uint64_t identity_;  // Unlike an address, never that of another pool.
  std::vector<std::shared_ptr<Allocation>> memory_;
  std::vector<Status::Memory> unused_;
  std::vector<std::unique_ptr<Status>> statuses_;
};

}  // namespace cudapy::runtime
