// CUDA's keywords and built-in variables for the host's compiler. The model's headers are joined in the order of their
// names, and include no standard header, which would cost many times the compile time of a kernel.
#pragma once

#include "runtime/cpu/entry.h"

#ifndef CPY_COOPERATIVE
#define CPY_COOPERATIVE 1
#endif

// A kernel is inlined into the loop over its threads.
#define __global__ inline __attribute__((always_inline))
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// A host thread runs one block at a time.
#define __shared__ thread_local

using size_t = decltype(sizeof 0);
extern "C" void* memcpy(void*, const void*, size_t) noexcept;

struct uint3 {
  unsigned x, y, z;
};
using dim3 = uint3;

// These are static and their addresses are never taken, so the compiler knows that no store of a kernel changes them,
// and keeps them in registers through the loop over threads.
static thread_local uint3 threadIdx;
static thread_local uint3 blockIdx;
static thread_local dim3 blockDim;
static thread_local dim3 gridDim;
constexpr int warpSize = 32;

namespace cpy::cpu {

using U64 = unsigned long long;

static thread_local void* dynamic_shared;

// Emitted code specialises this if a thread may spin until another has done something.
template <class = void>
constexpr bool kThreadsWait = false;

template <class To, class From>
__forceinline__ To with_bits_of(From from) {
  To to{};
  memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

template <class T>
struct Identity {
  using Type = T;
};
// A parameter that converts to T, and takes no part in deducing it.
template <class T>
using Like = typename Identity<T>::Type;

}  // namespace cpy::cpu
