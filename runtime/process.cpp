#include "runtime/process.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "runtime/system.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

Hooks hooks;
std::atomic<bool> has_shut_down = false;
std::mutex setup_mutex;
std::mutex state_mutex;
thread_local int setup_depth = 0;

void lock_for_fork() {
  if (setup_depth == 0) setup_mutex.lock();
  state_mutex.lock();
}

void unlock_after_fork() {
  state_mutex.unlock();
  if (setup_depth == 0) setup_mutex.unlock();
}

[[maybe_unused]] const int fork_handlers = pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork);

// An interpreter that is exiting ends a daemon thread that asks for its lock with pthread_exit. Unwinding through a
// destructor would abort the process, so the thread sleeps instead.
template <typename Hook>
auto call_or_park(Hook hook) {
  try {
    return hook();
  } catch (...) {
    for (;;) pause();
  }
}

bool hooks_allowed() { return setup_depth == 0 && !is_shut_down(); }

}  // namespace

void set_hooks(const Hooks& new_hooks) { hooks = new_hooks; }

void shut_down() { has_shut_down = true; }

void fail_at_exit(int status) {
  static int failure = 0;
  failure = status;
  // glibc lets a handler call exit: the remaining handlers run, and the streams are flushed.
  on_exit(
      [](int chosen, void*) {
        if ((chosen & 0xff) == 0) std::exit(failure);
      },
      nullptr);
}

bool is_shut_down() { return has_shut_down.load(std::memory_order_relaxed); }

BlockingSection::BlockingSection() {
  if (hooks.begin_blocking) state_ = hooks.begin_blocking();
}

BlockingSection::~BlockingSection() {
  if (hooks.end_blocking) call_or_park([this] { hooks.end_blocking(state_); });
}

StateLock::StateLock() { state_mutex.lock(); }

StateLock::~StateLock() { state_mutex.unlock(); }

SetupLock::SetupLock() {
  if (setup_depth++ == 0) setup_mutex.lock();
}

SetupLock::~SetupLock() {
  if (--setup_depth == 0) setup_mutex.unlock();
}

InterruptPoll::InterruptPoll() : next_ns_(now_ns() + kIntervalNs) {}

bool InterruptPoll::interrupted() {
  const std::int64_t now = now_ns();
  if (now < next_ns_) return false;
  next_ns_ = now + kIntervalNs;
  return hooks.interrupted && hooks_allowed() && call_or_park(hooks.interrupted);
}

void warn(const std::string& message) {
  if (hooks.warn && hooks_allowed()) {
    hooks.warn(message);
  } else {
    std::fprintf(stderr, "cudapy: warning: %s\n", message.c_str());
  }
}

void collect_garbage() {
  if (hooks.collect_garbage && hooks_allowed()) hooks.collect_garbage();
}

}  // namespace cudapy::runtime
