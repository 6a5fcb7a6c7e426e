// The part of CUDA's math library that the C library lacks. The float32 forms round the float64 result.
#pragma once

#include "runtime/cpu/model/6_math.h"

namespace cpy::cpu {

constexpr double kPi = 3.14159265358979323846;
constexpr double kSqrtPi = 1.77245385090551602730;
constexpr double kSqrt2 = 1.41421356237309504880;
constexpr double kInfinity = __builtin_inf();
constexpr double kNaN = __builtin_nan("");

// exp(x * x), without the error of the rounded square.
inline double exp_of_square(double x) {
  const double square = x * x;
  const double power = exp(square);
  return isinf(power) ? power : power + power * fma(x, x, -square);
}

// The modified Bessel function of order 0 or 1, at x >= 0: its power series, then its asymptotic one.
inline double bessel_i(int order, double x) {
  if (!isfinite(x)) return x;
  double sum = 1;
  double term = 1;
  if (x < 25) {
    for (int k = 1; term > 1e-17 * sum; ++k) sum += term *= x * x / (4.0 * k * (k + order));
    return order == 0 ? sum : sum * (x / 2);
  }
  for (int k = 1; fabs(term) > 1e-17; ++k) sum += term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8.0 * k * x);
  const double half_power = exp(x / 2);
  return x > 1000 ? kInfinity : half_power * (sum / sqrt(2 * kPi * x)) * half_power;
}

}  // namespace cpy::cpu

inline double rsqrt(double x) { return 1 / sqrt(x); }
inline double rcbrt(double x) { return 1 / cbrt(x); }
inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
inline double rnorm3d(double x, double y, double z) { return 1 / norm3d(x, y, z); }
inline double norm4d(double x, double y, double z, double w) { return hypot(hypot(x, y), hypot(z, w)); }
inline double rnorm4d(double x, double y, double z, double w) { return 1 / norm4d(x, y, z, w); }
inline double cyl_bessel_i0(double x) { return cpy::cpu::bessel_i(0, fabs(x)); }
inline double cyl_bessel_i1(double x) { return copysign(cpy::cpu::bessel_i(1, fabs(x)), x); }

// Both reduce the angle exactly before they multiply by pi.
inline double sinpi(double x) {
  double angle = remainder(x, 2);
  if (fabs(angle) > 0.5) angle = copysign(1, angle) - angle;
  return angle == 0 ? copysign(0, x) : sin(cpy::cpu::kPi * angle);
}

inline double cospi(double x) {
  const double angle = fabs(remainder(x, 2));
  return angle < 0.25 ? cos(cpy::cpu::kPi * angle) : sin(cpy::cpu::kPi * (0.5 - angle));
}

inline double erfcx(double x) {
  if (!(x > 25)) return cpy::cpu::exp_of_square(x) * erfc(x);
  double sum = 1;
  double term = 1;
  for (int k = 1; k < 10; ++k) sum += term *= (1 - 2 * k) / (2 * x * x);
  return sum / cpy::cpu::kSqrtPi / x;
}

namespace cpy::cpu {

// Newton's method on erf, for |y| <= 1/2.
inline double central_erfinv(double y) {
  double x = y * (kSqrtPi / 2) * (1 + y * y * (kPi / 12));
  for (int i = 0; i < 4; ++i) x -= (erf(x) - y) * (kSqrtPi / 2) * exp(x * x);
  return x;
}

// Newton's method on log(erfc), which is nearly a parabola and never underflows, for y <= 1/2.
inline double tail_erfcinv(double y) {
  if (!(y > 0)) return y == 0 ? kInfinity : kNaN;
  const double target = log(y);
  double x = sqrt(-target - 0.5 * log(1 - target));
  for (int i = 0; i < 5; ++i) {
    const double scaled = erfcx(x);
    x += (log(scaled) - x * x - target) * (kSqrtPi / 2) * scaled;
  }
  return x;
}

}  // namespace cpy::cpu

inline double erfinv(double y) {
  return copysign(fabs(y) <= 0.5 ? cpy::cpu::central_erfinv(y) : cpy::cpu::tail_erfcinv(1 - fabs(y)), y);
}

inline double erfcinv(double y) { return y < 0.5 ? cpy::cpu::tail_erfcinv(y) : erfinv(1 - y); }
inline double normcdfinv(double p) { return 0 - cpy::cpu::kSqrt2 * erfcinv(2 * p); }

inline double normcdf(double x) {
  if (!(x < -1 && x > -40)) return erfc(-x / cpy::cpu::kSqrt2) / 2;
  // Far out, erfc would magnify the rounding of its argument; erfcx does not.
  const double square = x * x;
  return erfcx(-x / cpy::cpu::kSqrt2) / 2 * (1 - fma(x, x, -square) / 2) * exp(-square / 2);
}

inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline float rcbrtf(float x) { return float(rcbrt(x)); }
inline float rhypotf(float x, float y) { return float(rhypot(x, y)); }
inline float norm3df(float x, float y, float z) { return float(norm3d(x, y, z)); }
inline float rnorm3df(float x, float y, float z) { return float(rnorm3d(x, y, z)); }
inline float norm4df(float x, float y, float z, float w) { return float(norm4d(x, y, z, w)); }
inline float rnorm4df(float x, float y, float z, float w) { return float(rnorm4d(x, y, z, w)); }
inline float cyl_bessel_i0f(float x) { return float(cyl_bessel_i0(x)); }
inline float cyl_bessel_i1f(float x) { return float(cyl_bessel_i1(x)); }
inline float sinpif(float x) { return float(sinpi(x)); }
inline float cospif(float x) { return float(cospi(x)); }
inline float erfcxf(float x) { return float(erfcx(x)); }
inline float erfinvf(float y) { return float(erfinv(y)); }
inline float erfcinvf(float y) { return float(erfcinv(y)); }
inline float normcdff(float x) { return float(normcdf(x)); }
inline float normcdfinvf(float p) { return float(normcdfinv(p)); }
inline float fdividef(float x, float y) { return x / y; }
