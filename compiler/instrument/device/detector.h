// Finds races as a kernel runs. Both devices build this text; it includes nothing.
//
// Each cell of watched memory has a shadow, which keeps records of accesses: when, by whom, and at which site. An
// access takes the shadow's lock, looks for a record that conflicts with it and is not ordered before it, and leaves
// its own. So of two that race, whichever comes second finds the other, and timing decides only which that is.
//
// Two records of each kind are enough. Threads lie in warps and blocks, and a barrier orders a whole warp or block. So
// if the two that are kept lie as far apart as any do, an access that races with a third races with one of them.
#pragma once

namespace cpy {
namespace races {

using Word = unsigned long long;
using Shadow = volatile Word*;

// These two are as in compiler/instrument/watches.h.
enum Touch { kLoad, kUpdate, kAtomic, kStore };
enum Feature { kBarriers = 1, kWarpBarriers = 2, kMasks = 4, kFences = 8, kGridBarriers = 16 };

constexpr int kLanes = 32, kLaneBits = 5, kThreadBits = 10;

// The bits of a record are, from the top: its time, its block, its thread in that block, and its site, from 1. The time
// counts the grid's barriers, the block's since the last of those, the warp's since then, and the thread's own steps.
struct Thread {
  // Its record, but for the site.
  Word now;
  Word time_mask;
  Word grid_unit, barrier_unit, warp_unit, step_unit;
  // It comes after the records of the grid, of its block and of its warp that are below these.
  Word grid_time, block_time, warp_time;
  // Its block's words, which start with the tables, and the distance to the next block's.
  Shadow tables;
  long long block_words;
  // The times of its fences, for its block and for the device, that no atomic or barrier has followed yet.
  Word fenced[2];
  // It has seen the result of an atomic, or comes after a thread that has.
  Word has_acquired;
  // Its time has run out of bits, so it can tell nothing more.
  Word has_stopped;
  // The record whose update a method is computing: its loads of that are a part of the update.
  Word updated_address, updated_bytes;
  // It comes after each lane's records that are below this. Only a kernel with masks has room for these.
  Word lane_times[kLanes];
};

// Volatile accesses between these two are ordered with those of the lock's other holders.
template <bool kInBlock> __device__ __forceinline__ bool try_lock(Shadow lock) {
#ifndef __CUDACC__
  // A block's threads take turns on one host thread, and none gives way in here.
  if (kInBlock || __atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE) == 0) return true;
  sched_yield();
  return false;
#elif __CUDA_ARCH__ >= 700
  unsigned held;
  if (kInBlock)
    asm volatile("atom.acquire.cta.exch.b32 %0, [%1], 1;" : "=r"(held) : "l"(lock) : "memory");
  else
    asm volatile("atom.acquire.gpu.exch.b32 %0, [%1], 1;" : "=r"(held) : "l"(lock) : "memory");
  return held == 0;
#else
  const bool taken = atomicExch((unsigned*)lock, 1u) == 0;
  __threadfence();
  return taken;
#endif
}

template <bool kInBlock> __device__ __forceinline__ void unlock(Shadow lock) {
#ifndef __CUDACC__
  if (!kInBlock) __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
#elif __CUDA_ARCH__ >= 700
  if (kInBlock)
    asm volatile("st.release.cta.b32 [%0], 0;" ::"l"(lock) : "memory");
  else
    asm volatile("st.release.gpu.b32 [%0], 0;" ::"l"(lock) : "memory");
#else
  __threadfence();
  atomicExch((unsigned*)lock, 0u);
#endif
}

// The CPU device's own `__threadfence` may give way to another thread, which must not find a lock held.
__device__ __forceinline__ void fence() {
#ifdef __CUDACC__
  __threadfence();
#else
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

// For a word that only one block writes.
__device__ __forceinline__ void raise_to(Shadow word, Word value) {
  if (*word >= value) return;
#ifdef __CUDACC__
  atomicMax((Word*)word, value);
#else
  *word = value;
#endif
}

// The words of one cell's shadow: two records for each kind in `kTouches`; for stores, also the bits that those two
// stored and the last record that stored others; and a lock. Zeros mean that nothing has touched it.
template <int kTouches> struct Cell {
  static constexpr int kKinds = (kTouches & 1) + (kTouches >> 1 & 1) + (kTouches >> 2 & 1) + (kTouches >> 3);
  static constexpr int kWords = 2 * kKinds + 2 * (kTouches >> kStore) + 1;

  Shadow first;
  long long stride;

  __device__ __forceinline__ Cell(Shadow shadow, long long cells, long long cell) {
#ifdef __CUDACC__
    first = shadow + cell, stride = cells;  // Neighbouring threads touch neighbouring words.
#else
    first = shadow + cell * kWords, stride = 1;
#endif
  }

  __device__ __forceinline__ volatile Word& record(int touch, int which) const {
    const int earlier = kTouches & ((1 << touch) - 1);
    return first[(2 * ((earlier & 1) + (earlier >> 1 & 1) + (earlier >> 2)) + which) * stride];
  }
  __device__ __forceinline__ volatile Word& bits() const { return record(kStore, 2); }
  __device__ __forceinline__ volatile Word& overwritten() const { return record(kStore, 3); }
  __device__ __forceinline__ Shadow lock() const { return first + (kWords - 1) * stride; }
};

// Each `state` is the running thread's `Thread`. A block has at most `kThreads`.
template <int kSiteBits, int kFeatures, int kThreads> struct Detector {
  static constexpr Word kSiteMask = (Word(1) << kSiteBits) - 1;
  static constexpr int kBlockShift = kSiteBits + kThreadBits;
  static constexpr bool kHasMasks = (kFeatures & kMasks) != 0, kHasFences = (kFeatures & kFences) != 0;

  // A block's tables. Three have a word for each thread, each warp and the block: whether it has acquired, and the
  // times up to which its records are released to the block and to the device. The last has each thread's `lane_times`.
  static constexpr int kWarpEntry = kThreads, kBlockEntry = kThreads + kLanes, kEntries = kBlockEntry + 1;
  static constexpr int kReleased = kEntries, kLaneTimes = kHasFences ? 3 * kEntries : 0;

  static __device__ __forceinline__ int thread_of(Word record) {
    return int(record >> kSiteBits) & ((1 << kThreadBits) - 1);
  }

  // Of two records: 0 for one thread, 1 for one warp, 2 for one block, and 3 for two.
  static __device__ __forceinline__ int distance(const Thread& self, Word a, Word b) {
    const Word apart = ((a ^ b) & ~self.time_mask) >> kSiteBits;
    return (apart != 0) + (apart >> kLaneBits != 0) + (apart >> kThreadBits != 0);
  }

  // The fences pair with the one in `release`, by way of the program's own atomics.
  static __device__ __noinline__ bool is_released(const Thread& self, Word record) {
    const long long blocks = (long long)((record & ~self.time_mask) >> kBlockShift) -
                             (long long)((self.now & ~self.time_mask) >> kBlockShift);
    const Shadow times = self.tables + blocks * self.block_words + kReleased + (blocks != 0 ? kEntries : 0);
    const int thread = thread_of(record);
    fence();
    return record < times[thread] || record < times[kWarpEntry + thread / kLanes] || record < times[kBlockEntry];
  }

  static __device__ __forceinline__ bool comes_after(const Thread& self, Word record) {
    const Word apart = ((self.now ^ record) & ~self.time_mask) >> kSiteBits;
    if (record == 0 || apart == 0 || (apart >> kThreadBits == 0 && record < self.block_time)) return true;
    if constexpr ((kFeatures & kGridBarriers) != 0) {
      if (record < self.grid_time) return true;
    }
    if constexpr ((kFeatures & kWarpBarriers) != 0) {
      if (apart < kLanes && record < self.warp_time) return true;
    }
    if constexpr (kHasMasks) {
      if (apart < kLanes && record < self.lane_times[thread_of(record) % kLanes]) return true;
    }
    if constexpr (kHasFences) return self.has_acquired != 0 && is_released(self, record);
    return false;
  }

  // Whether whatever races with this access races with one of these two as well, and so has been found or will be.
  // It needs no lock: each was once the cell's record, and gives way only to one that comes after it.
  static __device__ __forceinline__ bool stand_for(const Thread& self, Word a, Word b) {
    if (a == 0) return false;
    if ((a & ~kSiteMask) == self.now) return true;
    if (b == 0) return false;
    return (b & ~kSiteMask) == self.now ||
           (distance(self, a, b) >= distance(self, a, self.now) && !comes_after(self, a) && !comes_after(self, b));
  }

  template <int kOther, int kTouches>
  static __device__ __forceinline__ Word unordered(const Thread& self, const Cell<kTouches>& cell) {
    if constexpr ((kTouches >> kOther & 1) != 0) {
      const Word a = cell.record(kOther, 0);
      if (a == 0) return 0;
      if (!comes_after(self, a)) return a;
      const Word b = cell.record(kOther, 1);
      if (!comes_after(self, b)) return b;
    }
    return 0;
  }

  // Under the lock.
  template <int kTouch, int kTouches>
  static __device__ __forceinline__ Word enter(const Thread& self, const Cell<kTouches>& cell, Word own, Word bits) {
    Word other = 0;
    if constexpr (kTouch != kStore) other = unordered<kStore>(self, cell);
    if (other == 0 && (kTouch == kStore || kTouch == kUpdate)) other = unordered<kLoad>(self, cell);
    if (other == 0 && (kTouch == kStore || kTouch == kLoad)) other = unordered<kUpdate>(self, cell);
    if (other == 0 && kTouch == kStore) other = unordered<kAtomic>(self, cell);
    if (other != 0) return other;

    const Word a = cell.record(kTouch, 0), b = a != 0 ? cell.record(kTouch, 1) : 0;
    const bool follows_a = comes_after(self, a), follows_b = comes_after(self, b);
    if constexpr (kTouch == kStore) {
      if (a != 0 && cell.bits() == bits) {
        other = cell.overwritten();
        if (!comes_after(self, other)) return other;
      } else {
        if (!follows_a || !follows_b) return follows_a ? b : a;
        if (a != 0) cell.overwritten() = a;
        cell.bits() = bits;
      }
    }
    if (follows_a) {
      cell.record(kTouch, 0) = own;
      if (follows_b && b != 0) cell.record(kTouch, 1) = 0;
    } else if (follows_b || distance(self, a, own) > distance(self, a, b)) {
      cell.record(kTouch, 1) = own;
    }
    return 0;
  }

  // An access to `kBytes` at `offset` in a region whose cells have 2 to the `kShift` bytes; it may lie outside.
  // `shadow` is an address, or with `kInBlock` a place among the block's words.
  // `bits` are what a store stores, or a load's address. Gives the record that it races with, without its time, or 0.
  template <int kTouch, int kBytes, int kTouches, int kWords, int kShift, bool kInBlock>
  static __device__ __forceinline__ Word touch(Word* state, long long shadow, long long cells, long long offset,
                                               Word bits, long long site) {
    static_assert(kWords == Cell<kTouches>::kWords, "the host makes room for another shadow");
    const Thread& self = *(const Thread*)state;
    if (self.has_stopped != 0 || (kTouch == kLoad && bits - self.updated_address < self.updated_bytes)) return 0;
    Word other = 0;
#pragma unroll 1
    for (int byte = 0; byte < kBytes && other == 0; byte += 1 << kShift) {
      const long long number = (offset + byte) >> kShift;
      if (Word(number) >= Word(cells)) break;
      const Cell<kTouches> cell(kInBlock ? self.tables + shadow : (Shadow)shadow, cells, number);
      const Word part = bits >> 8 * byte & ~Word(0) >> (64 - (8 << kShift));
      for (int done = 0; done == 0;) {
        const Word a = cell.record(kTouch, 0), b = a != 0 ? cell.record(kTouch, 1) : 0;
        done = stand_for(self, a, b);
        if constexpr (kTouch == kStore) done = done != 0 && cell.bits() == part;
        if (done == 0 && try_lock<kInBlock>(cell.lock())) {
          other = enter<kTouch>(self, cell, self.now | Word(site), part);
          unlock<kInBlock>(cell.lock());
          done = 1;
        }
#ifdef __CUDACC__
        // Keeps the locked part in the loop: after it, a lane with the lock could be made to wait for those without.
        asm volatile("" : "+r"(done));
#endif
      }
    }
    return other & ~self.time_mask;
  }

  template <int kTouch, int kBytes, int kTouches, int kWords, int kShift, bool kInBlock>
  static __device__ __noinline__ Word call_touch(Word* state, long long shadow, long long cells, long long offset,
                                                 Word bits, long long site) {
    return touch<kTouch, kBytes, kTouches, kWords, kShift, kInBlock>(state, shadow, cells, offset, bits, site);
  }

  static __device__ __forceinline__ void start(Word* state, Word* tables, long long block_words, long long blocks,
                                               long long block, long long thread) {
    constexpr bool kHasWarps = (kFeatures & kWarpBarriers) != 0, kHasSteps = kHasMasks || kHasFences;
    constexpr int kHasGrid = (kFeatures & kGridBarriers) != 0, kFewestTimeBits = 8;
    constexpr int kCounts = kHasGrid + (kFeatures & kBarriers) + kHasWarps + kHasSteps;
    Thread& self = *(Thread*)state;
    const int place_bits = kBlockShift + 64 - __clzll(blocks - 1);
    const int count_bits = (64 - place_bits) / (kCounts > 0 ? kCounts : 1);
    self.has_stopped = place_bits > 64 - kFewestTimeBits;
    self.now = Word(block << kThreadBits | thread) << kSiteBits;
    self.step_unit = Word(1) << (place_bits & 63);
    self.time_mask = -self.step_unit;
    self.warp_unit = self.step_unit << (kHasSteps ? count_bits & 63 : 0);
    self.barrier_unit = self.warp_unit << (kHasWarps ? count_bits & 63 : 0);
    self.grid_unit = kHasGrid ? self.barrier_unit << (count_bits & 63) : 0;
    self.grid_time = self.block_time = self.warp_time = 0;
    self.fenced[0] = self.fenced[1] = self.has_acquired = self.updated_address = self.updated_bytes = 0;
    self.tables = tables;
    self.block_words = block_words;
    for (int lane = 0; kHasMasks && lane < kLanes; ++lane) self.lane_times[lane] = 0;
  }

  // For the CPU device alone, where a block's first thread runs first, and so can clear its words with no barrier.
  template <long long kWords> static __device__ __forceinline__ void start_in_turn(Word* state, long long thread) {
#ifndef __CUDACC__
    static thread_local Word words[kWords + 1];
    if (thread == 0) __builtin_memset(words, 0, sizeof words);
    start(state, words, 0, 1, 0, thread);
#endif
  }

  // Adds one to a count, below which the others start again, and gives the new time. `limit` is the next count's unit.
  static __device__ __forceinline__ Word advance(Thread& self, Word unit, Word limit) {
    Word time = (self.now & -unit) + unit;
    if ((time & (limit - 1)) == 0) self.has_stopped = 1;
    if (self.has_stopped != 0) time = self.time_mask;
    self.now = time | (self.now & ~self.time_mask);
    return time;
  }

  static __device__ __forceinline__ void after_grid_barrier(Word* state) {
    Thread& self = *(Thread*)state;
    self.grid_time = advance(self, self.grid_unit, 0);
  }

  static __device__ __forceinline__ void after_barrier(Word* state) {
    Thread& self = *(Thread*)state;
    self.block_time = advance(self, self.barrier_unit, self.grid_unit);
    if constexpr (kHasFences) self.has_acquired |= self.tables[kBlockEntry];
  }

  // Any warp operation can pass on a ticket.
  static __device__ __forceinline__ void after_warp_operation(Word* state) {
    Thread& self = *(Thread*)state;
    if constexpr (kHasFences) self.has_acquired |= self.tables[kWarpEntry + thread_of(self.now) / kLanes];
  }

  static __device__ __forceinline__ void after_warp_barrier(Word* state) {
    Thread& self = *(Thread*)state;
    self.warp_time = advance(self, self.warp_unit, self.barrier_unit);
  }

  // At a barrier of only some lanes, each posts what it comes after; they wait; each reads the others'; they wait
  // again.
  static __device__ __noinline__ void post_lane_times(Word* state) {
    Thread& self = *(Thread*)state;
    const int thread = thread_of(self.now);
    self.lane_times[thread % kLanes] = advance(self, self.step_unit, self.warp_unit);
    for (int lane = 0; lane < kLanes; ++lane) self.tables[kLaneTimes + thread * kLanes + lane] = self.lane_times[lane];
  }

  static __device__ __noinline__ void read_lane_times(Word* state, unsigned mask) {
    Thread& self = *(Thread*)state;
    for (; mask != 0; mask &= mask - 1) {
      const int other = thread_of(self.now) / kLanes * kLanes + __ffs(int(mask)) - 1;
      for (int lane = 0; lane < kLanes; ++lane) {
        const Word time = self.tables[kLaneTimes + other * kLanes + lane];
        if (time > self.lane_times[lane]) self.lane_times[lane] = time;
      }
    }
  }

  static __device__ __forceinline__ void after_fence(Word* state, bool for_device) {
    Thread& self = *(Thread*)state;
    self.fenced[0] = advance(self, self.step_unit, self.warp_unit);
    if (for_device) self.fenced[1] = self.fenced[0];
  }

  // Ahead of an atomic, or of a barrier after which another thread may make one: all that came before this thread's
  // fence is handed over, to any thread that acquires. Which atomic that thread has seen is not asked.
  static __device__ __noinline__ void release(Word* state) {
    Thread& self = *(Thread*)state;
    if (self.fenced[0] == 0) return;
    const int thread = thread_of(self.now);
    for (int scope = 0; scope < 2 && self.fenced[scope] != 0; ++scope) {
      const Shadow times = self.tables + kReleased + scope * kEntries;
      raise_to(times + thread, self.fenced[scope]);
      raise_to(times + kWarpEntry + thread / kLanes, self.warp_time);
      raise_to(times + kBlockEntry, self.block_time);
      for (int lane = 0; kHasMasks && lane < kLanes; ++lane)
        raise_to(times + thread / kLanes * kLanes + lane, self.lane_times[lane]);
    }
    self.fenced[0] = self.fenced[1] = 0;
    fence();
  }

  static __device__ __forceinline__ void acquire(Word* state) {
    Thread& self = *(Thread*)state;
    if (self.has_acquired != 0) return;
    self.has_acquired = 1;
    self.tables[kWarpEntry + thread_of(self.now) / kLanes] = 1;
    self.tables[kBlockEntry] = 1;
    fence();
  }

  static __device__ __forceinline__ void set_updated(Word* state, long long address, long long bytes) {
    Thread& self = *(Thread*)state;
    self.updated_address = address, self.updated_bytes = bytes;
  }
};

}  // namespace races
}  // namespace cpy
