#include "compiler/analysis/polynomial.h"

#include <algorithm>

#include "compiler/analysis/range.h"

namespace cudapy::opt {
namespace {

using ir::Expr;
using ir::Op;
using Term = Polynomial::Term;

constexpr size_t kMaxTerms = 16;

bool too_large(Wide coefficient) { return coefficient > Wide{1} << 50 || coefficient < -(Wide{1} << 50); }

uint32_t rank_of(Expr atom) { return atom != nullptr ? atom->id : UINT32_MAX; }
bool atom_before(Expr a, Expr b) { return rank_of(a) < rank_of(b); }

bool before(const Term& a, const Term& b) {
  return std::ranges::lexicographical_compare(a.atoms, b.atoms, atom_before);
}

}  // namespace

size_t Term::degree() const { return std::ranges::find(atoms, nullptr) - atoms.begin(); }

Polynomial::Polynomial(int64_t constant)
    : constant_(too_large(constant) ? 0 : constant), valid_(!too_large(constant)) {}

Polynomial Polynomial::invalid() {
  Polynomial result;
  result.valid_ = false;
  return result;
}

Polynomial Polynomial::of_atom(Expr atom) { return of_term({{atom}, 1}); }

Polynomial Polynomial::of_term(const Term& term) {
  if (term.atoms[0] == nullptr) return term.coefficient;
  Polynomial result;
  result.terms_ = {term};
  return result;
}

std::optional<int64_t> Polynomial::as_constant() const {
  return valid_ && terms_.empty() ? std::optional(constant_) : std::nullopt;
}

Polynomial Polynomial::sum(const Polynomial& a, const Polynomial& b, int64_t factor) {
  const Wide constant = a.constant_ + Wide{b.constant_} * factor;
  if (!a.valid_ || !b.valid_ || too_large(constant)) return invalid();
  Polynomial result = a;
  result.constant_ = static_cast<int64_t>(constant);
  for (const Term& term : b.terms_) {
    auto place = std::lower_bound(result.terms_.begin(), result.terms_.end(), term, before);
    if (place == result.terms_.end() || place->atoms != term.atoms)
      place = result.terms_.insert(place, {term.atoms, 0});
    const Wide coefficient = place->coefficient + Wide{term.coefficient} * factor;
    if (too_large(coefficient)) return invalid();
    place->coefficient = static_cast<int64_t>(coefficient);
    if (coefficient == 0) result.terms_.erase(place);
  }
  return result.terms_.size() <= kMaxTerms ? result : invalid();
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  if (!a.valid_ || !b.valid_) return Polynomial::invalid();
  Polynomial result = Polynomial::sum({}, a, b.constant_);
  for (const Term& right : b.terms_) {
    result = Polynomial::sum(result, Polynomial::of_term(right), a.constant_);
    for (Term product : a.terms_) {
      if (product.degree() + right.degree() > Polynomial::kMaxDegree) return Polynomial::invalid();
      std::copy_n(right.atoms.begin(), right.degree(), product.atoms.begin() + product.degree());
      std::sort(product.atoms.begin(), product.atoms.end(), atom_before);
      result = Polynomial::sum(result, Polynomial::of_term(product), right.coefficient);
    }
  }
  return result;
}

Polynomial Polynomial::coefficient_of(Expr atom) const {
  Polynomial result = valid_ ? Polynomial() : invalid();
  for (Term term : terms_) {
    const auto count = std::ranges::count(term.atoms, atom);
    if (count > 1) return invalid();
    if (count == 0) continue;
    *std::remove(term.atoms.begin(), term.atoms.end(), atom) = nullptr;
    result = result + of_term(term);
  }
  return result;
}

Polynomial Polynomial::replace(Expr atom, const Polynomial& value) const {
  return *this + coefficient_of(atom) * (value - of_atom(atom));
}

Expr Polynomial::to_expr(ir::Pool& pool) const {
  Expr total = pool.integer(0);
  for (const bool positive : {true, false}) {
    for (const Term& term : terms_) {
      if ((term.coefficient > 0) != positive) continue;
      Expr product = term.atoms[0];
      for (size_t i = 1; i < term.degree(); ++i) product = pool.mul(product, term.atoms[i]);
      product = pool.mul(product, pool.integer(std::abs(term.coefficient)));
      total = positive ? pool.add(total, product) : pool.sub(total, product);
    }
  }
  return pool.add(total, pool.integer(constant_));
}

const Polynomial& Polynomials::operator()(Expr e) {
  if (const auto found = known_.find(e); found != known_.end()) return found->second;
  Polynomial expanded = expand(e);
  return known_[e] = expanded.valid() ? std::move(expanded) : Polynomial::of_atom(e);
}

Polynomial Polynomials::expand(Expr e) {
  if (e->type != ir::kInt64) return Polynomial::of_atom(e);
  const auto operand = [&](size_t index) -> const Polynomial& { return (*this)((*e)[index]); };
  switch (e->op) {
    case Op::Constant: return static_cast<int64_t>(e->payload);
    case Op::Add: return operand(0) + operand(1);
    case Op::Sub: return operand(0) - operand(1);
    case Op::Mul: return operand(0) * operand(1);
    case Op::Axis: return operand(0) + operand(1) * operand(2);
    case Op::Neg: return 0 - operand(0);
    case Op::Not: return -1 - operand(0);
    case Op::ShiftLeft:
      if (const auto count = as_integer((*e)[1]); count && *count >= 0 && *count < 32) {
        return operand(0) * (int64_t{1} << *count);
      }
      return Polynomial::of_atom(e);
    default: return Polynomial::of_atom(e);
  }
}

}  // namespace cudapy::opt
