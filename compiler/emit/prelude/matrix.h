// Products of 16-bit floats, or of bytes, on the matrix units. The formats are, from 0: float16, bfloat16, i8 by i8, i8
// by u8, u8 by i8 and u8 by u8. Two bytes lie where one float would, and their lines always run along the loop.
//
// An operand lies in shared memory in squares of 64 threads by 64 iterations, each aligned to 1,024 bytes. A line of a
// square runs along the loop, or else across it. Its 16-byte piece number p is at place p ^ line % 8, which spreads a
// column over the banks.
//
// Four warps have 64 rows in each slab, 16 to a warp. Lane 4g + q holds sums 4n to 4n + 3 of a slab: columns 8n + 2q
// and 8n + 2q + 1 of its warp's row g, and then of row g + 8.
#pragma once

#include "half.h"

namespace cpy {

template <bool kAlongLoop> CPY_INLINE int half_index(int thread, int iteration) {
  const int line = kAlongLoop ? thread % 64 : iteration, within = kAlongLoop ? iteration : thread % 64;
  return thread / 64 * 4096 + line * 64 + (within ^ line % 8 * 8);
}

#define CPY_BY_FORMAT(on_floats, on_bytes)            \
  if constexpr (kFormat == 0) on_floats("f16.f16");   \
  if constexpr (kFormat == 1) on_floats("bf16.bf16"); \
  if constexpr (kFormat == 2) on_bytes("s8.s8");      \
  if constexpr (kFormat == 3) on_bytes("s8.u8");      \
  if constexpr (kFormat == 4) on_bytes("u8.s8");      \
  if constexpr (kFormat == 5) on_bytes("u8.u8")

#if __CUDA_ARCH__ >= 800
CPY_INLINE u32 shared_address(const void* place) { return u32(__cvta_generic_to_shared(place)); }

// Starts to fill 16 bytes, with zeros after the first `bytes`.
CPY_INLINE void copy_ahead(void* to, const void* from, int bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from), "r"(bytes)
               : "memory");
}

template <int kBytes> CPY_INLINE void copy_ahead(void* to, const void* from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(to)), "l"(from), "n"(kBytes)
               : "memory");
}

CPY_INLINE void end_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all but the latest groups of this thread's copies.
template <int kLeft> CPY_INLINE void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kLeft) : "memory");
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}
#else
CPY_INLINE void copy_ahead(void* to, const void* from, int bytes) {
  for (int i = 0; i < 16; ++i) ((u8*)to)[i] = i < bytes ? ((const u8*)from)[i] : 0;
}

template <int kBytes, class T> CPY_INLINE void copy_ahead(T* to, const T* from) {
  for (int i = 0; i < kBytes / int(sizeof(T)); ++i) to[i] = from[i];
}

CPY_INLINE void end_copies() {}
template <int kLeft> CPY_INLINE void await_copies() {}
#endif

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
// The start, the distances between squares and between groups of 8 lines in units of 16 bytes, and the kind of swizzle.
CPY_INLINE u64 describe_operand(const void* start) {
  return shared_address(start) / 16 % 16384 | 512ull << 16 | 64ull << 32 | 1ull << 62;
}

// clang-format off
#define CPY_TEN(d) "%" #d "0,%" #d "1,%" #d "2,%" #d "3,%" #d "4,%" #d "5,%" #d "6,%" #d "7,%" #d "8,%" #d "9,"
#define CPY_THIRTY CPY_TEN() CPY_TEN(1) CPY_TEN(2)
#define CPY_SIXTY CPY_THIRTY CPY_TEN(3) CPY_TEN(4) CPY_TEN(5)
#define CPY_OPERANDS_64 "{" CPY_THIRTY "%30,%31}, %32, %33, 1"
#define CPY_OPERANDS_128 "{" CPY_SIXTY "%60,%61,%62,%63}, %64, %65, 1"
#define CPY_OPERANDS_256 "{" CPY_SIXTY CPY_TEN(6) CPY_TEN(7) CPY_TEN(8) CPY_TEN(9) CPY_TEN(10) CPY_TEN(11) \
  "%120,%121,%122,%123,%124,%125,%126,%127}, %128, %129, 1"
#define CPY_TURNS_64 ", 1, 1, %34, %35;"
#define CPY_TURNS_128 ", 1, 1, %66, %67;"
#define CPY_TURNS_256 ", 1, 1, %130, %131;"
#define CPY_SUMS_8(as, i) as(s[i]), as(s[i + 1]), as(s[i + 2]), as(s[i + 3])
#define CPY_SUMS_32(as, i) CPY_SUMS_8(as, i), CPY_SUMS_8(as, i + 4), CPY_SUMS_8(as, i + 8), CPY_SUMS_8(as, i + 12)
#define CPY_SUMS_64(as, i) CPY_SUMS_32(as, i), CPY_SUMS_32(as, i + 16)
#define CPY_SUMS_128(as, i) CPY_SUMS_64(as, i), CPY_SUMS_64(as, i + 32)
#define CPY_SUMS_256(as, i) CPY_SUMS_128(as, i), CPY_SUMS_128(as, i + 64)
#define CPY_ON_FLOATS_OF(n, types) if constexpr (kColumns == n) \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." types " " CPY_OPERANDS_##n CPY_TURNS_##n \
               : CPY_SUMS_##n("+f", 0) : "l"(a), "l"(b), "n"(int(!kRowsAlong)), "n"(int(!kColumnsAlong)))
#define CPY_ON_BYTES_OF(n, types) if constexpr (kColumns == n) \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k32.s32." types " " CPY_OPERANDS_##n ";" \
               : CPY_SUMS_##n("+r", 0) : "l"(a), "l"(b))
#define CPY_ON_FLOATS(types) { CPY_ON_FLOATS_OF(64, types); CPY_ON_FLOATS_OF(128, types); CPY_ON_FLOATS_OF(256, types); }
#define CPY_ON_BYTES(types) { CPY_ON_BYTES_OF(64, types); CPY_ON_BYTES_OF(128, types); CPY_ON_BYTES_OF(256, types); }
// clang-format on

// Keeps the compiler's own work on the sums from moving into the time when the units have them.
template <int kCount> CPY_INLINE void pin_sums(float* sums) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) asm volatile("" : "+f"(sums[i])::"memory");
}

template <int kCount> CPY_INLINE void pin_sums(i32* sums) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) asm volatile("" : "+r"(sums[i])::"memory");
}

// Starts to add the iterations of a stage to the sums.
template <int kFormat, bool kRowsAlong, bool kColumnsAlong, int kSlabs, int kColumns, class Sum>
CPY_INLINE void multiply_narrow(Sum* sums, const void* rows, const void* columns) {
  pin_sums<kSlabs * kColumns / 2>(sums);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int k = 0; k < 64; k += 16) {
#pragma unroll
    for (int slab = 0; slab < kSlabs; ++slab) {
      Sum* const s = sums + slab * kColumns / 2;
      const u64 a = describe_operand(rows) + half_index<kRowsAlong>(slab * 64, k) / 8;
      const u64 b = describe_operand(columns) + half_index<kColumnsAlong>(0, k) / 8;
      CPY_BY_FORMAT(CPY_ON_FLOATS, CPY_ON_BYTES);
    }
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits for all but the latest calls of that. The sums must not be read before it has waited for all.
template <int kLeft, int kCount, class Sum> CPY_INLINE void await_products(Sum* sums) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kLeft) : "memory");
  pin_sums<kCount>(sums);
}
#else
template <int kLeft, int kCount, class Sum> CPY_INLINE void await_products(Sum* /*sums*/) {}

#if __CUDA_ARCH__ >= 800
// Four squares of 8 threads by 8 iterations. Lanes 8n to 8n + 7 say where number n starts.
template <bool kAlongLoop> CPY_INLINE void load_squares(u32* to, const void* operand, int thread, int iteration) {
  const int line = threadIdx.x % 8;
  const u32 from = shared_address((const u16*)operand + (kAlongLoop ? half_index<true>(thread + line, iteration)
                                                                    : half_index<false>(thread, iteration + line)));
#define CPY_LOAD_SQUARES(how)                                                         \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                   \
               : "r"(from)                                                            \
               : "memory")
  if constexpr (kAlongLoop) CPY_LOAD_SQUARES("");
  if constexpr (!kAlongLoop) CPY_LOAD_SQUARES(".trans");
}

template <int kFormat, class Sum> CPY_INLINE void multiply_squares(Sum* s, const u32* a, const u32* b) {
#define CPY_PRODUCT(shape, sum, types, as)                        \
  asm("mma.sync.aligned." shape ".row.col." sum "." types "." sum \
      " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"    \
      : as(s[0]), as(s[1]), as(s[2]), as(s[3])                    \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
#define CPY_ON_FLOATS(types) CPY_PRODUCT("m16n8k16", "f32", types, "+f")
#define CPY_ON_BYTES(types) CPY_PRODUCT("m16n8k32", "s32", types, "+r")
  CPY_BY_FORMAT(CPY_ON_FLOATS, CPY_ON_BYTES);
}

template <int kFormat, bool kRowsAlong, bool kColumnsAlong, int kSlabs, int kColumns, class Sum>
CPY_INLINE void multiply_narrow(Sum* sums, const void* rows, const void* columns) {
  const int first_row = threadIdx.x / 32 % 4 * 16, odd = threadIdx.x & 8, late = threadIdx.x / 2 & 8;
#pragma unroll
  for (int k = 0; k < 64; k += 16) {
    u32 a[kSlabs][4], b[4];
#pragma unroll
    for (int slab = 0; slab < kSlabs; ++slab)
      load_squares<kRowsAlong>(a[slab], rows, slab * 64 + first_row + odd, k + late);
#pragma unroll
    for (int column = 0; column < kColumns; column += 16) {
      load_squares<kColumnsAlong>(b, columns, column + late, k + odd);
#pragma unroll
      for (int i = 0; i < 2 * kSlabs; ++i)
        multiply_squares<kFormat>(sums + (i / 2 * kColumns + column) / 2 + i % 2 * 4, a[i / 2], b + i % 2 * 2);
    }
  }
}
#else
template <int kFormat, bool kRowsAlong, bool kColumnsAlong, int kSlabs, int kColumns, class Sum>
CPY_INLINE void multiply_narrow(Sum* sums, const void* rows, const void* columns) {
  const auto product = [](u16 a, u16 b) {
    if constexpr (kFormat == 0) return to_float(float16{a}) * to_float(float16{b});
    if constexpr (kFormat == 1) return to_float(bfloat16{a}) * to_float(bfloat16{b});
    const auto widened = [](bool has_sign, u8 byte) { return has_sign ? i32(i8(byte)) : i32(byte); };
    const auto of_bytes = [&](u8 x, u8 y) { return widened(kFormat < 4, x) * widened(kFormat % 2 == 0, y); };
    if constexpr (kFormat > 1) return u32(of_bytes(a, b) + of_bytes(a >> 8, b >> 8));
  };
  const auto at = [](const void* operand, int index) {
    u16 bits;
    memcpy(&bits, (const u16*)operand + index, sizeof bits);
    return bits;
  };
  for (int i = 0; i < kSlabs * kColumns / 2; ++i) {
    const int row = i / (kColumns / 2) * 64 + threadIdx.x / 32 % 4 * 16 + threadIdx.x / 4 % 8 + i / 2 % 2 * 8;
    const int column = i % (kColumns / 2) / 4 * 8 + threadIdx.x % 4 * 2 + i % 2;
    for (int k = 0; k < 64; ++k)
      sums[i] += product(at(rows, half_index<kRowsAlong>(row, k)), at(columns, half_index<kColumnsAlong>(column, k)));
  }
}
#endif
#endif

}  // namespace cpy
