// A thread of this kernel may wait for another, so the CPU device must be able to switch between them.
#pragma once

#ifndef __CUDACC__
template <> constexpr bool cpy::cpu::kThreadsWait<> = true;
#endif
