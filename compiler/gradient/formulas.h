#pragma once

// Arithmetic on expressions, written as on numbers.

#include "compiler/ir/pool.h"

namespace cudapy::gradient {

struct Real {
  ir::Pool* pool;
  ir::Expr e;

  Real with(ir::Expr other) const { return {pool, other}; }
  Real constant(double value) const { return with(pool->real(value, e->type)); }
  Real as(ir::Type type) const { return with(pool->convert(e, type)); }
  /// A math function of it, and perhaps of a second argument.
  Real operator()(ir::Math which) const { return with(pool->math(which, e->type, {e})); }
  Real operator()(ir::Math which, Real second) const { return with(pool->math(which, e->type, {e, second.e})); }

  Real operator-() const { return with(pool->make(ir::Op::Neg, {e})); }
  friend Real operator+(Real a, Real b) { return a.with(a.pool->add(a.e, b.e)); }
  friend Real operator-(Real a, Real b) { return a.with(a.pool->sub(a.e, b.e)); }
  friend Real operator*(Real a, Real b) { return a.with(a.pool->mul(a.e, b.e)); }
  friend Real operator/(Real a, Real b) { return a.with(a.pool->make(ir::Op::Div, {a.e, b.e})); }
  friend Real operator+(Real a, double b) { return a + a.constant(b); }
  friend Real operator-(Real a, double b) { return a - a.constant(b); }
  friend Real operator*(Real a, double b) { return a * a.constant(b); }
  friend Real operator+(double a, Real b) { return b.constant(a) + b; }
  friend Real operator-(double a, Real b) { return b.constant(a) - b; }
  friend Real operator*(double a, Real b) { return b.constant(a) * b; }
  friend Real operator/(double a, Real b) { return b.constant(a) / b; }

  /// These give conditions.
  ir::Expr operator<(Real other) const { return pool->less(e, other.e); }
  ir::Expr operator<(double other) const { return *this < constant(other); }
  ir::Expr equals(Real other) const { return pool->equal(e, other.e); }
  ir::Expr is_zero() const { return equals(constant(0)); }
};

inline Real choose(ir::Expr condition, Real then, Real otherwise) {
  return then.with(then.pool->select(condition, then.e, otherwise.e));
}

}  // namespace cudapy::gradient
