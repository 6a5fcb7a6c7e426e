// Division and square root without a branch. A GPU refines an estimate by Newton's method, and branches to a slow
// routine where that could overflow or underflow. These take the same steps, and so give the same bits wherever their
// test holds; one branch can then serve several.
#pragma once

#include "base.h"

namespace cpy {

CPY_INLINE u32 high_word(double a) { return u32(bit_cast<u64>(a) >> 32); }

#ifdef __CUDACC__
CPY_INLINE float quick_divide(float a, float b) {
  float inverse;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
  inverse = fmaf(inverse, fmaf(-b, inverse, 1.0f), inverse);
  const float rough = __fmul_rn(a, inverse);
  // The correction can lose the sign of a zero.
  return copysignf(fmaf(inverse, fmaf(-b, rough, a), rough), rough);
}

CPY_INLINE float quick_sqrt(float a) {
  float inverse;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(a));
  const float rough = __fmul_rn(a, inverse);
  return fmaf(fmaf(-rough, rough, a), __fmul_rn(inverse, 0.5f), rough);
}

CPY_INLINE double quick_divide(double a, double b) {
  double inverse;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b));
  inverse = __hiloint2double(__double2hiint(inverse), 1);
  const double error = fma(-b, inverse, 1.0);
  inverse = fma(inverse, fma(error, error, error), inverse);
  inverse = fma(inverse, fma(-b, inverse, 1.0), inverse);
  const double rough = __dmul_rn(a, inverse);
  return fma(inverse, fma(-b, rough, a), rough);
}

CPY_INLINE double quick_sqrt(double a) {
  double inverse;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(a));
  inverse = __hiloint2double(__double2hiint(inverse), high_word(a) - 0x03500000);
  const double error = fma(a, -__dmul_rn(inverse, inverse), 1.0);
  inverse = fma(fma(error, 0.375, 0.5), __dmul_rn(inverse, error), inverse);
  const double rough = __dmul_rn(a, inverse);
  const double half = __hiloint2double(__double2hiint(inverse) - 0x100000, __double2loint(inverse));
  return fma(fma(-rough, rough, a), half, rough);
}
#else
CPY_INLINE float quick_divide(float a, float b) { return a / b; }
CPY_INLINE float quick_sqrt(float a) { return sqrtf(a); }
CPY_INLINE double quick_divide(double a, double b) { return a / b; }
CPY_INLINE double quick_sqrt(double a) { return sqrt(a); }
#endif

// Nothing underflows if `a` is 0 or at least 2^-62, and `b` at most 2^62. An overflow on the way leaves a NaN.
CPY_INLINE bool is_quick_quotient(float a, float b, float quotient) {
  return (2 * bit_cast<u32>(a) - 1 >= 65u << 24) & (fabsf(b) <= 0x1p62f) & (quotient == quotient);
}

// As floats, the high words compare in one instruction each.
CPY_INLINE bool is_quick_quotient(double a, double b, double quotient) {
  const auto top = [](double x) { return fabsf(bit_cast<float>(high_word(x))); };
  return (top(a) >= 0x1p-100f) & (top(b) <= 0x1p100f) & (top(quotient) >= 0x1p-100f);
}

CPY_INLINE bool is_quick_root(float a) { return bit_cast<u32>(a) - 0x0D000000 < 0x72800000; }
CPY_INLINE bool is_quick_root(double a) { return high_word(a) - 0x03500000 < 0x7CA00000; }

}  // namespace cpy
