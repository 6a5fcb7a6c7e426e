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

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
// These GPUs can neither sleep nor match. CUDA promises no least time for a sleep.
CPY_INLINE void pause(u32 /*nanoseconds*/) { __threadfence_block(); }

template <class T> CPY_INLINE u32 match_any(u32 mask, T value) {
  const u64 bits = bit_cast<Bits<T>>(value);
  u32 equal = 0;
  for (u32 rest = mask; rest != 0; rest &= rest - 1) {
    const int lane = __ffs(int(rest)) - 1;
    equal |= u32(__shfl_sync(mask, bits, lane) == bits) << lane;
  }
  return equal & __ballot_sync(mask, 1);
}

template <class T> CPY_INLINE u32 match_all(u32 mask, T value) {
  return match_any(mask, value) == __ballot_sync(mask, 1) ? mask : 0;
}
#else
CPY_INLINE void pause(u32 nanoseconds) { __nanosleep(nanoseconds); }
template <class T> CPY_INLINE u32 match_any(u32 mask, T value) { return __match_any_sync(mask, value); }

template <class T> CPY_INLINE u32 match_all(u32 mask, T value) {
  int all_equal;
  return __match_all_sync(mask, value, &all_equal);
}
#endif

// On sm_90 the instruction was measured to round as the four multiply-adds do. The CPU device tests the same layout.
CPY_INLINE bool has_matrix_units() {
#if !defined(__CUDACC__) || __CUDA_ARCH__ == 900
  return true;
#else
  return false;
#endif
}

struct Sums {
  double at[4];
};

// Adds the product of 16 x 4 by 4 x 8, in order. Lane 4g + q holds a[g][q], a[g + 8][q] and b[q][g], and the sums in
// rows g and g + 8 of columns 2q and 2q + 1. A template, since the CPU device has no shuffles for a kernel that
// does not cooperate.
template <class T> CPY_INLINE Sums multiply_tiles(T upper, T lower, T b, double s0, double s1, double s2, double s3) {
#if defined(__CUDACC__) && __CUDA_ARCH__ == 900
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+d"(s0), "+d"(s1), "+d"(s2), "+d"(s3)
               : "d"(upper), "d"(lower), "d"(b));
#else
  const int row = threadIdx.x & 28, column = threadIdx.x % 4 * 8;
  for (int k = 0; k < 4; ++k) {
    const double x0 = __shfl_sync(~0u, upper, row + k), x1 = __shfl_sync(~0u, lower, row + k);
    const double y0 = __shfl_sync(~0u, b, column + k), y1 = __shfl_sync(~0u, b, column + 4 + k);
    s0 = fma(x0, y0, s0), s1 = fma(x0, y1, s1), s2 = fma(x1, y0, s2), s3 = fma(x1, y1, s3);
  }
#endif
  return {{s0, s1, s2, s3}};
}

}  // namespace cpy
