// CUDA's barriers and warp operations.
#pragma once

#include "runtime/cpu/model/2_fibers.h"

#if CPY_COOPERATIVE

namespace cpy::cpu {

__forceinline__ Fibers<>& fibers() { return Fibers<>::running(); }

// A lane whose source is outside its segment keeps its own value.
template <class T>
__forceinline__ T shuffle(unsigned mask, T value, int source, bool in_segment) {
  const unsigned lane = in_segment ? unsigned(source) : fibers().lane();
  return with_bits_of<T>(fibers().warp_operation(WarpOp::Shuffle, mask, with_bits_of<U64>(value), lane));
}

struct Votes {
  unsigned ayes;
  unsigned voters;
};

inline Votes vote(unsigned mask, int predicate) {
  const U64 result = fibers().warp_operation(WarpOp::Vote, mask, predicate != 0);
  return {unsigned(result), unsigned(result >> 32)};
}

}  // namespace cpy::cpu

inline void __syncthreads() { cpy::cpu::fibers().barrier(false); }
inline int __syncthreads_count(int predicate) { return int(cpy::cpu::fibers().barrier(predicate != 0)); }
inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
inline int __syncthreads_and(int predicate) { return __syncthreads_count(predicate == 0) == 0; }

inline void __syncwarp(unsigned mask = ~0u) { cpy::cpu::fibers().warp_operation(cpy::cpu::WarpOp::Barrier, mask, 0); }
inline unsigned __activemask() { return cpy::cpu::fibers().active_mask(); }

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  const int lane = int(cpy::cpu::fibers().lane());
  return cpy::cpu::shuffle(mask, value, (lane & -width) | (source & (width - 1)), true);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const int lane = int(cpy::cpu::fibers().lane());
  const int source = lane - int(delta % warpSize);
  return cpy::cpu::shuffle(mask, value, source, source >= (lane & -width));
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const int lane = int(cpy::cpu::fibers().lane());
  const int source = lane + int(delta % warpSize);
  return cpy::cpu::shuffle(mask, value, source, source < (lane & -width) + width);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int lane_mask, int width = warpSize) {
  const int lane = int(cpy::cpu::fibers().lane());
  const int source = lane ^ (lane_mask & (warpSize - 1));
  return cpy::cpu::shuffle(mask, value, source, source < (lane & -width) + width);
}

inline unsigned __ballot_sync(unsigned mask, int predicate) { return cpy::cpu::vote(mask, predicate).ayes; }
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate == 0) == 0; }

inline int __uni_sync(unsigned mask, int predicate) {
  const cpy::cpu::Votes votes = cpy::cpu::vote(mask, predicate);
  return votes.ayes == 0 || votes.ayes == votes.voters;
}

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  using namespace cpy::cpu;
  return unsigned(fibers().warp_operation(WarpOp::MatchAny, mask, with_bits_of<U64>(value)));
}

template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* all_equal) {
  using namespace cpy::cpu;
  const auto lanes = unsigned(fibers().warp_operation(WarpOp::MatchAll, mask, with_bits_of<U64>(value)));
  *all_equal = lanes != 0;
  return lanes;
}

#endif
