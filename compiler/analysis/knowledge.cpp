#include "compiler/analysis/knowledge.h"

#include <algorithm>
#include <cmath>

namespace cudapy::opt {
namespace {

using ir::Expr;
using ir::Op;

constexpr int64_t kMaxMultiple = 1 << 12;
// Proofs look only at the oldest relations, which are the kernel's guards, and the newest, to keep time linear.
constexpr size_t kOldRelations = 12;
constexpr size_t kNewRelations = 20;
constexpr uint32_t kDeepestMultiple = 10;

// Of an int64.
constexpr int64_t kLargestRoot = 3037000499;

// One more, for the rounding.
Range roots_up_to(Wide square) {
  const Wide root = static_cast<Wide>(std::sqrt(static_cast<double>(std::max<Wide>(square, 0)))) + 1;
  return {-root, root};
}

int64_t lowest_bit(uint64_t value) {
  value |= kMaxMultiple;
  return static_cast<int64_t>(value & -value);
}

// Whether subtracting `relation` from `p` takes away a term, and so is a step towards a proof.
bool cancels(const Polynomial& p, const Polynomial& relation) {
  return std::ranges::find_first_of(p.terms(), relation.terms()) != p.terms().end();
}

}  // namespace

int64_t Givens::multiple_of(Expr e) const {
  if (const auto found = multiples.find(e); found != multiples.end()) return found->second;
  if (!e->type.is_integer() || e->depth > kDeepestMultiple) return 1;
  const auto operand = [&](size_t index) { return multiple_of((*e)[index]); };
  switch (e->op) {
    case Op::Constant: return lowest_bit(e->payload);
    case Op::Convert: return operand(0);
    case Op::Add:
    case Op::Sub:
    case Op::FloorMod:
    case Op::Min:
    case Op::Max: return std::min(operand(0), operand(1));
    case Op::Mul: return std::min(operand(0) * operand(1), kMaxMultiple);
    case Op::And: return std::max(operand(0), operand(1));
    case Op::FloorDiv: {
      const int64_t divisor = as_integer((*e)[1]).value_or(0);
      const int64_t dividend = operand(0);
      return divisor > 0 && dividend % divisor == 0 ? dividend / divisor : 1;
    }
    default: return 1;
  }
}

int64_t Givens::multiple_of(const Polynomial& p) const {
  int64_t least = p.valid() ? lowest_bit(p.constant()) : 1;
  for (const auto& term : p.terms()) {
    int64_t product = lowest_bit(term.coefficient);
    for (const Expr atom : term.factors()) product *= multiple_of(atom);
    least = std::min(least, product);
  }
  return least;
}

Range Knowledge::range(Expr e) {
  if (const auto bits = as_integer(e)) {
    const Wide value = is_signed(e->type.scalar) ? Wide{*bits} : Wide{e->payload};
    return {value, value};
  }
  if (const auto found = remembered_.find(e); found != remembered_.end() && found->second.epoch == epoch_) {
    return found->second.range;
  }
  Range result = compute_range(e);
  if (const auto found = bounds_.find(e); found != bounds_.end()) result = intersect(result, found->second);
  if (!e->operands.empty()) remembered_[e] = {epoch_, result};
  return result;
}

Range Knowledge::compute_range(Expr e) {
  if (!e->type.is_integer()) return Range::of(e->type);
  if (e->operands.empty()) {
    const auto given = givens_.ranges.find(e);
    return given != givens_.ranges.end() ? given->second : Range::of(e->type);
  }
  if (e->op == Op::Axis) {
    const Range sum = range((*e)[0]) + range((*e)[1]) * range((*e)[2]);
    return sum.fits(e->type) ? sum : Range::of(e->type);
  }
  const Range first = range((*e)[e->op == Op::Select ? 1 : 0]);
  return range_of_operation(e, first, e->operands.size() == 1 ? first : range(e->operands.back()));
}

Range Knowledge::range(const Polynomial& p) {
  if (!p.valid()) return Range::of(ir::kFloat64);
  Range total{p.constant(), p.constant()};
  for (const auto& term : p.terms()) {
    Range product{term.coefficient, term.coefficient};
    for (const Expr atom : term.factors()) product = product * range(atom);
    total = total + product;
  }
  return total;
}

Polynomial Knowledge::exact(Expr e) {
  const Polynomial& expanded = polynomials_(e);
  return range(expanded).fits(e->type) ? expanded : Polynomial::of_atom(e);
}

bool Knowledge::prove(const Polynomial& p, int steps) {
  const Range bounds = range(p);
  if (bounds.low >= 0) return true;
  if (steps == 0 || bounds.high < 0 || !p.valid()) return false;
  for (size_t i = 0; i < relations_.size(); ++i) {
    if (i >= kOldRelations && i + kNewRelations < relations_.size()) i = relations_.size() - kNewRelations;
    if (cancels(p, relations_[i]) && prove(p - relations_[i], steps - 1)) return true;
  }
  return prove_by_operands(p, steps);
}

// A minimum, a maximum or a remainder is bounded by its operands.
bool Knowledge::prove_by_operands(const Polynomial& p, int steps) {
  for (const auto& term : p.terms()) {
    const Expr atom = term.atoms[0];
    if (term.degree() != 1 || atom->type != ir::kInt64) continue;
    // Where it is also a factor, its own coefficient does not tell which way `p` moves with it.
    const auto has_as_factor = [&](const auto& other) {
      return other.degree() > 1 && std::ranges::count(other.atoms, atom) > 0;
    };
    if (std::any_of(p.terms().begin(), p.terms().end(), has_as_factor)) continue;
    const auto holds_at = [&](size_t operand, int offset) {
      return prove(p.replace(atom, exact((*atom)[operand]) + offset), steps - 1);
    };
    if (atom->op == Op::Min || atom->op == Op::Max) {
      const bool one_suffices = (atom->op == Op::Max) == (term.coefficient > 0);
      return one_suffices ? holds_at(0, 0) || holds_at(1, 0) : holds_at(0, 0) && holds_at(1, 0);
    }
    if (atom->op == Op::FloorMod && term.coefficient < 0 && range((*atom)[1]).low > 0) return holds_at(1, -1);
  }
  return false;
}

bool Knowledge::is_at_most(Expr a, Expr b, int margin) {
  const Range left = range(a);
  const Range right = range(b);
  if (left.high + margin <= right.low) return true;
  return left.low + margin <= right.high && is_nonnegative(exact(b) - exact(a) - margin);
}

std::optional<bool> Knowledge::decide_order(Expr a, Expr b, int margin) {
  if (is_at_most(a, b, margin)) return true;
  return is_at_most(b, a, 1 - margin) ? std::optional(false) : std::nullopt;
}

std::optional<bool> Knowledge::decide(Expr condition) {
  if (const Range known = range(condition); known.is_point()) return known.low != 0;
  if (condition->operands.size() != 2 || !(*condition)[0]->type.is_integer()) return std::nullopt;
  const Expr a = (*condition)[0];
  const Expr b = (*condition)[1];
  switch (condition->op) {
    case Op::Less: return decide_order(a, b, 1);
    case Op::LessEqual: return decide_order(a, b, 0);
    case Op::Equal:
    case Op::NotEqual:
      if (is_at_most(a, b, 1) || is_at_most(b, a, 1)) return condition->op == Op::NotEqual;
      return polynomials_(a) == polynomials_(b) ? std::optional(condition->op == Op::Equal) : std::nullopt;
    case Op::AddFits: return (range(a) + range(b)).fits(ir::kInt64) ? std::optional(true) : std::nullopt;
    case Op::SubFits: return (range(a) + -range(b)).fits(ir::kInt64) ? std::optional(true) : std::nullopt;
    case Op::MulFits: return (range(a) * range(b)).fits(ir::kInt64) ? std::optional(true) : std::nullopt;
    case Op::InBounds:
      if (is_at_most(a, b, 1) && (range(a).low >= 0 || is_nonnegative(exact(a)))) return true;
      return std::nullopt;
    default: return std::nullopt;
  }
}

void Knowledge::assume_within(Expr e, const Range& bounds) {
  const Range before = range(e);
  const Range after = intersect(before, bounds);
  if (after == before) return;
  const auto found = bounds_.find(e);
  trail_.push_back({e, found != bounds_.end() ? std::optional(found->second) : std::nullopt});
  bounds_[e] = after;
  ++epoch_;
  if (e->op == Op::Convert && e->type.is_integer() && range((*e)[0]).fits(e->type)) assume_within((*e)[0], after);
  if (e->op == Op::Mul && (*e)[0] == (*e)[1] && (range((*e)[0]) * range((*e)[0])).fits(e->type))
    assume_within((*e)[0], roots_up_to(after.high));
  if (e->op != Op::Add && e->op != Op::Sub) return;
  // `x - 1 >= 0` also bounds `x`.
  const Polynomial p = exact(e);
  if (p.terms().size() == 1 && p.terms()[0].degree() == 1 && p.terms()[0].coefficient == 1) {
    assume_within(p.terms()[0].atoms[0], after + Range{-p.constant(), -p.constant()});
  }
}

void Knowledge::assume_at_most(Expr a, Expr b, int margin) {
  if (a->op == Op::Max || b->op == Op::Min) {
    constexpr uint32_t kDeepest = 6;
    const bool split_left = a->op == Op::Max;
    if ((split_left ? a : b)->depth <= kDeepest) {
      for (const Expr side : (split_left ? a : b)->operands)
        assume_at_most(split_left ? side : a, split_left ? b : side, margin);
    }
  }
  const Range any = Range::of(a->type);
  assume_within(a, {any.low, range(b).high - margin});
  assume_within(b, {range(a).low + margin, any.high});
  Polynomial relation = exact(b) - exact(a) - margin;
  if (!relation.valid() || range(relation).low >= 0) return;
  relations_.push_back(std::move(relation));
  trail_.push_back({nullptr, std::nullopt});
  ++epoch_;
}

void Knowledge::assume_unequal(Expr a, Expr b) {
  if (is_at_most(a, b)) {
    assume_at_most(a, b, 1);
  } else if (is_at_most(b, a)) {
    assume_at_most(b, a, 1);
  }
}

void Knowledge::assume(Expr condition, bool truth) {
  if (range(condition).is_point()) return;
  assume_within(condition, truth ? Range{1, 1} : Range{0, 0});
  if (const auto found = givens_.meanings.find(condition); found != givens_.meanings.end())
    return assume(found->second, truth);
  if (condition->op == Op::Not) return assume((*condition)[0], !truth);
  if (condition->op == (truth ? Op::And : Op::Or)) {
    for (const Expr part : condition->operands) assume(part, truth);
    return;
  }
  if (condition->operands.size() != 2 || !(*condition)[0]->type.is_integer()) return;
  const Expr a = (*condition)[0];
  const Expr b = (*condition)[1];
  switch (condition->op) {
    case Op::Less: return truth ? assume_at_most(a, b, 1) : assume_at_most(b, a, 0);
    case Op::LessEqual: return truth ? assume_at_most(a, b, 0) : assume_at_most(b, a, 1);
    case Op::Equal:
    case Op::NotEqual:
      if (truth != (condition->op == Op::Equal)) return assume_unequal(a, b);
      assume_at_most(a, b, 0);
      return assume_at_most(b, a, 0);
    case Op::MulFits:
      if (truth && a == b) assume_within(a, {-kLargestRoot, kLargestRoot});
      return;
    case Op::InBounds:
      if (!truth) return;
      assume_within(a, {0, Range::of(a->type).high});
      assume_at_most(a, b, 1);
      if (a->op == Op::WrapIndex && (*a)[1] == b) assume_within((*a)[0], {-range(b).high, range(b).high - 1});
      return;
    default: return;
  }
}

void Knowledge::rewind(size_t mark) {
  for (; trail_.size() > mark; trail_.pop_back(), ++epoch_) {
    const Undo& undo = trail_.back();
    if (undo.expr == nullptr) {
      relations_.pop_back();
    } else if (undo.bounds) {
      bounds_[undo.expr] = *undo.bounds;
    } else {
      bounds_.erase(undo.expr);
    }
  }
}

}  // namespace cudapy::opt
