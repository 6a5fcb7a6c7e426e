// The CPU device's threads, and the one queue that they serve.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "runtime/cpu/scratch.h"

namespace cudapy::runtime {

// Runs tasks one after another, each spread over all threads. The threads start with the first task and never end, so
// a queue is never destroyed. A forked child gets threads of its own.
class WorkQueue {
 public:
  // Tasks are numbered from 1.
  using Ticket = std::uint64_t;
  // Does the items [first, end).
  using Work = std::function<void(Scratch& scratch, std::uint64_t first, std::uint64_t end)>;

  static constexpr std::size_t kThreadStackBytes = std::size_t{32} << 20;

  explicit WorkQueue(int threads);

  // Never waits. `items` is at least 1.
  Ticket submit(std::uint64_t items, Work work);
  Ticket latest() const { return submitted_; }
  bool finished(Ticket ticket) const { return finished_ >= ticket; }
  bool idle() const { return finished(latest()); }
  // Whether the task finished in that time.
  bool wait_for(Ticket ticket, std::int64_t timeout_ns);
  // Throws, once, what a task has thrown.
  void rethrow_failure();

  // Finishes what is queued, so that the child sees whole results.
  void before_fork();
  void after_fork_in_child();

 private:
  struct Task;
  struct Crew;

  void start_threads(Crew& crew);
  [[noreturn]] void serve(Crew& crew);
  void share_in(Crew& crew, Task& task, Scratch& scratch);

  int threads_;
  Crew* crew_;
  std::atomic<Ticket> submitted_ = 0;
  std::atomic<Ticket> finished_ = 0;
  std::atomic<bool> failed_ = false;
};

}  // namespace cudapy::runtime
