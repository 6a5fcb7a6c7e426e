// Python's float operations that C lacks.
#pragma once

#include "base.h"

namespace cpy {

// The vectoriser of g++ 12 fuses a product into alternating sums and differences, even when told to fuse nothing.
template <class T> CPY_INLINE T unfused_sub(T product, T other) {
#if defined(__GNUC__) && __GNUC__ >= 12 && !defined(__CUDACC__)
  product = __builtin_assoc_barrier(product);
#endif
  return product - other;
}

CPY_INLINE float c_fmod(float a, float b) { return fmodf(a, b); }
CPY_INLINE double c_fmod(double a, double b) { return fmod(a, b); }
CPY_INLINE float c_floor(float a) { return floorf(a); }
CPY_INLINE double c_floor(double a) { return floor(a); }
CPY_INLINE float zero_signed_as(float a) { return copysignf(0.0f, a); }
CPY_INLINE double zero_signed_as(double a) { return copysign(0.0, a); }

template <class T> CPY_INLINE T real_floor_mod(T a, T b) {
  const T rest = c_fmod(a, b);
  if (rest == 0) return zero_signed_as(b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

// Not floor(a / b), which is one too high when the quotient rounds up to a whole number: 1 // 0.1 is 9.
template <class T> CPY_INLINE T real_floor_div(T a, T b) {
  if (b == 0) return a / b;
  const T rest = c_fmod(a, b);
  T quotient = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
  if (quotient == 0) return zero_signed_as(a / b);
  const T whole = c_floor(quotient);
  return quotient - whole > T(0.5) ? whole + 1 : whole;
}

#ifdef __CUDACC__
// A cast out of range is undefined there, and the optimiser may drop the checks and stores that use its result.
CPY_INLINE i32 to_i32(float a) { return __float2int_rz(a); }
CPY_INLINE i32 to_i32(double a) { return __double2int_rz(a); }
CPY_INLINE i64 to_i64(float a) { return __float2ll_rz(a); }
CPY_INLINE i64 to_i64(double a) { return __double2ll_rz(a); }
CPY_INLINE u64 to_u64(float a) { return __float2ull_rz(a); }
CPY_INLINE u64 to_u64(double a) { return __double2ull_rz(a); }
template <class T> CPY_INLINE T fast_min(T a, T b) { return ::min(a, b); }
template <class T> CPY_INLINE T fast_max(T a, T b) { return ::max(a, b); }
#else
// They saturate, as a GPU's do. Without the first test, g++ makes -0.0 of `float(int(-0.5))`.
template <class T> CPY_INLINE i32 to_i32(T a) {
  return !(a <= -1 || a >= 1) ? 0 : a >= T(0x1p31) ? 0x7fffffff : a > T(-0x1p31) ? i32(a) : -0x7fffffff - 1;
}
template <class T> CPY_INLINE i64 to_i64(T a) {
  return a > -1 && a < 1 ? 0 : a >= T(0x1p63) ? i64(~0ull >> 1) : a > T(-0x1p63) ? i64(a) : i64(1ull << 63);
}
template <class T> CPY_INLINE u64 to_u64(T a) { return a >= T(0x1p64) ? ~0ull : u64(a); }
template <class T> CPY_INLINE T fast_min(T a, T b) { return min(a, b); }
template <class T> CPY_INLINE T fast_max(T a, T b) { return max(a, b); }
#endif

// Goes through a signed type, so that a small negative float wraps as its integer would.
template <class To, class From> CPY_INLINE To truncate(From a) {
  constexpr bool kUnsigned = To(-1) > 0;
  if (sizeof(To) == 8 && kUnsigned && a > 0) return To(to_u64(a));
  return sizeof(To) + kUnsigned <= 4 ? To(to_i32(a)) : To(to_i64(a));
}

}  // namespace cpy
