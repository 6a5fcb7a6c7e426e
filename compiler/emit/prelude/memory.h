// Accesses other than to one aligned element.
#pragma once

#include "base.h"

namespace cpy {

template <class T, class Byte> CPY_INLINE T gather_bytes(const Byte* from) {
  Bits<T> bits = 0;
  for (int i = 0; i < int(sizeof(T)); ++i) bits |= Bits<T>(from[i]) << 8 * i;
  return bit_cast<T>(bits);
}

template <class T> CPY_INLINE T load_misaligned(const T* from) { return gather_bytes<T>((const u8*)from); }

template <class T, class Value> CPY_INLINE void store_misaligned(T* to, Value value) {
  const Bits<T> bits = bit_cast<Bits<T>>(T(value));
  for (int i = 0; i < int(sizeof(T)); ++i) ((u8*)to)[i] = u8(bits >> 8 * i);
}

#ifdef __CUDACC__
CPY_INLINE void let_others_run() {}

// Neighbouring elements travel as 32-bit words, or the back end would move them one by one.
template <int kBytes> struct Words;
template <> struct Words<2> { u16 all; };
template <> struct Words<4> { u32 all; };
template <> struct Words<8> { uint2 all; };
template <> struct Words<16> { uint4 all; };

CPY_INLINE void spread(u32 all, u32* w) { w[0] = all; }
CPY_INLINE void spread(uint2 all, u32* w) { w[0] = all.x, w[1] = all.y; }
CPY_INLINE void spread(uint4 all, u32* w) { w[0] = all.x, w[1] = all.y, w[2] = all.z, w[3] = all.w; }
CPY_INLINE void put(u16* to, const u32* w) { *to = u16(w[0]); }
CPY_INLINE void put(u32* to, const u32* w) { *to = w[0]; }
CPY_INLINE void put(uint2* to, const u32* w) { *to = uint2{w[0], w[1]}; }
CPY_INLINE void put(uint4* to, const u32* w) { *to = uint4{w[0], w[1], w[2], w[3]}; }

template <class T, int kCount> struct Pack {
  u32 words[(kCount * sizeof(T) + 3) / 4];

  CPY_INLINE T operator[](int i) const {
    const int byte = i * sizeof(T);
    if constexpr (sizeof(T) == 8) {
      return bit_cast<T>(words[byte / 4] | u64(words[byte / 4 + 1]) << 32);
    } else if constexpr (sizeof(T) == 1) {
      // One instruction, where a shift and a mask take two.
      const u32 picked = __byte_perm(words[i / 4], 0, 0x4440 + i % 4);
      __builtin_assume(picked < 256);
      return T(picked);
    } else {
      return bit_cast<T>(Bits<T>(words[byte / 4] >> byte % 4 * 8));
    }
  }
};

template <int kCount, class T> CPY_INLINE Pack<T, kCount> load(const T* from) {
  Pack<T, kCount> pack;
  spread(((const Words<kCount * sizeof(T)>*)from)->all, pack.words);
  return pack;
}

template <class T, class... Values> CPY_INLINE void store(T* to, Values... values) {
  constexpr int kBytes = sizeof(T) * sizeof...(Values);
  const Bits<T> e[] = {bit_cast<Bits<T>>(T(values))...};
  u32 words[(kBytes + 3) / 4];
#pragma unroll
  for (int i = 0; i < (kBytes + 3) / 4; ++i) {
    if constexpr (sizeof(T) == 8) {
      words[i] = u32(e[i / 2] >> i % 2 * 32);
    } else if constexpr (sizeof(T) == 4) {
      words[i] = e[i];
    } else if constexpr (sizeof(T) == 2) {
      words[i] = __byte_perm(e[2 * i], e[2 * i + 1], 0x5410);
    } else {
      words[i] = __byte_perm(e[4 * i], e[4 * i + 1], 0x40);
      if constexpr (kBytes > 2) words[i] = __byte_perm(words[i], __byte_perm(e[4 * i + 2], e[4 * i + 3], 0x40), 0x5410);
    }
  }
  put(&((Words<kBytes>*)to)->all, words);
}
#else
template <class T, int kCount> struct Pack {
  T elements[kCount];

  CPY_INLINE T operator[](int i) const { return elements[i]; }
};

template <int kCount, class T> CPY_INLINE Pack<T, kCount> load(const T* from) {
  Pack<T, kCount> pack;
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i) pack.elements[i] = from[i];
  return pack;
}

template <class T, class... Values> CPY_INLINE void store(T* to, Values... values) { ((*to++ = T(values)), ...); }
#endif

template <class T> CPY_INLINE T load_volatile(const T* from) {
  let_others_run();
  return bit_cast<T>(Bits<T>(*(const volatile Bits<T>*)from));
}

template <class T> CPY_INLINE T load_volatile_misaligned(const T* from) {
  let_others_run();
  return gather_bytes<T>((const volatile u8*)from);
}

}  // namespace cpy
