#include "common/stack.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <new>

namespace cudapy {
namespace {

// Linux maps nothing this near the top of the first thread's stack, even if that has no limit.
constexpr size_t kLargestFirstStackBytes = size_t{64} << 20;
// For thread-local data, and so that a stage inside the work finds that it has enough too.
constexpr size_t kSpareBytes = size_t{2} << 20;

/// What lies below `here` in a stack, or 0 if `here` is outside it.
size_t bytes_below(uintptr_t here, uintptr_t lowest, size_t size_bytes) {
  return here - lowest < size_bytes ? here - lowest : 0;
}

size_t free_stack_bytes() {
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  // For the first thread, pthread_getattr_np reads /proc, which takes as long as compiling a small kernel. The name of
  // the program is at the top of that thread's stack.
  if (rlimit limit{}; getrlimit(RLIMIT_STACK, &limit) == 0) {
    const size_t size_bytes = std::min<size_t>(limit.rlim_cur, kLargestFirstStackBytes);
    if (const size_t below = bytes_below(here, getauxval(AT_EXECFN) - size_bytes, size_bytes)) return below;
  }
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* lowest = nullptr;
  size_t size_bytes = 0;
  pthread_attr_getstack(&attributes, &lowest, &size_bytes);
  pthread_attr_destroy(&attributes);
  return bytes_below(here, reinterpret_cast<uintptr_t>(lowest), size_bytes);
}

std::exception_ptr thrown_by(FunctionRef<void()> work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

class SameThread final : public Caller {
 public:
  void run(FunctionRef<void()> work) override { work(); }
};

/// The caller and a new thread, of which one runs at a time.
class Relay final : public Caller {
 public:
  explicit Relay(FunctionRef<void(Caller&)> work) : work_(work) {}

  void start_and_serve(size_t stack_bytes) {
    const pthread_t thread = start(stack_bytes);
    for (wait_for(Turn::Caller); request_ != nullptr; wait_for(Turn::Caller)) {
      error_ = thrown_by(*std::exchange(request_, nullptr));
      pass_to(Turn::Worker);
    }
    pthread_join(thread, nullptr);
    rethrow();
  }

  void run(FunctionRef<void()> work) override {
    request_ = &work;
    pass_to(Turn::Caller);
    wait_for(Turn::Worker);
    rethrow();
  }

 private:
  enum class Turn : uint8_t { Worker, Caller };

  pthread_t start(size_t stack_bytes) {
    const auto work = [](void* self) -> void* {
      Relay& relay = *static_cast<Relay*>(self);
      relay.error_ = thrown_by([&] { relay.work_(relay); });
      relay.pass_to(Turn::Caller);
      return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_t thread{};
    const bool started = pthread_attr_setstacksize(&attributes, stack_bytes) == 0 &&
                         pthread_create(&thread, &attributes, work, this) == 0;
    pthread_attr_destroy(&attributes);
    if (!started) throw std::bad_alloc();
    return thread;
  }

  void pass_to(Turn turn) {
    const std::lock_guard lock(mutex_);
    turn_ = turn;
    passed_.notify_one();
  }

  void wait_for(Turn turn) {
    std::unique_lock lock(mutex_);
    passed_.wait(lock, [&] { return turn_ == turn; });
  }

  void rethrow() {
    if (error_ != nullptr) std::rethrow_exception(std::exchange(error_, nullptr));
  }

  FunctionRef<void(Caller&)> work_;
  /// Null once the work is over.
  const FunctionRef<void()>* request_ = nullptr;
  std::exception_ptr error_;
  Turn turn_ = Turn::Worker;
  std::mutex mutex_;
  std::condition_variable passed_;
};

}  // namespace

void run_with_stack(size_t size_bytes, FunctionRef<void(Caller&)> work) {
  if (free_stack_bytes() < size_bytes) return Relay(work).start_and_serve(size_bytes + kSpareBytes);
  SameThread caller;
  work(caller);
}

}  // namespace cudapy
