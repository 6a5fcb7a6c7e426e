// The threads of one block as fibers. A fiber runs thread after thread until one has to wait; only then does the next
// thread get a stack of its own. The order is fixed, so a run repeats.
#pragma once

#include "runtime/cpu/model/1_context.h"

extern "C" int sched_yield() noexcept;
extern "C" int dprintf(int, const char*, ...);

namespace cpy::cpu {

// Tells apart the barriers of a kernel, and names one in a report.
static thread_local unsigned sync_site;

struct DeadlockHandler {
  void* status;
  U64 tag;
  void (*report)(void* status, U64 tag, unsigned site, long long x, long long y, long long z);
};
static thread_local DeadlockHandler deadlock_handler;

static thread_local void* running_fibers;

enum class WarpOp : unsigned char { Barrier, Shuffle, Vote, MatchAny, MatchAll };

// A template only so that the compiler spends no time on it for a kernel that needs no fibers.
template <class = void>
class Fibers {
 public:
  static __forceinline__ Fibers& running() { return *static_cast<Fibers*>(running_fibers); }

  Fibers(char* const* stacks, void (*fiber_main)()) : stacks_(stacks), fiber_main_(fiber_main) {
    for (unsigned z = 0; z < blockDim.z; ++z) {
      for (unsigned y = 0; y < blockDim.y; ++y) {
        for (unsigned x = 0; x < blockDim.x; ++x) threads_[count_++].position = {x, y, z};
      }
    }
  }

  // Returns once every thread of the block has ended, or one gave up.
  void run_block() {
    started_ = stacks_used_ = head_ = tail_ = yields_ = 0;
    alive_ = count_;
    arrived_ = agreed_ = 0;
    for (unsigned first = 0; first < count_; first += warpSize) {
      warps_[first / warpSize] = {count_ - first >= warpSize ? ~0u : (1u << (count_ - first)) - 1, 0, 0, 0};
    }
    resume_another(&suspended_entry);
  }

  // For `fiber_main`: `while (start_thread()) { kernel(); end_thread(); } end_fiber();`
  __forceinline__ bool start_thread() {
    if (started_ == count_) return false;
    current_ = started_++;
    take_turn();
    return true;
  }

  // A thread that has ended counts as having arrived wherever others wait for it.
  __forceinline__ void end_thread() {
    Warp& warp = warps_[current_ / warpSize];
    warp.alive &= ~lane_bit();
    --alive_;
    if ((warp.in_operation | warp.asking_active | arrived_) != 0) release_waiters();
  }

  void end_fiber() {
    if (alive_ == 0) return_to_entry();
    void* ended;
    resume_another(&ended);
  }

  void yield() {
    // Once all have had a turn, what they wait for is up to another host thread, or a lane that asks who is active.
    if (++yields_ >= count_) {
      yields_ = 0;
      for (unsigned first = 0; first < count_; first += warpSize) answer_active(first);
      sched_yield();
    }
    make_ready(current_);
    suspend();
    take_turn();
  }

  // Returns the number of threads whose predicate holds.
  __forceinline__ unsigned barrier(bool predicate) {
    agreed_ += predicate;
    wait_at_barrier(sync_site);
    take_turn();
    return last_agreed_;
  }

  // Waits for the living lanes of `mask`. `source` is the lane that a shuffle reads.
  __forceinline__ U64 warp_operation(WarpOp op, unsigned mask, U64 value, unsigned source = 0) {
    wait_in_operation(sync_site, op, mask, value, source);
    take_turn();
    return threads_[current_].result;
  }

  // The lanes that are here too, once no other lane of the warp can still come.
  unsigned active_mask() {
    threads_[current_].site = sync_site;
    warps_[current_ / warpSize].asking_active |= lane_bit();
    release_waiters();
    suspend();
    take_turn();
    return unsigned(threads_[current_].result);
  }

  unsigned lane() const { return current_ % warpSize; }

 private:
  static constexpr unsigned kMaxThreads = 1024;

  struct Thread {
    void* context;
    uint3 position;
    unsigned site;
    unsigned mask;
    unsigned source;
    WarpOp op;
    U64 value;
    U64 result;
  };

  // Sets of lanes. One that has not started yet is alive.
  struct Warp {
    unsigned alive;
    unsigned in_operation;
    unsigned asking_active;
    unsigned at_barrier;
  };

  template <class Visit>
  static __forceinline__ void for_lanes(unsigned lanes, const Visit& visit) {
    for (; lanes != 0; lanes &= lanes - 1) visit(unsigned(__builtin_ctz(lanes)));
  }

  // Those of `lanes`, in the warp that starts at thread `first`, whose threads pass the test.
  template <class Test>
  __forceinline__ unsigned lanes_where(unsigned first, unsigned lanes, const Test& test) const {
    unsigned found = 0;
    for_lanes(lanes, [&](unsigned lane) { found |= unsigned(test(threads_[first + lane])) << lane; });
    return found;
  }

  unsigned lane_bit() const { return 1u << lane(); }
  void make_ready(unsigned thread) { ready_[tail_++ % kMaxThreads] = static_cast<unsigned short>(thread); }

  // Inlined into the kernel, which has already paid for finding its thread-local variables.
  __forceinline__ void take_turn() {
    const uint3 position = threads_[current_].position;
    threadIdx.x = position.x, threadIdx.y = position.y, threadIdx.z = position.z;
    patience = kPatience;
  }

  __forceinline__ void suspend() { resume_another(&threads_[current_].context); }

  __noinline__ void resume_another(void** suspended) {
    if (started_ < count_) {
      // Stacks that all began at one offset in their pages would compete for the same few cache sets.
      const unsigned stagger = stacks_used_ * 320 % 4096;
      return cpy_start(suspended, stacks_[stacks_used_++] - stagger, fiber_main_);
    }
    if (head_ == tail_) report_deadlock(stuck_thread());
    current_ = ready_[head_++ % kMaxThreads];
    if (suspended != &threads_[current_].context) cpy_switch(suspended, threads_[current_].context);
  }

  __noinline__ void wait_at_barrier(unsigned site) {
    threads_[current_].site = site;
    if (arrived_++ == 0) barrier_site_ = site;
    if (site != barrier_site_) report_deadlock(current_);
    Warp& warp = warps_[current_ / warpSize];
    warp.at_barrier |= lane_bit();
    if (arrived_ == alive_ || warp.asking_active != 0) release_waiters();
    suspend();
  }

  __noinline__ void wait_in_operation(unsigned site, WarpOp op, unsigned mask, U64 value, unsigned source) {
    Thread& self = threads_[current_];
    self.site = site;
    self.op = op;
    self.mask = (mask & lane_bit()) != 0 ? mask : lane_bit();
    self.value = value;
    self.source = source;
    Warp& warp = warps_[current_ / warpSize];
    warp.in_operation |= lane_bit();
    complete_operation(current_);
    if (warp.asking_active != 0) release_waiters();
    suspend();
  }

  // After the current thread has ended or begun to wait.
  __noinline__ void release_waiters() {
    const unsigned first = current_ - lane();
    Warp& warp = warps_[first / warpSize];
    if ((warp.alive & lane_bit()) == 0) {
      for_lanes(warp.in_operation, [&](unsigned lane) { complete_operation(first + lane); });
    }
    if (warp.asking_active != 0 && warp.alive == (warp.asking_active | warp.in_operation | warp.at_barrier)) {
      answer_active(first);
    }
    if (arrived_ != alive_) return;
    last_agreed_ = agreed_;
    arrived_ = agreed_ = 0;
    for (unsigned start = 0; start < count_; start += warpSize) {
      for_lanes(warps_[start / warpSize].at_barrier, [&](unsigned lane) { make_ready(start + lane); });
      warps_[start / warpSize].at_barrier = 0;
    }
  }

  __noinline__ void answer_active(unsigned first) {
    unsigned& asking = warps_[first / warpSize].asking_active;
    for_lanes(asking, [&](unsigned lane) {
      Thread& self = threads_[first + lane];
      self.result = lanes_where(first, asking, [&](const Thread& other) { return other.site == self.site; });
      make_ready(first + lane);
    });
    asking = 0;
  }

  // Finishes the operation that `thread` waits in, if all of its lanes are there.
  __noinline__ void complete_operation(unsigned thread) {
    const unsigned first = thread / warpSize * warpSize;
    Warp& warp = warps_[first / warpSize];
    const Thread& leader = threads_[thread];
    const unsigned group = leader.mask & warp.alive;
    if ((group & ~warp.in_operation) != 0) return;
    const auto joins = [&](const Thread& other) { return other.op == leader.op && other.mask == leader.mask; };
    if (lanes_where(first, group, joins) != group) return;
    const unsigned votes = lanes_where(first, group, [](const Thread& other) { return other.value != 0; });
    for_lanes(group, [&](unsigned lane) {
      Thread& self = threads_[first + lane];
      if (leader.op == WarpOp::Shuffle) {
        self.result = (group >> self.source & 1) != 0 ? threads_[first + self.source].value : 0;
      } else if (leader.op == WarpOp::MatchAny || leader.op == WarpOp::MatchAll) {
        self.result = lanes_where(first, group, [&](const Thread& other) { return other.value == self.value; });
        if (leader.op == WarpOp::MatchAll && self.result != group) self.result = 0;
      } else {
        self.result = U64(group) << 32 | votes;
      }
      make_ready(first + lane);
    });
    warp.in_operation &= ~group;
  }

  // Threads at one barrier never block each other, so when none can run, some lane is in a warp operation.
  unsigned stuck_thread() const {
    unsigned warp = 0;
    while (warps_[warp].in_operation == 0) ++warp;
    return warp * warpSize + __builtin_ctz(warps_[warp].in_operation);
  }

  [[noreturn]] __noinline__ __attribute__((cold)) void report_deadlock(unsigned thread) const {
    const uint3 position = threads_[thread].position;
    const long long x = 1ll * blockIdx.x * blockDim.x + position.x;
    const long long y = 1ll * blockIdx.y * blockDim.y + position.y;
    const long long z = 1ll * blockIdx.z * blockDim.z + position.z;
    if (deadlock_handler.report != nullptr) {
      deadlock_handler.report(deadlock_handler.status, deadlock_handler.tag, threads_[thread].site, x, y, z);
    } else {
      dprintf(2, "cudapy: thread (%lld, %lld, %lld) waits for threads that wait elsewhere\n", x, y, z);
    }
    exit_thread();
  }

  char* const* stacks_;
  void (*fiber_main_)();
  unsigned count_ = 0;
  unsigned current_, started_, alive_, stacks_used_, yields_;
  // Of the barrier that threads are gathering at.
  unsigned barrier_site_, arrived_, agreed_;
  unsigned last_agreed_;
  // The threads that can go on are ready_[head_] to ready_[tail_], in a ring.
  unsigned head_, tail_;
  unsigned short ready_[kMaxThreads];
  Warp warps_[kMaxThreads / warpSize];
  Thread threads_[kMaxThreads];
};

}  // namespace cpy::cpu
