#pragma once

#include <cstdint>
#include <string_view>

namespace cudapy::ir {

/// CUDA's functions of floats: float32 operands select the `f` form. Where C takes or gives an `int`, so do these, as
/// int32. From Isfinite on they give bool. From Brev on they take 32- and 64-bit integers; Clz, Ffs and Popc give
/// int32. Those with Quick in their names are the prelude's: see its division.h.
// clang-format off
enum class Math : uint8_t {
  Acos, Acosh, Asin, Asinh, Atan, Atan2, Atanh, Cbrt, Ceil, Copysign, Cos, Cosh, Cospi, CylBesselI0, CylBesselI1, Erf,
  Erfc, Erfcinv, Erfcx, Erfinv, Exp, Exp10, Exp2, Expm1, Fdim, Floor, Fmax, Fmin, Fmod, Hypot, Ilogb, J0, J1, Jn,
  Ldexp, Lgamma, Log, Log10, Log1p, Log2, Logb, Nearbyint, Nextafter, Norm3d, Norm4d, Normcdf, Normcdfinv, Pow, Rcbrt,
  Remainder, Rhypot, Rint, Rnorm3d, Rnorm4d, Round, Rsqrt, Sin, Sinh, Sinpi, Sqrt, Tan, Tanh, Tgamma, Trunc, Y0, Y1,
  Yn, QuickDivide, QuickSqrt, Isfinite, Isinf, Isnan, Signbit, IsQuickQuotient, IsQuickRoot, Brev,
  Clz, Ffs, Mulhi, Popc,
};
// clang-format on

struct MathFunction {
  Math which;
  /// In CUDA, for double precision.
  std::string_view name;
  /// Roughly, in instructions, for single precision.
  int cost;
};

const MathFunction& describe(Math which);
/// Throws InternalError if there is none.
Math math_named(std::string_view name);

}  // namespace cudapy::ir
