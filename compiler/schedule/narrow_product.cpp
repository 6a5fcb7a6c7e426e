#include "compiler/schedule/narrow_product.h"

#include <algorithm>

namespace cudapy::opt {
namespace {

using namespace ir;

/// Finds the bits of values that are narrower numbers, all of one type.
struct Narrower {
  Pool& pool;
  Type bits;
  std::optional<Scalar> type;

  Expr bits_of(Expr e) {
    if (e == pool.zero(e->type)) return pool.zero(bits);
    if (e->op == Op::Select) {
      const Expr then = bits_of((*e)[1]);
      const Expr otherwise = bits_of((*e)[2]);
      return then != nullptr && otherwise != nullptr ? pool.select((*e)[0], then, otherwise) : nullptr;
    }
    if (e->op != Op::Convert || (*e)[0]->type.is_float() != e->type.is_float()) return nullptr;
    const Expr from = (*e)[0];
    if (from->type.is_integer() && from->type.bits() >= 32) return bits_of(from);
    const Scalar scalar = from->type.is_bool() ? Scalar::UInt8 : from->type.scalar;
    if (from->type.bits() != bits.bits() || type.value_or(scalar) != scalar) return nullptr;
    type = scalar;
    return from->type.is_bool() ? pool.convert(from, bits) : pool.bitcast(from, bits);
  }
};

/// What `sum` multiplies and adds to `total`; otherwise nulls.
std::array<Expr, 2> factors_of(Expr sum, Expr total) {
  if (sum->op == Op::Fma && (*sum)[2] == total) return {(*sum)[0], (*sum)[1]};
  if (sum->op != Op::Add || !total->type.is_integer() || std::ranges::count(sum->operands, total) != 1) return {};
  Expr term = (*sum)[(*sum)[0] == total ? 1 : 0];
  // The low 32 bits of a product are the same in any wider type.
  while (term->op == Op::Convert && (*term)[0]->type.is_integer() && (*term)[0]->type.bits() >= 32) term = (*term)[0];
  return term->op == Op::Mul ? std::array{(*term)[0], (*term)[1]} : std::array<Expr, 2>{};
}

}  // namespace

std::optional<NarrowProduct> find_narrow_product(Pool& pool, const MainPath& path, const Reuse& reuse, bool reorder) {
  const Phase& phase = path.phases[0];
  if (phase.next.size() != 1) return std::nullopt;
  const bool has_floats = phase.next[0]->type == kFloat32;
  if (has_floats ? !reorder : phase.next[0]->type != kInt32) return std::nullopt;
  const Type bits{has_floats ? Scalar::UInt16 : Scalar::UInt8};
  Expr sum = phase.next[0];
  std::vector<Expr> guards;
  while (sum->op == Op::Select && ((*sum)[1] == phase.carried[0]) != ((*sum)[2] == phase.carried[0])) {
    const bool skips_if_true = (*sum)[1] == phase.carried[0];
    append_conjuncts(skips_if_true ? pool.logical_not((*sum)[0]) : (*sum)[0], guards);
    sum = (*sum)[skips_if_true ? 2 : 1];
  }
  const std::array<Expr, 2> factors = factors_of(sum, phase.carried[0]);
  if (factors[0] == nullptr) return std::nullopt;

  const auto serves = [&](Expr e, int side) {
    return (path.sources_of(e) & (kCarried | reuse.sides[1 - side].mask)) == 0;
  };
  NarrowProduct product{.is_guarded = !guards.empty()};
  for (const int at : {0, 1}) {
    const bool is_negated = factors[at]->op == Op::Neg;
    product.subtracts ^= is_negated;
    Narrower narrower{pool, bits};
    product.factors[at] = narrower.bits_of(is_negated ? (*factors[at])[0] : factors[at]);
    if (product.factors[at] == nullptr || !narrower.type) return std::nullopt;
    product.types[at] = *narrower.type;
  }
  if (has_floats && product.types[0] != product.types[1]) return std::nullopt;
  if (!serves(product.factors[0], 0)) {
    std::swap(product.factors[0], product.factors[1]);
    std::swap(product.types[0], product.types[1]);
  }
  if (!serves(product.factors[0], 0) || !serves(product.factors[1], 1)) return std::nullopt;
  for (const Expr guard : guards) {
    const int side = serves(guard, 0) ? 0 : 1;
    if (!serves(guard, side)) return std::nullopt;
    product.factors[side] = pool.select(guard, product.factors[side], pool.zero(bits));
  }
  return product;
}

}  // namespace cudapy::opt
