// A fault is a record: the first thread of a launch to have one writes it, and every one that has one ends.
#pragma once

#include "thread.h"

namespace cpy {

// Takes numbers, not a Thread, so that its callers need no stack frame.
template <class... Words>
static __device__ __noinline__ void report(Status* status, Word tag, u32 site, Word calls, i64 x, i64 y, i64 z,
                                           Words... values) {
#ifndef __CUDACC__
  cpu::give_way = nullptr;  // Another fiber would see the flag, and end this one before its record is ready.
#endif
  const u32 launch = u32(tag) << 1 | 1;  // The host gives each launch's tag its own low bits.
  if (*(volatile u32*)&status->faulted == launch || atomicExch(&status->faulted, launch) == launch) return;
  // Each launch claims the next record. In `ready`, 1 means written, 2 claimed, and 4 that the records have ended.
  // A wider atomic or a counter would cost every kernel registers.
  FaultRecord* vacant = status->fault ? status->fault : (FaultRecord*)(status + 1);  // See `Reports`.
#pragma unroll 1
  for (u32 state; (state = atomicOr(&vacant->ready, 2u)) != 0; ++vacant) {
    if (state >= 4) return;
  }
  volatile FaultRecord* record = vacant;
  record->site = site, record->tag = tag, record->calls = calls;
  record->thread[0] = x, record->thread[1] = y, record->thread[2] = z;
  volatile Word* next = record->values;
  (void(*next++ = values), ...);
#if __CUDA_ARCH__ >= 700
  // After a fence anywhere in a kernel, the back end makes every atomic wait for its old value, used or not.
  asm volatile("st.release.sys.u32 [%0], 1;" ::"l"(&record->ready) : "memory");
#else
  __threadfence_system();
  record->ready = 1;
#endif
}

template <class... Values> [[noreturn]] CPY_INLINE void fail(const Thread& t, u32 site, Values... values) {
  report(t.status, t.tag, site, t.calls, t.x, t.y, t.z, to_word(values)...);
  exit_thread();
}

}  // namespace cpy
