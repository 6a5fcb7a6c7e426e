// The runtime's own side of process.h: its locks, and its calls to the hooks.
#pragma once

#include <cstdint>
#include <string>

namespace cudapy::runtime {

// Lets the interpreter's other threads run. May nest.
class BlockingSection {
 public:
  BlockingSection();
  BlockingSection(const BlockingSection&) = delete;
  BlockingSection& operator=(const BlockingSection&) = delete;
  ~BlockingSection();

 private:
  void* state_ = nullptr;
};

// Two locks serve the whole runtime, so that a fork can take both and the child never inherits one that is held.

// For short changes to shared state. Call no hook and drop no Owner under it.
class StateLock {
 public:
  StateLock();
  StateLock(const StateLock&) = delete;
  StateLock& operator=(const StateLock&) = delete;
  ~StateLock();
};

// For slow work that is done once: loading a library, starting a device. May nest, and silences the hooks.
class SetupLock {
 public:
  SetupLock();
  ~SetupLock();

 private:
  BlockingSection blocking_;
};

// Asks the hook at intervals, so that a short wait never does.
class InterruptPoll {
 public:
  static constexpr std::int64_t kIntervalNs = 20'000'000;

  InterruptPoll();
  bool interrupted();

 private:
  std::int64_t next_ns_;
};

void warn(const std::string& message);
void collect_garbage();
bool is_shut_down();

}  // namespace cudapy::runtime
