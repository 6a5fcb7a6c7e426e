// What a fault or a print needs to know of its thread. Nothing of it is computed on a path that does neither.
#pragma once

#include "base.h"
#include "common/records.h"

namespace cpy {

#ifdef __CUDACC__
CPY_INLINE u64 stack_pointer() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 520
  u32 in_this_frame;
  return __cvta_generic_to_local(&in_this_frame);
#else
  u32 address;
  asm("stacksave.u32 %0;" : "=r"(address));
  return address;
#endif
}

// Never a trap, which would ruin the context. A thread that has exited counts as having reached every barrier.
[[noreturn]] CPY_INLINE void exit_thread() {
  asm volatile("exit;" ::: "memory");
  __builtin_unreachable();
}
#endif

struct Thread {
  Status* status;
  Word tag;
  i64 x, y, z;
  u64 stack_top;
  u32 stack_bytes, depth;
  Word calls;
};

CPY_INLINE Thread make_thread(u8* status, Word tag, u64 stack_bytes, i64 x, i64 y, i64 z) {
  return {(Status*)status, tag, x, y, z, stack_pointer(), u32(stack_bytes), 0, 0};
}

template <class AnyThread> CPY_INLINE AnyThread enter_call(AnyThread thread, u32 call_site) {
  thread.calls = thread.calls << 12 | call_site;
  ++thread.depth;
  return thread;
}

template <class T> CPY_INLINE Word to_word(T value) { return Word(value); }
CPY_INLINE Word to_word(double value) { return Word(__double_as_longlong(value)); }
CPY_INLINE Word to_word(float value) { return to_word(double(value)); }

}  // namespace cpy
