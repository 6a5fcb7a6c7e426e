// The stack check of recursive functions.
#pragma once

#include "thread.h"

namespace cpy {

// A Thread in a form that adds little to each frame. It lives no longer than the call that it is an argument of.
struct ThreadRef {
  const Thread* outer;
  Word calls;
  u32 depth;

  CPY_INLINE ThreadRef(const Thread& thread) : outer(&thread), calls(thread.calls), depth(thread.depth) {}

  CPY_INLINE operator Thread() const {
    Thread thread = *outer;
    thread.calls = calls;
    thread.depth = depth;
    return thread;
  }
};

// A compiler may turn calls into a loop that uses no stack. Charging each a few bytes ends those too.
CPY_INLINE bool stack_is_full(const Thread& thread, u32 margin_bytes) {
  constexpr u32 kLeastFrameBytes = 16;
  const u32 used = u32(thread.stack_top - stack_pointer());
  return max(used, thread.depth * kLeastFrameBytes) + margin_bytes > thread.stack_bytes;
}

}  // namespace cpy
