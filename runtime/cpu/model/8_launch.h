// The entry of a kernel: a plain loop over its threads where none can wait for another, and fibers otherwise.
#pragma once

#include "runtime/cpu/model/2_fibers.h"

namespace cpy::cpu {

struct Job {
  const Launch* launch;
  U64 first;
  U64 end;
};
static thread_local Job job;

template <class Visit>
__forceinline__ void for_each_block(const Visit& visit) {
  const Launch& launch = *job.launch;
  const unsigned width = launch.grid[0], height = launch.grid[1];
  unsigned x = unsigned(job.first % width), y = unsigned(job.first / width % height);
  unsigned z = unsigned(job.first / width / height);
  for (U64 left = job.end - job.first; left != 0; --left) {
    blockIdx.x = x, blockIdx.y = y, blockIdx.z = z;
    if (!visit()) return;
    if (++x < width) continue;
    x = 0;
    if (++y == height) y = 0, ++z;
  }
}

template <auto kKernel, class Signature = decltype(kKernel)>
struct Runner;

template <auto kKernel, class... Parameters>
struct Runner<kKernel, void (*)(Parameters...)> {
  // Constructors, since only braces evaluate their arguments in order.
  struct InTurn {
    __forceinline__ explicit InTurn(Parameters... arguments) {
      for_each_block([=]() __attribute__((always_inline)) {
        // Signed counters cannot wrap, which lets the compiler treat a row of threads as a vector.
        const int width = int(blockDim.x), height = int(blockDim.y), depth = int(blockDim.z);
        for (int z = 0; z < depth; ++z) {
          for (int y = 0; y < height; ++y) {
            for (int x = 0; x < width; ++x) {
              threadIdx.x = unsigned(x), threadIdx.y = unsigned(y), threadIdx.z = unsigned(z);
              kKernel(arguments...);
            }
          }
        }
        return true;
      });
      return_to_entry();
    }
  };

  template <class Scheduler>
  struct AsFiber {
    __forceinline__ explicit AsFiber(Parameters... arguments) {
      Scheduler& fibers = Scheduler::running();
      for (; fibers.start_thread(); fibers.end_thread()) kKernel(arguments...);
      fibers.end_fiber();
    }
  };

  template <class Way>
  static void with_arguments() {
    [[maybe_unused]] void* const* next = job.launch->arguments;
    Way{*static_cast<const Parameters*>(*next++)...};
  }

  template <class Scheduler>
  static bool run_fibers(Worker& worker) {
    char* const* stacks = worker.fiber_stacks(&worker, blockDim.x * blockDim.y * blockDim.z);
    if (stacks == nullptr) return false;
    Scheduler fibers(stacks, with_arguments<AsFiber<Scheduler>>);
    running_fibers = &fibers;
    give_way = [] { Scheduler::running().yield(); };
    gave_up = false;
    for_each_block([&] {
      fibers.run_block();
      return !gave_up;
    });
    give_way = nullptr;
    return true;
  }

  template <bool kNeedsFibers>
  static bool run(const Launch* launch, Worker* worker, U64 first, U64 end) {
    job = {launch, first, end};
    gridDim = {launch->grid[0], launch->grid[1], launch->grid[2]};
    blockDim = {launch->block[0], launch->block[1], launch->block[2]};
    dynamic_shared = worker->dynamic_shared;
    if constexpr (kNeedsFibers) {
      return run_fibers<Fibers<>>(*worker);
    } else {
      cpy_start(&suspended_entry, nullptr, with_arguments<InTurn>);
      return true;
    }
  }
};

}  // namespace cpy::cpu

#define CPY_ENTRY(name)                                                                                   \
  extern "C" __attribute__((visibility("default"))) bool cpy_entry_##name(                                \
      const cpy::cpu::Launch* launch, cpy::cpu::Worker* worker, cpy::cpu::U64 first, cpy::cpu::U64 end) { \
    constexpr bool kNeedsFibers = CPY_COOPERATIVE || cpy::cpu::kThreadsWait<>;                            \
    return cpy::cpu::Runner<name>::run<kNeedsFibers>(launch, worker, first, end);                         \
  }
