// Ends a loop that may be waiting for a thread that has faulted.
#pragma once

#include "memory.h"
#include "thread.h"

namespace cpy {

CPY_INLINE void poll(const Thread& thread) {
  if (load_volatile(&thread.status->faulted) != 0) exit_thread();
}

CPY_INLINE void poll(const Thread& thread, u32& iterations) {
  constexpr u32 kIterationsBetweenLooks = 1024;
  if (__builtin_expect(++iterations % kIterationsBetweenLooks == 0, 0)) poll(thread);
}

}  // namespace cpy
