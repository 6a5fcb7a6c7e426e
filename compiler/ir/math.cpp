#include "compiler/ir/math.h"

#include <algorithm>
#include <array>

#include "compiler/support/diagnostic.h"

namespace cudapy::ir {
namespace {

// clang-format off
constexpr auto kMathFunctions = std::to_array<MathFunction>({
  {Math::Acos, "acos", 20}, {Math::Acosh, "acosh", 20}, {Math::Asin, "asin", 20}, {Math::Asinh, "asinh", 20},
  {Math::Atan, "atan", 20}, {Math::Atan2, "atan2", 20}, {Math::Atanh, "atanh", 20}, {Math::Cbrt, "cbrt", 20},
  {Math::Ceil, "ceil", 1}, {Math::Copysign, "copysign", 1}, {Math::Cos, "cos", 20}, {Math::Cosh, "cosh", 20},
  {Math::Cospi, "cospi", 20}, {Math::CylBesselI0, "cyl_bessel_i0", 20}, {Math::CylBesselI1, "cyl_bessel_i1", 20},
  {Math::Erf, "erf", 20}, {Math::Erfc, "erfc", 20}, {Math::Erfcinv, "erfcinv", 20}, {Math::Erfcx, "erfcx", 20},
  {Math::Erfinv, "erfinv", 20}, {Math::Exp, "exp", 20}, {Math::Exp10, "exp10", 20}, {Math::Exp2, "exp2", 20},
  {Math::Expm1, "expm1", 20}, {Math::Fdim, "fdim", 20}, {Math::Floor, "floor", 1}, {Math::Fmax, "fmax", 1},
  {Math::Fmin, "fmin", 1}, {Math::Fmod, "fmod", 20}, {Math::Hypot, "hypot", 20}, {Math::Ilogb, "ilogb", 1},
  {Math::J0, "j0", 20}, {Math::J1, "j1", 20}, {Math::Jn, "jn", 20}, {Math::Ldexp, "ldexp", 20},
  {Math::Lgamma, "lgamma", 20}, {Math::Log, "log", 20}, {Math::Log10, "log10", 20}, {Math::Log1p, "log1p", 20},
  {Math::Log2, "log2", 20}, {Math::Logb, "logb", 20}, {Math::Nearbyint, "nearbyint", 2},
  {Math::Nextafter, "nextafter", 20}, {Math::Norm3d, "norm3d", 20}, {Math::Norm4d, "norm4d", 20},
  {Math::Normcdf, "normcdf", 20}, {Math::Normcdfinv, "normcdfinv", 20}, {Math::Pow, "pow", 20},
  {Math::Rcbrt, "rcbrt", 20}, {Math::Remainder, "remainder", 20}, {Math::Rhypot, "rhypot", 20},
  {Math::Rint, "rint", 2}, {Math::Rnorm3d, "rnorm3d", 20}, {Math::Rnorm4d, "rnorm4d", 20},
  {Math::Round, "round", 20}, {Math::Rsqrt, "rsqrt", 4}, {Math::Sin, "sin", 20}, {Math::Sinh, "sinh", 20},
  {Math::Sinpi, "sinpi", 20}, {Math::Sqrt, "sqrt", 20}, {Math::Tan, "tan", 20}, {Math::Tanh, "tanh", 20},
  {Math::Tgamma, "tgamma", 20}, {Math::Trunc, "trunc", 2}, {Math::Y0, "y0", 20}, {Math::Y1, "y1", 20},
  {Math::Yn, "yn", 20}, {Math::QuickDivide, "quick_divide", 7}, {Math::QuickSqrt, "quick_sqrt", 5},
  {Math::Isfinite, "isfinite", 1}, {Math::Isinf, "isinf", 1}, {Math::Isnan, "isnan", 1}, {Math::Signbit, "signbit", 1},
  {Math::IsQuickQuotient, "is_quick_quotient", 4}, {Math::IsQuickRoot, "is_quick_root", 2},
  {Math::Brev, "brev", 1}, {Math::Clz, "clz", 1}, {Math::Ffs, "ffs", 1},
  {Math::Mulhi, "mulhi", 1}, {Math::Popc, "popc", 1},
});
// clang-format on
static_assert(kMathFunctions.size() == static_cast<size_t>(Math::Popc) + 1 &&
              std::ranges::is_sorted(kMathFunctions, {}, &MathFunction::which));

}  // namespace

const MathFunction& describe(Math which) { return kMathFunctions[static_cast<size_t>(which)]; }

Math math_named(std::string_view name) {
  for (const MathFunction& function : kMathFunctions) {
    if (function.name == name) return function.which;
  }
  throw InternalError("no math function is called " + std::string(name));
}

}  // namespace cudapy::ir
