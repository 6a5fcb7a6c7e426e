#include "compiler/schedule/half_product.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr Type kBits{Scalar::UInt16};

/// Finds the bits of float32 values that are 16-bit floats, all of one type.
struct Narrower {
  Pool& pool;
  std::optional<Scalar> type;

  Expr bits_of(Expr e) {
    if (e == pool.real(0, kFloat32)) return pool.zero(kBits);
    if (e->op == Op::Select) {
      const Expr then = bits_of((*e)[1]);
      const Expr otherwise = bits_of((*e)[2]);
      return then != nullptr && otherwise != nullptr ? pool.select((*e)[0], then, otherwise) : nullptr;
    }
    if (e->op != Op::Convert) return nullptr;
    const Scalar from = (*e)[0]->type.scalar;
    if (!(*e)[0]->type.is_float() || (*e)[0]->type.bits() != 16 || type.value_or(from) != from) return nullptr;
    type = from;
    return pool.bitcast((*e)[0], kBits);
  }
};

}  // namespace

std::optional<HalfProduct> find_half_product(Pool& pool, const MainPath& path, const Reuse& reuse) {
  const Phase& phase = path.phases[0];
  if (phase.next.size() != 1 || phase.next[0]->type != kFloat32) return std::nullopt;
  Expr sum = phase.next[0];
  std::vector<Expr> guards;
  while (sum->op == Op::Select && ((*sum)[1] == phase.carried[0]) != ((*sum)[2] == phase.carried[0])) {
    const bool skips_if_true = (*sum)[1] == phase.carried[0];
    append_conjuncts(skips_if_true ? pool.logical_not((*sum)[0]) : (*sum)[0], guards);
    sum = (*sum)[skips_if_true ? 2 : 1];
  }
  if (sum->op != Op::Fma || (*sum)[2] != phase.carried[0]) return std::nullopt;

  const auto serves = [&](Expr e, int side) {
    uint32_t others = kCarried;
    for (const int axis : reuse.sides[1 - side].axes) others |= uint32_t{1} << axis;
    return (path.sources_of(e) & others) == 0;
  };
  HalfProduct product{.is_guarded = !guards.empty()};
  Narrower narrower{pool};
  for (const int at : {0, 1}) {
    const bool is_negated = (*sum)[at]->op == Op::Neg;
    product.subtracts ^= is_negated;
    product.factors[at] = narrower.bits_of(is_negated ? (*(*sum)[at])[0] : (*sum)[at]);
    if (product.factors[at] == nullptr) return std::nullopt;
  }
  if (!serves(product.factors[0], 0)) std::swap(product.factors[0], product.factors[1]);
  if (!serves(product.factors[0], 0) || !serves(product.factors[1], 1)) return std::nullopt;
  for (const Expr guard : guards) {
    const int side = serves(guard, 0) ? 0 : 1;
    if (!serves(guard, side)) return std::nullopt;
    product.factors[side] = pool.select(guard, product.factors[side], pool.zero(kBits));
  }
  product.is_bfloat = narrower.type == Scalar::BFloat16;
  return product;
}

}  // namespace cudapy::opt
