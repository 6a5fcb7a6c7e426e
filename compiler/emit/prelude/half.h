// float16 and bfloat16 are only stored. Every conversion to them rounds once, to nearest even.
#pragma once

#include "base.h"

namespace cpy {

struct float16 {
  u16 bits;
};
struct bfloat16 {
  u16 bits;
};

// These two round to odd: the last bit records whether any was lost, so a second rounding to fewer bits is right.
CPY_INLINE float sticky_float(double a) {
  const float nearest = float(a);
  if (double(nearest) == a || a != a) return nearest;
  return bit_cast<float>((bit_cast<u32>(nearest) - (fabs(double(nearest)) > fabs(a))) | 1);
}

template <class T> CPY_INLINE double sticky_double(T a) {
  const bool exact = fabs(double(a)) < 9007199254740992.0;
  return double(exact || (a & 0x7ff) == 0 ? a : (a & ~T(0x7ff)) | 0x800);
}

CPY_INLINE float to_float(bfloat16 a) { return bit_cast<float>(u32(a.bits) << 16); }

CPY_INLINE bfloat16 to_bfloat16(float a) {
  u16 result;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result) : "f"(a));
#else
  const u32 bits = bit_cast<u32>(a);
  result = a != a ? u16(0x7fff) : u16((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#endif
  return {result};
}

CPY_INLINE bfloat16 to_bfloat16(double a) { return to_bfloat16(sticky_float(a)); }

#ifdef __CUDACC__
CPY_INLINE float to_float(float16 a) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(a.bits));
  return result;
}

CPY_INLINE float16 to_float16(float a) {
  u16 result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(a));
  return {result};
}

CPY_INLINE float16 to_float16(double a) {
  u16 result;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(result) : "d"(a));
  return {result};
}
#else
CPY_INLINE float to_float(float16 a) {
  const u32 magnitude = a.bits & 0x7fff;
  const u32 rebiased = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000 : 0x38000000);
  const u32 bits = magnitude < 0x400 ? bit_cast<u32>(float(i32(magnitude)) * 0x1p-24f) : rebiased;
  return bit_cast<float>(bits | u32(a.bits & 0x8000) << 16);
}

CPY_INLINE float16 to_float16(float a) {
  const u32 magnitude = bit_cast<u32>(a) & 0x7fffffff;
  u32 bits = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
  // The last place of 0.5f is that of a subnormal float16, so the addition does the rounding.
  if (magnitude < 0x38800000) bits = bit_cast<u32>(fabsf(a) + 0.5f) - 0x3f000000;
  if (magnitude >= 0x47800000) bits = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
  return {u16(bits | (bit_cast<u32>(a) >> 16 & 0x8000))};
}

CPY_INLINE float16 to_float16(double a) { return to_float16(sticky_float(a)); }
#endif

}  // namespace cpy
