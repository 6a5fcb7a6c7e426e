// Gives things back once the work that uses them has finished.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <vector>

#include "runtime/stream.h"

namespace cudapy::runtime {

class Reclaimer {
 public:
  // Pooled memory if it has a `home`; otherwise whatever `owner` holds.
  struct Garbage {
    void* data = nullptr;
    std::size_t size_bytes = 0;
    std::shared_ptr<Stream> home;
    std::vector<std::shared_ptr<Stream>> streams;
    Owner owner;
  };

  explicit Reclaimer(Device& device) : device_(device) {}

  // Never waits. What cannot be given back safely is leaked.
  void release(Garbage garbage) noexcept;
  // Drops the owners whose work has finished, and retries what was set aside.
  void collect();

  // Launches do not say which code they use, so code is unloaded in batches, after a wait for the whole device.
  void release_code(Owner code) noexcept;
  void unload_code_if_due();

 private:
  struct Retired {
    std::unique_ptr<Event> event;
    Owner owner;
  };

  bool must_defer(const Garbage& garbage) const;
  void free_in_order(const Garbage& garbage);
  void retire(const Garbage& garbage);

  Device& device_;
  std::atomic<bool> has_work_ = false;
  std::vector<Garbage> deferred_;
  std::deque<Retired> retired_;
  std::vector<Owner> unused_code_;
};

}  // namespace cudapy::runtime
