// CUDA's integer and bit intrinsics.
#pragma once

#include "runtime/cpu/model/0_language.h"

inline int __popc(unsigned a) { return __builtin_popcount(a); }
inline int __popcll(unsigned long long a) { return __builtin_popcountll(a); }
inline int __clz(int a) { return a == 0 ? 32 : __builtin_clz(unsigned(a)); }
inline int __clzll(long long a) { return a == 0 ? 64 : __builtin_clzll(cpy::cpu::U64(a)); }
inline int __ffs(int a) { return __builtin_ffs(a); }
inline int __ffsll(long long a) { return __builtin_ffsll(a); }

inline unsigned long long __brevll(unsigned long long a) {
  a = (a & 0x5555555555555555) << 1 | (a >> 1 & 0x5555555555555555);
  a = (a & 0x3333333333333333) << 2 | (a >> 2 & 0x3333333333333333);
  a = (a & 0x0f0f0f0f0f0f0f0f) << 4 | (a >> 4 & 0x0f0f0f0f0f0f0f0f);
  return __builtin_bswap64(a);
}
inline unsigned __brev(unsigned a) { return unsigned(__brevll(a) >> 32); }

inline int __mulhi(int a, int b) { return int(1ll * a * b >> 32); }
inline unsigned __umulhi(unsigned a, unsigned b) { return unsigned(1ull * a * b >> 32); }
inline long long __mul64hi(long long a, long long b) { return static_cast<long long>(__int128(a) * b >> 64); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return cpy::cpu::U64(static_cast<unsigned __int128>(a) * b >> 64);
}

inline float __int_as_float(int a) { return cpy::cpu::with_bits_of<float>(a); }
inline float __uint_as_float(unsigned a) { return cpy::cpu::with_bits_of<float>(a); }
inline int __float_as_int(float a) { return cpy::cpu::with_bits_of<int>(a); }
inline unsigned __float_as_uint(float a) { return cpy::cpu::with_bits_of<unsigned>(a); }
inline double __longlong_as_double(long long a) { return cpy::cpu::with_bits_of<double>(a); }
inline long long __double_as_longlong(double a) { return cpy::cpu::with_bits_of<long long>(a); }
