// Numba's atomic operations on every element type: one instruction where there is one, else a loop of swaps.
#pragma once

#include "half.h"

namespace cpy {

// What an element computes as, and the way back.
template <class T> CPY_INLINE T number(T a) { return a; }
CPY_INLINE float number(float16 a) { return to_float(a); }
CPY_INLINE float number(bfloat16 a) { return to_float(a); }
template <class T> CPY_INLINE T sum(T a, T b) { return T(Bits<T>(a) + Bits<T>(b)); }
CPY_INLINE float sum(float a, float b) { return a + b; }
CPY_INLINE double sum(double a, double b) { return a + b; }
CPY_INLINE float16 sum(float16 a, float16 b) { return to_float16(to_float(a) + to_float(b)); }
CPY_INLINE bfloat16 sum(bfloat16 a, bfloat16 b) { return to_bfloat16(to_float(a) + to_float(b)); }

template <class T> constexpr bool kIsFloat = T(0.5) != 0;
template <> constexpr bool kIsFloat<float16> = true;
template <> constexpr bool kIsFloat<bfloat16> = true;

template <class T> CPY_INLINE T opposite(T a) {
  const Bits<T> bits = bit_cast<Bits<T>>(a);
  return bit_cast<T>(Bits<T>(kIsFloat<T> ? bits ^ Bits<T>(1) << (8 * sizeof(T) - 1) : 0 - bits));
}

// Each operation gives the new value for the old one.
#define CPY_ATOMIC(Name, next_value)                                                      \
  struct Name {                                                                           \
    template <class T> static CPY_INLINE T next(T old, T value) { return T(next_value); } \
  };
CPY_ATOMIC(Add, sum(old, value))
CPY_ATOMIC(Sub, sum(old, opposite(value)))
CPY_ATOMIC(Min, number(value) < number(old) ? value : old)
CPY_ATOMIC(Max, number(value) > number(old) ? value : old)
CPY_ATOMIC(NanMin, number(value) == number(value) && !(number(value) >= number(old)) ? value : old)
CPY_ATOMIC(NanMax, number(value) == number(value) && !(number(value) <= number(old)) ? value : old)
CPY_ATOMIC(And, old& value)
CPY_ATOMIC(Or, old | value)
CPY_ATOMIC(Xor, old ^ value)
CPY_ATOMIC(Inc, old >= value ? T(0) : sum(old, T(1)))
CPY_ATOMIC(Dec, old == 0 || old > value ? value : sum(old, T(-1)))
CPY_ATOMIC(Exchange, value)
#undef CPY_ATOMIC

struct CompareSwap {
  template <class T> static CPY_INLINE T next(T old, T value, T expected) {
    return bit_cast<Bits<T>>(old) == bit_cast<Bits<T>>(expected) ? value : old;
  }
};

template <class Word> CPY_INLINE Word swap_if(Word* at, Word expected, Word value) {
  return atomicCAS(at, expected, value);
}

#ifdef __CUDACC__
// A GPU swaps no single byte, and before sm_70 no pair of them, so this swaps the aligned word around them.
template <class Part> CPY_INLINE Part swap_part_if(Part* at, Part expected, Part value) {
  u32* const word = (u32*)((u8*)at - u64(at) % 4);
  const u32 shift = u32(u64(at) % 4) * 8;
  for (u32 seen = *(volatile u32*)word;;) {
    if (Part(seen >> shift) != expected) return Part(seen >> shift);
    const u32 before = seen;
    seen = atomicCAS(word, before, before ^ u32(expected ^ value) << shift);
    if (seen == before) return expected;
  }
}
CPY_INLINE u8 swap_if(u8* at, u8 expected, u8 value) { return swap_part_if(at, expected, value); }
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
CPY_INLINE u16 swap_if(u16* at, u16 expected, u16 value) { return swap_part_if(at, expected, value); }
#endif
#endif

template <class A, class B> constexpr bool kSame = false;
template <class A> constexpr bool kSame<A, A> = true;

template <class Op, class T> CPY_INLINE T atomic_by_swaps(T* at, T value) {
#ifndef __CUDACC__
  let_others_run();
#endif
  for (Bits<T> seen = *(volatile Bits<T>*)at;;) {
    const Bits<T> before = seen;
    const Bits<T> after = bit_cast<Bits<T>>(Op::next(bit_cast<T>(before), value));
    if (after != before) seen = swap_if((Bits<T>*)at, before, after);
    if (seen == before) return bit_cast<T>(before);
  }
}

// Returns the old value. Where that is not used, the back end picks the instruction that returns none.
template <class Op, class T, class Value> CPY_INLINE T atomic(T* at, Value operand) {
  const T value = T(operand);
  constexpr bool kWide = sizeof(T) >= 4;
  constexpr bool kWideInteger = kWide && !kIsFloat<T>;
  Bits<T>* const word = (Bits<T>*)at;
  const Bits<T> bits = bit_cast<Bits<T>>(value);
  if constexpr (kSame<Op, Sub>)
    return atomic<Add>(at, opposite(value));
  else if constexpr (kSame<Op, Add> && kWideInteger)
    return T(atomicAdd(word, bits));
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600
  else if constexpr (kSame<Op, Add> && kSame<T, double>)
    return atomic_by_swaps<Op>(at, value);
#endif
  else if constexpr (kSame<Op, Add> && kWide)
    return atomicAdd(at, value);
  else if constexpr ((kSame<Op, Min> || kSame<Op, NanMin>)&&kWideInteger)
    return atomicMin(at, value);
  else if constexpr ((kSame<Op, Max> || kSame<Op, NanMax>)&&kWideInteger)
    return atomicMax(at, value);
  else if constexpr (kSame<Op, And> && kWide)
    return T(atomicAnd(word, bits));
  else if constexpr (kSame<Op, Or> && kWide)
    return T(atomicOr(word, bits));
  else if constexpr (kSame<Op, Xor> && kWide)
    return T(atomicXor(word, bits));
  else if constexpr (kSame<Op, Inc> && kSame<T, u32>)
    return atomicInc(at, value);
  else if constexpr (kSame<Op, Dec> && kSame<T, u32>)
    return atomicDec(at, value);
  else if constexpr (kSame<Op, Exchange> && kWide)
    return bit_cast<T>(atomicExch(word, bits));
#if __CUDA_ARCH__ >= 700
  else if constexpr (kSame<Op, Add> && kSame<T, float16>) {
    u16 old;
    asm volatile("atom.add.noftz.f16 %0, [%1], %2;" : "=h"(old) : "l"(at), "h"(bits) : "memory");
    return {old};
  }
#endif
  else
    return atomic_by_swaps<Op>(at, value);
}

template <class Op, class T, class Value> CPY_INLINE T atomic(T* at, Value value, Value expected) {
  return bit_cast<T>(swap_if((Bits<T>*)at, bit_cast<Bits<T>>(T(expected)), bit_cast<Bits<T>>(T(value))));
}

// For the updates that no instruction covers. Addresses share a few locks, which are held only for a moment.
template <class Address> CPY_INLINE u32* lock_of(Address address) {
  static u32 locks[4096];
  return locks + (u32(u64(address) >> 2) * 2654435761u >> 20);
}

template <class Address> CPY_INLINE bool try_lock(Address address) {
  const bool taken = atomicExch(lock_of(address), 1u) == 0;
  __threadfence();
  return taken;
}

template <class Address> CPY_INLINE void unlock(Address address) {
  __threadfence();
  atomicExch(lock_of(address), 0u);
}

// For an element that may be in a thread's own array, where a GPU allows no atomic instruction and none is needed.
template <class Op, class T, class... Values> CPY_INLINE T atomic_or_local(T* at, Values... values) {
#ifdef __CUDACC__
  if (__isLocal(at)) {
    const T old = *at;
    *at = Op::next(old, T(values)...);
    return old;
  }
#endif
  return atomic<Op>(at, values...);
}

}  // namespace cpy
