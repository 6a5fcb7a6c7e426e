#include "compiler/gradient/derivatives.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

#include "compiler/gradient/formulas.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

bool is_step_function(Math which) {
  return which == Math::Ceil || which == Math::Floor || which == Math::Logb || which == Math::Nearbyint ||
         which == Math::Rint || which == Math::Round || which == Math::Trunc;
}

// By the asymptotic series, after a shift to where that converges; for x < 1/2, by reflection.
Real digamma(Real given) {
  constexpr int kShift = 10;
  const Real x = given.as(kFloat64);
  const Real positive = choose(x < 0.5, 1 - x, x);
  Real shifts = 1 / positive;
  for (int k = 1; k < kShift; ++k) shifts = shifts + 1 / (positive + k);
  const Real far = positive + kShift;
  const Real w = 1 / (far * far);
  const Real tail = w * (1.0 / 12 - w * (1.0 / 120 - w * (1.0 / 252 - w * (1.0 / 240 - w * (1.0 / 132)))));
  const Real value = far(Math::Log) - 0.5 / far - tail - shifts;
  return choose(x < 0.5, value - std::numbers::pi * x(Math::Cospi) / x(Math::Sinpi), value).as(given.e->type);
}

// Of the Bessel function of the order `n`, where `of_order_one` is the member that the order 0 leads to.
Real bessel_slope(Math which, Math of_order_one, Expr n, Real x) {
  Pool& pool = *x.pool;
  const auto of_order = [&](int64_t more) {
    return x.with(pool.math(which, x.e->type, {pool.add(n, pool.integer(more, n->type)), x.e}));
  };
  return choose(pool.equal(n, pool.zero(n->type)), -x(of_order_one), 0.5 * (of_order(-1) - of_order(1)));
}

// The slope of `r = e` in one of its float operands.
Real math_slope(Pool& pool, Expr e, size_t operand, Expr result) {
  using std::numbers::inv_sqrtpi, std::numbers::ln10, std::numbers::ln2, std::numbers::pi, std::numbers::sqrt2;
  const Real x{&pool, (*e)[operand]};
  const Real r = x.with(result);
  const Real first = x.with((*e)[0]);
  const Real last = x.with(e->operands.back());
  const Real zero = x.constant(0);
  const Real one = x.constant(1);
  switch (e->math()) {
    case Math::Acos: return -((1 - x) * (1 + x))(Math::Rsqrt);
    case Math::Acosh: return (x - 1)(Math::Rsqrt) * (x + 1)(Math::Rsqrt);
    case Math::Asin: return ((1 - x) * (1 + x))(Math::Rsqrt);
    case Math::Asinh: return 1 / x(Math::Hypot, one);
    case Math::Atan: return 1 / (1 + x * x);
    case Math::Atan2: return (operand == 0 ? last : -first) / first(Math::Hypot, last) / first(Math::Hypot, last);
    case Math::Atanh: return 1 / ((1 - x) * (1 + x));
    case Math::Cbrt: return 1 / (3 * r * r);
    case Math::Copysign: return one(Math::Copysign, first) * one(Math::Copysign, last);
    case Math::Cos: return -x(Math::Sin);
    case Math::Cosh: return x(Math::Sinh);
    case Math::Cospi: return -pi * x(Math::Sinpi);
    case Math::CylBesselI0: return x(Math::CylBesselI1);
    case Math::CylBesselI1: return choose(x.is_zero(), x.constant(0.5), x(Math::CylBesselI0) - r / x);
    case Math::Erf: return 2 * inv_sqrtpi * (-x * x)(Math::Exp);
    case Math::Erfc: return -2 * inv_sqrtpi * (-x * x)(Math::Exp);
    case Math::Erfcinv: return -0.5 / inv_sqrtpi * (r * r)(Math::Exp);
    case Math::Erfcx: return 2 * (x * r - inv_sqrtpi);
    case Math::Erfinv: return 0.5 / inv_sqrtpi * (r * r)(Math::Exp);
    case Math::Exp: return r;
    case Math::Exp10: return ln10 * r;
    case Math::Exp2: return ln2 * r;
    case Math::Expm1: return x(Math::Exp);
    case Math::Fdim: return choose(last < first, operand == 0 ? one : -one, zero);
    case Math::Fmax:
    case Math::Fmin: return choose(r.equals(first), operand == 0 ? one : zero, operand == 0 ? zero : one);
    case Math::Fmod:
    case Math::Remainder: return operand == 0 ? one : -((first - r) / last)(Math::Rint);
    case Math::Hypot:
    case Math::Norm3d:
    case Math::Norm4d: return choose(r.is_zero(), zero, x / r);
    case Math::J0: return -x(Math::J1);
    case Math::J1: return bessel_slope(Math::Jn, Math::J1, pool.integer(1, kInt32), x);
    case Math::Jn: return bessel_slope(Math::Jn, Math::J1, (*e)[0], x);
    case Math::Ldexp: return one(Math::Ldexp, last);
    case Math::Lgamma: return digamma(x);
    case Math::Log: return 1 / x;
    case Math::Log10: return 1 / (ln10 * x);
    case Math::Log1p: return 1 / (1 + x);
    case Math::Log2: return 1 / (ln2 * x);
    case Math::Nextafter: return one;
    case Math::Normcdf: return inv_sqrtpi / sqrt2 * (-0.5 * x * x)(Math::Exp);
    case Math::Normcdfinv: return sqrt2 / inv_sqrtpi * (0.5 * r * r)(Math::Exp);
    case Math::Pow:
      if (operand == 1) return choose(first.is_zero(), zero, r * first(Math::Log));
      return choose(last.is_zero(), zero, last * first(Math::Pow, last - 1));
    case Math::Rcbrt: return -r / (3 * x);
    case Math::Rhypot:
    case Math::Rnorm3d:
    case Math::Rnorm4d: return -x * r * r * r;
    case Math::Rsqrt: return -0.5 * r * r * r;
    case Math::Sin: return x(Math::Cos);
    case Math::Sinh: return x(Math::Cosh);
    case Math::Sinpi: return pi * x(Math::Cospi);
    case Math::Sqrt: return 0.5 * (1 / r);  // The kernel often has that quotient already.
    case Math::Tan: return 1 + r * r;
    case Math::Tanh: return (1 - r) * (1 + r);
    case Math::Tgamma: return r * digamma(x);
    case Math::Y0: return -x(Math::Y1);
    case Math::Y1: return bessel_slope(Math::Yn, Math::Y1, pool.integer(1, kInt32), x);
    case Math::Yn: return bessel_slope(Math::Yn, Math::Y1, (*e)[0], x);
    default: throw InternalError("no derivative is known of " + std::string(describe(e->math()).name));
  }
}

bool varies_with(Expr e, size_t operand) {
  if (!e->type.is_float() || !(*e)[operand]->type.is_float() || e->op == Op::FloorDiv) return false;
  if (e->op != Op::Math) return true;
  const bool gives_only_a_direction = e->math() == Math::Copysign || e->math() == Math::Nextafter;
  return !is_step_function(e->math()) && !(gives_only_a_direction && operand == 1);
}

}  // namespace

std::vector<Expr> varying_operands(Expr e) {
  if (e->operands.empty()) return {e};
  std::vector<Expr> operands;
  for (size_t i = 0; i < e->operands.size(); ++i) {
    if (varies_with(e, i)) operands.push_back((*e)[i]);
  }
  return operands;
}

Rules::Rules(Pool& pool) : pool_(pool), nothing_{pool.value(kFloat32), pool.value(kFloat64)} {}

Expr Rules::unless_zero(Expr is_zero, Expr amount) { return pool_.select(is_zero, nothing(amount->type), amount); }

Expr Rules::scaled(Expr adjoint, Expr slope) {
  if (as_real(slope) == 1) return adjoint;
  const Expr product = pool_.mul(adjoint, slope);
  const bool is_finite = as_real(slope) && std::isfinite(*as_real(slope));
  return is_finite ? product : unless_zero(pool_.equal(adjoint, pool_.zero(adjoint->type)), product);
}

std::vector<Share> Rules::shares(Expr e, Expr result, Expr adjoint) {
  if (e->operands.empty()) return {{e, adjoint}};
  const Real g{&pool_, adjoint};
  const Real zero = g.constant(0);
  const auto share_of = [&](size_t i) -> Expr {
    const Real first = g.with((*e)[0]);
    const Real last = g.with(e->operands.back());
    const auto if_taken = [&](Expr takes_last) {
      return (i + 1 == e->operands.size() ? choose(takes_last, g, zero) : choose(takes_last, zero, g)).e;
    };
    // Any function of a square is even, so its slope at 0 is 0, also where that of a root around it is infinite.
    const auto times_other_factor = [&] {
      if ((*e)[0] != (*e)[1]) return scaled(adjoint, (*e)[1 - i]);
      return unless_zero(pool_.either(g.is_zero(), first.is_zero()), (g * first).e);
    };
    switch (e->op) {
      case Op::Add: return adjoint;
      case Op::Sub: return i == 0 ? adjoint : (-g).e;
      case Op::Neg: return (-g).e;
      case Op::Mul: return times_other_factor();
      case Op::Fma: return i == 2 ? adjoint : times_other_factor();
      case Op::Div: {
        const Real quotient = as_real(first.e) == 1 ? g * g.with(result) : g / last;
        return unless_zero(g.is_zero(), (i == 0 ? quotient : -quotient * g.with(result)).e);
      }
      case Op::FloorMod:
        return i == 0 ? adjoint : scaled(adjoint, (-first.with(pool_.make(Op::FloorDiv, e->operands))).e);
      case Op::Min: return if_taken(last < first);
      case Op::Max: return if_taken(first < last);
      case Op::Select: return if_taken(pool_.logical_not((*e)[0]));
      case Op::Abs: return choose(first < 0, -g, g).e;
      case Op::Convert: return pool_.convert(adjoint, adjoint_type((*e)[0]->type));
      case Op::Math: return scaled(adjoint, math_slope(pool_, e, i, result).e);
      default: throw InternalError("no derivative is known of " + std::string(name_of(e->op)));
    }
  };
  std::vector<Share> all;
  for (size_t i = 0; i < e->operands.size(); ++i) {
    if (varies_with(e, i)) all.push_back({(*e)[i], share_of(i)});
  }
  return all;
}

}  // namespace cudapy::gradient
