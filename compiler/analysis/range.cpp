#include "compiler/analysis/range.h"

namespace cudapy::opt {
namespace {

using ir::Op;

constexpr Wide kHuge = Wide{1} << 100;

// A bound at kHuge stands for any larger one, so it stays there.
Wide add_bounds(Wide a, Wide b, Wide unbounded) {
  if (a == unbounded || b == unbounded) return unbounded;
  return std::clamp(a + b, -kHuge, kHuge);
}

Wide multiply_bounds(Wide a, Wide b) {
  if (a == 0 || b == 0) return 0;
  const Wide size_a = a < 0 ? -a : a;
  const Wide size_b = b < 0 ? -b : b;
  const bool surely_small = (size_a | size_b) >> 50 == 0;
  if (surely_small || size_a <= kHuge / size_b) return a * b;
  return (a < 0) == (b < 0) ? kHuge : -kHuge;
}

Wide floor_divide(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

Range quotient(const Range& a, const Range& b) {
  if (b.low <= 0) return b.low == 0 && a.low >= 0 ? Range{0, a.high} : Range{-a.magnitude(), a.magnitude()};
  return {std::min(floor_divide(a.low, b.low), floor_divide(a.low, b.high)),
          std::max(floor_divide(a.high, b.low), floor_divide(a.high, b.high))};
}

Range remainder(const Range& a, const Range& b) {
  const Range any{std::min<Wide>(b.low + 1, 0), std::max<Wide>(b.high - 1, 0)};
  return a.low >= 0 && b.low >= 0 ? Range{0, std::min(a.high, any.high)} : any;
}

Range bitwise(Op op, const Range& a, const Range& b) {
  if (op == Op::And && a.low >= 0) return {0, b.low >= 0 ? std::min(a.high, b.high) : a.high};
  if (op == Op::And && b.low >= 0) return {0, b.high};
  Wide limit = 1;
  while (!hull(a, b).within({-limit, limit - 1})) limit *= 2;
  return {a.low >= 0 && b.low >= 0 ? 0 : -limit, limit - 1};
}

Range shifted(Op op, const Range& a, const Range& count, ir::Type type) {
  if (!count.within({0, type.bits() - 1}))
    return op == Op::ShiftRight ? hull(a, {a.low < 0 ? -1 : 0, 0}) : Range::of(type);
  const Range factor{Wide{1} << count.low, Wide{1} << count.high};
  return op == Op::ShiftLeft ? a * factor : quotient(a, factor);
}

Range wrapped_index(const Range& index, const Range& extent) {
  if (index.low >= 0) return index;
  const Range from_end = Range{index.low, std::min<Wide>(index.high, -1)} + extent;
  return index.high < 0 ? from_end : hull(from_end, {0, index.high});
}

bool counts_bits(ir::Math which) { return which == ir::Math::Popc || which == ir::Math::Clz || which == ir::Math::Ffs; }

Range unwrapped(ir::Expr e, const Range& a, const Range& b) {
  switch (e->op) {
    case Op::Add: return a + b;
    case Op::Sub: return a + -b;
    case Op::Mul: return a * b;
    case Op::Neg: return -a;
    case Op::FloorDiv: return quotient(a, b);
    case Op::FloorMod: return remainder(a, b);
    case Op::ShiftLeft:
    case Op::ShiftRight: return shifted(e->op, a, b, e->type);
    case Op::And:
    case Op::Or:
    case Op::Xor: return bitwise(e->op, a, b);
    case Op::Not: return {-a.high - 1, -a.low - 1};
    case Op::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::Max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::Abs: return {std::max<Wide>({a.low, -a.high, 0}), a.magnitude()};
    case Op::Select: return hull(a, b);
    case Op::Convert: return (*e)[0]->type.is_float() ? Range::of(e->type) : a;
    case Op::WrapIndex: return wrapped_index(a, b);
    case Op::Math: return counts_bits(e->math()) ? Range{0, 64} : Range::of(e->type);
    default: return Range::of(e->type);
  }
}

}  // namespace

Range Range::of(ir::Type type) {
  if (type.is_bool()) return {0, 1};
  if (!type.is_integer()) return {-kHuge, kHuge};
  const Wide count = Wide{1} << type.bits();
  return is_signed(type.scalar) ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
}

Range operator+(const Range& a, const Range& b) {
  return {add_bounds(a.low, b.low, -kHuge), add_bounds(a.high, b.high, kHuge)};
}

Range operator-(const Range& a) { return {-a.high, -a.low}; }

Range operator*(const Range& a, const Range& b) {
  const auto corners = {multiply_bounds(a.low, b.low), multiply_bounds(a.low, b.high), multiply_bounds(a.high, b.low),
                        multiply_bounds(a.high, b.high)};
  return {std::min(corners), std::max(corners)};
}

Range intersect(const Range& a, const Range& b) {
  const Range both{std::max(a.low, b.low), std::min(a.high, b.high)};
  return both.low <= both.high ? both : a;
}

Range range_of_operation(ir::Expr e, const Range& first, const Range& second) {
  const Range exact = unwrapped(e, first, second);
  return exact.fits(e->type) ? exact : Range::of(e->type);
}

}  // namespace cudapy::opt
