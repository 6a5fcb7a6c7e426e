#include "runtime/cpu/blocks_at_once.h"

#include <latch>
#include <thread>
#include <vector>

#include "runtime/cpu/scratch.h"
#include "runtime/error.h"

namespace cudapy::runtime {

void run_blocks_at_once(cpy::cpu::Entry entry, const cpy::cpu::Launch& launch, std::size_t stack_bytes) {
  std::vector<Scratch> scratches(std::size_t{launch.grid[0]} * launch.grid[1] * launch.grid[2]);
  std::vector<std::thread> threads;
  threads.reserve(scratches.size());
  std::latch decided(1);
  bool all_started = true;
  try {
    for (std::size_t block = 0; all_started && block < scratches.size(); ++block) {
      cpy::cpu::Worker* worker = scratches[block].worker(launch.shared_bytes, stack_bytes);
      all_started = worker->fiber_stacks(worker, launch.block[0] * launch.block[1] * launch.block[2]) != nullptr;
      threads.emplace_back([&, worker, block] {
        decided.wait();
        if (all_started) entry(&launch, worker, block, block + 1);
      });
    }
  } catch (const std::exception&) {
    all_started = false;
  }
  decided.count_down();
  for (std::thread& thread : threads) thread.join();
  if (all_started) return;
  throw Error(ErrorKind::kOutOfMemory,
              "a launch that waits for its whole grid did not run: the host has no room for all its threads at once. "
              "Use fewer or smaller blocks");
}

}  // namespace cudapy::runtime
