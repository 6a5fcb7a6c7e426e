// The part of CUDA's math library that the C library has too.
#pragma once

#include "runtime/cpu/model/0_language.h"

// clang-format off
#define CPY_UNARY(name) double name(double) noexcept; float name##f(float) noexcept;
#define CPY_BINARY(name) double name(double, double) noexcept; float name##f(float, float) noexcept;
#define CPY_TO_INTEGER(Integer, name) Integer name(double) noexcept; Integer name##f(float) noexcept;
#define CPY_WITH(Second, name) double name(double, Second) noexcept; float name##f(float, Second) noexcept;
#define CPY_OF_ORDER(name) double name(int, double) noexcept; float name##f(int, float) noexcept;

extern "C" {
CPY_UNARY(acos) CPY_UNARY(acosh) CPY_UNARY(asin) CPY_UNARY(asinh) CPY_UNARY(atan) CPY_UNARY(atanh)
CPY_UNARY(cbrt) CPY_UNARY(ceil) CPY_UNARY(cos) CPY_UNARY(cosh) CPY_UNARY(erf) CPY_UNARY(erfc)
CPY_UNARY(exp) CPY_UNARY(exp10) CPY_UNARY(exp2) CPY_UNARY(expm1) CPY_UNARY(fabs) CPY_UNARY(floor)
CPY_UNARY(j0) CPY_UNARY(j1) CPY_UNARY(lgamma) CPY_UNARY(log) CPY_UNARY(log10) CPY_UNARY(log1p)
CPY_UNARY(log2) CPY_UNARY(logb) CPY_UNARY(nearbyint) CPY_UNARY(rint) CPY_UNARY(round) CPY_UNARY(sin)
CPY_UNARY(sinh) CPY_UNARY(sqrt) CPY_UNARY(tan) CPY_UNARY(tanh) CPY_UNARY(tgamma) CPY_UNARY(trunc)
CPY_UNARY(y0) CPY_UNARY(y1)
CPY_BINARY(atan2) CPY_BINARY(copysign) CPY_BINARY(fdim) CPY_BINARY(fmax) CPY_BINARY(fmin) CPY_BINARY(fmod)
CPY_BINARY(hypot) CPY_BINARY(nextafter) CPY_BINARY(pow) CPY_BINARY(remainder)
CPY_TO_INTEGER(int, ilogb) CPY_TO_INTEGER(long, lrint) CPY_TO_INTEGER(long, lround)
CPY_TO_INTEGER(long long, llrint) CPY_TO_INTEGER(long long, llround)
CPY_WITH(int, ldexp) CPY_WITH(int, scalbn) CPY_WITH(long, scalbln) CPY_WITH(int*, frexp)
CPY_OF_ORDER(jn) CPY_OF_ORDER(yn)
double fma(double, double, double) noexcept;
float fmaf(float, float, float) noexcept;
double modf(double, double*) noexcept;
float modff(float, float*) noexcept;
double remquo(double, double, int*) noexcept;
float remquof(float, float, int*) noexcept;
void sincos(double, double*, double*) noexcept;
void sincosf(float, float*, float*) noexcept;
}
// clang-format on

#undef CPY_UNARY
#undef CPY_BINARY
#undef CPY_TO_INTEGER
#undef CPY_WITH
#undef CPY_OF_ORDER

inline bool isnan(float a) { return __builtin_isnan(a) != 0; }
inline bool isnan(double a) { return __builtin_isnan(a) != 0; }
inline bool isinf(float a) { return __builtin_isinf(a) != 0; }
inline bool isinf(double a) { return __builtin_isinf(a) != 0; }
inline bool isfinite(float a) { return __builtin_isfinite(a) != 0; }
inline bool isfinite(double a) { return __builtin_isfinite(a) != 0; }
inline bool signbit(float a) { return __builtin_signbit(a) != 0; }
inline bool signbit(double a) { return __builtin_signbit(a) != 0; }

// A GPU's put -0 below +0, where C's may give either, and pass over a signalling NaN too.
inline float gpu_fminf(float a, float b) { return a < b || isnan(b) || (a == b && signbit(a)) ? a : b; }
inline float gpu_fmaxf(float a, float b) { return a > b || isnan(b) || (a == b && signbit(b)) ? a : b; }
#define fminf gpu_fminf
#define fmaxf gpu_fmaxf
