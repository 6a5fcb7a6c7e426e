#include "runtime/cpu/work_queue.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <utility>

#include "runtime/error.h"
#include "runtime/system.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

// Enough pieces to even out blocks of unequal cost.
constexpr std::uint64_t kPiecesPerThread = 32;
// Waking a thread takes about as long as this, so it is worth looking out that long before going to sleep.
constexpr std::int64_t kLingerNs = 50'000;

template <typename Condition>
bool linger_for(Condition condition) {
  for (const std::int64_t end = now_ns() + kLingerNs; !condition(); sched_yield()) {
    if (now_ns() > end) return false;
  }
  return true;
}

// A new thread inherits the mask, so that signals such as Ctrl-C go to the program's own threads.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int crash : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, crash);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_;
};

}  // namespace

struct WorkQueue::Task {
  Task(std::uint64_t item_count, std::uint64_t items_in_piece, Work what)
      : items(item_count), piece_items(items_in_piece), work(std::move(what)) {}

  std::uint64_t items;
  std::uint64_t piece_items;
  Work work;
  std::atomic<std::uint64_t> next = 0;
  int sharers = 0;
};

// All that a forked child must leave behind, since other threads may have been in the middle of it.
struct WorkQueue::Crew {
  std::mutex mutex;
  std::condition_variable work_arrived;
  std::condition_variable task_finished;
  std::deque<Task> tasks;
  std::exception_ptr failure;
  int threads = 0;

  bool has_unclaimed_work() const { return !tasks.empty() && tasks.front().next < tasks.front().items; }
};

WorkQueue::WorkQueue(int threads) : threads_(threads), crew_(new Crew) {}

void WorkQueue::start_threads(Crew& crew) {
  const BlockedSignals blocked;
  pthread_attr_t settings;
  pthread_attr_init(&settings);
  pthread_attr_setstacksize(&settings, kThreadStackBytes);
  pthread_attr_setdetachstate(&settings, PTHREAD_CREATE_DETACHED);
  const auto run = [](void* queue) -> void* {
    auto* self = static_cast<WorkQueue*>(queue);
    self->serve(*self->crew_);
  };
  for (pthread_t thread{}; crew.threads < threads_ && pthread_create(&thread, &settings, run, this) == 0;)
    ++crew.threads;
  pthread_attr_destroy(&settings);
  if (crew.threads == 0) {
    throw Error(
        ErrorKind::kEnvironment,
        "the CPU device cannot start a thread; raise the limits on processes and memory (`ulimit -u`, `ulimit -v`)");
  }
}

WorkQueue::Ticket WorkQueue::submit(std::uint64_t items, Work work) {
  Crew& crew = *crew_;
  std::unique_lock lock(crew.mutex);
  if (crew.threads == 0) start_threads(crew);
  crew.tasks.emplace_back(items, std::max<std::uint64_t>(1, items / (crew.threads * kPiecesPerThread)),
                          std::move(work));
  const bool was_idle = crew.tasks.size() == 1;
  const Ticket ticket = ++submitted_;
  lock.unlock();
  if (was_idle) crew.work_arrived.notify_one();
  return ticket;
}

void WorkQueue::serve(Crew& crew) {
  pthread_setname_np(pthread_self(), "cudapy-cpu");
  std::fesetenv(FE_DFL_ENV);  // Some libraries leave their thread flushing denormals to zero.
  Scratch scratch;
  std::unique_lock lock(crew.mutex);
  for (;;) {
    crew.work_arrived.wait(lock, [&] { return crew.has_unclaimed_work(); });
    Task& task = crew.tasks.front();
    const bool wants_help = task.sharers++ == 0 && task.items > 1;
    lock.unlock();
    if (wants_help) crew.work_arrived.notify_all();
    share_in(crew, task, scratch);
    lock.lock();
    if (--task.sharers > 0) continue;
    crew.tasks.pop_front();
    ++finished_;
    crew.task_finished.notify_all();
    if (!crew.tasks.empty()) continue;
    lock.unlock();
    linger_for([this] { return !idle(); });
    lock.lock();
  }
}

void WorkQueue::share_in(Crew& crew, Task& task, Scratch& scratch) {
  try {
    for (std::uint64_t first = 0; (first = task.next.fetch_add(task.piece_items)) < task.items;) {
      task.work(scratch, first, std::min(first + task.piece_items, task.items));
    }
  } catch (const std::exception&) {
    task.next = task.items;
    const std::lock_guard lock(crew.mutex);
    crew.failure = std::current_exception();
    failed_ = true;
  }
}

bool WorkQueue::wait_for(Ticket ticket, std::int64_t timeout_ns) {
  const auto is_finished = [&] { return finished(ticket); };
  if (linger_for(is_finished)) return true;
  std::unique_lock lock(crew_->mutex);
  return crew_->task_finished.wait_for(lock, std::chrono::nanoseconds(timeout_ns), is_finished);
}

void WorkQueue::rethrow_failure() {
  if (!failed_ || !failed_.exchange(false)) return;
  const std::lock_guard lock(crew_->mutex);
  if (crew_->failure) std::rethrow_exception(std::exchange(crew_->failure, nullptr));
}

void WorkQueue::before_fork() {
  const Ticket ticket = latest();
  while (!wait_for(ticket, InterruptPoll::kIntervalNs)) {
  }
}

void WorkQueue::after_fork_in_child() {
  crew_ = new Crew;
  finished_ = latest();
}

}  // namespace cudapy::runtime
