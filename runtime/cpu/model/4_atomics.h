// CUDA's atomics and fences. A thread could be waiting for another by any of them, so each may give way.
#pragma once

#include "runtime/cpu/model/1_context.h"

namespace cpy::cpu {

template <class T, class Next>
__forceinline__ T update(T* at, const Next& next) {
  let_others_run();
  T old;
  __atomic_load(at, &old, __ATOMIC_RELAXED);
  for (;;) {
    T value = next(old);
    if (__atomic_compare_exchange(at, &old, &value, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) return old;
  }
}

}  // namespace cpy::cpu

#define CPY_DEFINE_ATOMIC(name, builtin)                   \
  template <class T>                                       \
  __forceinline__ T name(T* at, cpy::cpu::Like<T> value) { \
    cpy::let_others_run();                                 \
    return builtin(at, value, __ATOMIC_SEQ_CST);           \
  }
CPY_DEFINE_ATOMIC(atomicAdd, __atomic_fetch_add)
CPY_DEFINE_ATOMIC(atomicSub, __atomic_fetch_sub)
CPY_DEFINE_ATOMIC(atomicAnd, __atomic_fetch_and)
CPY_DEFINE_ATOMIC(atomicOr, __atomic_fetch_or)
CPY_DEFINE_ATOMIC(atomicXor, __atomic_fetch_xor)
CPY_DEFINE_ATOMIC(atomicExch, __atomic_exchange_n)
#undef CPY_DEFINE_ATOMIC

#define CPY_DEFINE_UPDATE(name, T, next_value)                               \
  __forceinline__ T name(T* at, cpy::cpu::Like<T> value) {                   \
    return cpy::cpu::update(at, [value](T old) -> T { return next_value; }); \
  }
CPY_DEFINE_UPDATE(atomicAdd, float, old + value)
CPY_DEFINE_UPDATE(atomicAdd, double, old + value)
CPY_DEFINE_UPDATE(atomicExch, float, value)
CPY_DEFINE_UPDATE(atomicInc, unsigned, old >= value ? 0 : old + 1)
CPY_DEFINE_UPDATE(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
template <class T>
CPY_DEFINE_UPDATE(atomicMin, T, value < old ? value : old)
template <class T>
CPY_DEFINE_UPDATE(atomicMax, T, value > old ? value : old)
#undef CPY_DEFINE_UPDATE

template <class T>
__forceinline__ T atomicCAS(T* at, cpy::cpu::Like<T> expected, cpy::cpu::Like<T> value) {
  cpy::let_others_run();
  __atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  return expected;
}

// The threads of a block share one host thread, so for them only the compiler has to keep the order.
__forceinline__ void __threadfence_block() {
  cpy::let_others_run();
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

__forceinline__ void __threadfence() {
  cpy::let_others_run();
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

__forceinline__ void __threadfence_system() { __threadfence(); }

// CUDA promises only that the sleep is no longer than twice what was asked.
inline void __nanosleep(unsigned /*nanoseconds*/) {
  cpy::cpu::patience = 0;
  __threadfence_block();
}
