// What every kernel needs. A GPU's compiler defines __CUDACC__; where it is not defined, the CPU device is building.
#pragma once

#ifdef __CUDACC__
#pragma nv_diag_suppress 177, 186, 550  // Unused variables, and signs of unsigned numbers.
#endif

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

#define CPY_INLINE __device__ __forceinline__

namespace cpy {

template <int kBytes> struct Integers;
template <> struct Integers<1> { using Unsigned = u8; };
template <> struct Integers<2> { using Unsigned = u16; };
template <> struct Integers<4> { using Unsigned = u32; };
template <> struct Integers<8> { using Unsigned = u64; };
template <class T> using Bits = typename Integers<sizeof(T)>::Unsigned;

template <class To, class From> CPY_INLINE To bit_cast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class T> CPY_INLINE T min(T a, T b) { return b < a ? b : a; }
template <class T> CPY_INLINE T max(T a, T b) { return b > a ? b : a; }
template <class T> CPY_INLINE T wrap_index(T i, T n) { return i < 0 ? T(Bits<T>(i) + Bits<T>(n)) : i; }
template <class T> CPY_INLINE bool in_bounds(T i, T n) { return Bits<T>(i) < Bits<T>(n); }

}  // namespace cpy
