// Shared memory, barriers and warp operations, beyond what CUDA spells itself.
#pragma once

#include "fault.h"

namespace cpy {

#ifdef __CUDACC__
CPY_INLINE void* shared_at_launch() {
  extern __shared__ __align__(16) u8 cpy_shared_at_launch[];
  return cpy_shared_at_launch;
}

// By these two, the CPU device reports threads that wait for each other in vain.
CPY_INLINE void report_syncs_to(u8* /*status*/, u64 /*tag*/) {}
CPY_INLINE void sync_site(u32 /*site*/) {}
#else
CPY_INLINE void* shared_at_launch() { return cpu::dynamic_shared; }
CPY_INLINE void sync_site(u32 site) { cpu::sync_site = site; }

CPY_INLINE void report_syncs_to(u8* status, u64 tag) {
  cpu::deadlock_handler = {status, tag, [](void* to, u64 tag, u32 site, i64 x, i64 y, i64 z) {
                             report((Status*)to, tag, site, 0, x, y, z);
                           }};
}
#endif

template <class T> CPY_INLINE u32 match_all(u32 mask, T value) {
  int all_equal;
  return __match_all_sync(mask, value, &all_equal);
}

}  // namespace cpy
