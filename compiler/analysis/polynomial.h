#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler/ir/node_map.h"
#include "compiler/ir/pool.h"

namespace cudapy::opt {

/// A sum of products of int64 expressions, its atoms, over the whole numbers: nothing wraps. One that outgrows the
/// limits on size becomes invalid, as does anything computed from it.
class Polynomial {
 public:
  static constexpr size_t kMaxDegree = 4;

  struct Term {
    /// In order of id, then nulls.
    std::array<ir::Expr, kMaxDegree> atoms{};
    int64_t coefficient = 0;

    size_t degree() const;
    /// The atoms, without the nulls.
    std::span<const ir::Expr> factors() const { return {atoms.data(), degree()}; }
    bool operator==(const Term&) const = default;
  };

  Polynomial() = default;
  Polynomial(int64_t constant);  // NOLINT(google-explicit-constructor): lets sums read as sums.
  static Polynomial of_atom(ir::Expr atom);
  static Polynomial of_term(const Term& term);

  bool valid() const { return valid_; }
  int64_t constant() const { return constant_; }
  const std::vector<Term>& terms() const { return terms_; }
  std::optional<int64_t> as_constant() const;
  Polynomial without_constant() const { return *this - constant_; }

  /// `c`, where this is `c * atom + rest` and neither `c` nor `rest` has `atom`; else invalid.
  Polynomial coefficient_of(ir::Expr atom) const;
  /// With `value` in place of `atom`, in which it must be linear.
  Polynomial replace(ir::Expr atom, const Polynomial& value) const;

  /// The terms for which `keep` holds, without the constant.
  template <class Keep>
  Polynomial filter(const Keep& keep) const {
    Polynomial kept;
    kept.valid_ = valid_;
    for (const Term& term : terms_) {
      if (keep(term)) kept.terms_.push_back(term);
    }
    return kept;
  }

  /// The first atom for which `test` holds, or null.
  template <class Test>
  ir::Expr find_atom(const Test& test) const {
    for (const Term& term : terms_) {
      for (const ir::Expr atom : term.atoms) {
        if (atom != nullptr && test(atom)) return atom;
      }
    }
    return nullptr;
  }

  /// Equal polynomials give the same expression, which has their value wrapped to 64 bits.
  ir::Expr to_expr(ir::Pool& pool) const;

  friend Polynomial operator+(const Polynomial& a, const Polynomial& b) { return sum(a, b, 1); }
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) { return sum(a, b, -1); }
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  bool operator==(const Polynomial&) const = default;

 private:
  static Polynomial invalid();
  static Polynomial sum(const Polynomial& a, const Polynomial& b, int64_t factor);

  std::vector<Term> terms_;
  int64_t constant_ = 0;
  bool valid_ = true;
};

/// Expands int64 expressions, and remembers them.
class Polynomials {
 public:
  /// Always valid. It equals `e` modulo 2^64; `Knowledge::exact` tells when it equals it outright.
  const Polynomial& operator()(ir::Expr e);

 private:
  Polynomial expand(ir::Expr e);

  ir::NodeMap<Polynomial> known_;
};

}  // namespace cudapy::opt
