// Python's integer operations, wrapping at the width of the type. None is undefined for any operands.
#pragma once

#include "base.h"

namespace cpy {

template <class T> CPY_INLINE T add(T a, T b) { return T(Bits<T>(a) + Bits<T>(b)); }
template <class T> CPY_INLINE T sub(T a, T b) { return T(Bits<T>(a) - Bits<T>(b)); }
template <class T> CPY_INLINE T mul(T a, T b) { return T(Bits<T>(a) * Bits<T>(b)); }
template <class T> CPY_INLINE T neg(T a) { return T(0 - Bits<T>(a)); }
template <class T> CPY_INLINE T abs(T a) { return a < 0 ? neg(a) : a; }

CPY_INLINE bool add_fits(i64 a, i64 b) { return ((add(a, b) ^ a) & (add(a, b) ^ b)) >= 0; }
CPY_INLINE bool sub_fits(i64 a, i64 b) { return ((a ^ b) & (sub(a, b) ^ a)) >= 0; }
CPY_INLINE bool mul_fits(i64 a, i64 b) { return (a == i32(a) && b == i32(b)) || __mul64hi(a, b) == mul(a, b) >> 63; }

// For a >= 0 and b > 0.
template <class T> CPY_INLINE T natural_div(T a, T b) { return T(Bits<T>(a) / Bits<T>(b)); }
template <class T> CPY_INLINE T natural_mod(T a, T b) { return T(Bits<T>(a) % Bits<T>(b)); }

// With a positive divisor, a negative a rounds down as ~(~a / b).
template <class T> CPY_INLINE T floor_div(T a, T b) {
  if (b > 0) {
    const T sign = a < 0 ? T(-1) : T(0);
    return natural_div(T(a ^ sign), b) ^ sign;
  }
  if (b == 0) return 0;
  return a > 0 ? T(~natural_div(T(a - 1), neg(b))) : natural_div(neg(a), neg(b));
}

template <class T> CPY_INLINE T floor_mod(T a, T b) {
  if (b == 0) return 0;
  return sub(a, mul(floor_div(a, b), b));
}

// For 64-bit operands that may well be small, and a divisor that is not a constant. Their full division is several
// times slower, so it stays out of line.
template <class T> static __device__ __noinline__ T long_floor_div(T a, T b) { return floor_div(a, b); }
template <class T> CPY_INLINE bool are_short(T a, T b) { return (u64(a) | (u64(b) - 1)) >> 31 == 0; }

template <class T> CPY_INLINE T wide_floor_div(T a, T b) {
  const T sign = a < 0 ? T(-1) : T(0);
  return are_short(T(a ^ sign), b) ? T(u32(a ^ sign) / u32(b)) ^ sign : long_floor_div(a, b);
}

template <class T> CPY_INLINE T wide_floor_mod(T a, T b) {
  const T sign = a < 0 ? T(-1) : T(0);
  if (are_short(T(a ^ sign), b)) return add(T(T(u32(a ^ sign) % u32(b)) ^ sign), T(b & sign));
  return b == 0 ? 0 : sub(a, mul(long_floor_div(a, b), b));
}

template <class T> CPY_INLINE T power(T base, T exponent) {
  T result = 1;
  for (Bits<T> left = exponent; left != 0; left >>= 1, base = mul(base, base)) {
    if (left & 1) result = mul(result, base);
  }
  return result;
}

template <class T> CPY_INLINE T shift_left(T a, T count) {
  return Bits<T>(count) < 8 * sizeof(T) ? T(Bits<T>(a) << count) : T(0);
}

template <class T> CPY_INLINE T shift_right(T a, T count) {
  return Bits<T>(count) < 8 * sizeof(T) ? T(a >> count) : a < 0 ? T(-1) : T(0);
}

template <class T> CPY_INLINE bool in_range(T i, T stop, T step) { return step > 0 ? i < stop : i > stop; }

// Gives `stop` where the step would wrap past it.
template <class T> CPY_INLINE T next_in_range(T i, T stop, T step) {
  const T next = add(i, step);
  return in_range(i, next, step) ? next : stop;
}

}  // namespace cpy
