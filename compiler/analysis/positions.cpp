#include "compiler/analysis/positions.h"

#include <algorithm>
#include <utility>

#include "compiler/analysis/division.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/slots.h"

// A position is taken apart as a number is into digits. `i * n + j` gives both `i` and `j` if the values of `j` span
// less than `n`; `idx + step * threads` gives `idx` in the same way. All the stores are taken apart together, so that
// what is found of the thread is the same function of the element for each.

namespace cudapy::opt {
namespace {

using namespace ir;
using Term = Polynomial::Term;
/// One for each touch.
using Digits = std::vector<Polynomial>;
using Bound = std::optional<Polynomial>;

constexpr int kMostDigits = 8;
/// A range wider than this says nothing that the launch does not say better.
constexpr Wide kNarrowRange = Wide{1} << 29;

// The terms of `p` that `unit` divides, divided by it.
Polynomial multiples_in(const Polynomial& p, const Term& unit) {
  Polynomial quotient;
  for (Term term : p.terms()) {
    bool divides = term.coefficient % unit.coefficient == 0;
    for (size_t i = 0; divides && i < unit.degree(); ++i) {
      const auto found = std::find(term.atoms.begin(), term.atoms.end(), unit.atoms[i]);
      divides = found != term.atoms.end();
      if (divides) *std::move(found + 1, term.atoms.end(), found) = nullptr;
    }
    term.coefficient /= unit.coefficient;
    if (divides) quotient = quotient + Polynomial::of_term(term);
  }
  return quotient;
}

// A constant that is too large for a coefficient is an atom. Arithmetic on it would wrap as the test is written.
bool has_huge_constant(const Bound& p) {
  return p && p->find_atom([](Expr atom) { return atom->op == Op::Constant; }) != nullptr;
}

class Solver {
 public:
  Solver(Pool& pool, const Givens& givens, const Touches& touches, const NodeMap<Progression>& progressions)
      : pool_(pool), touches_(touches), progressions_(progressions), at_launch_(givens, polynomials_) {}

  Expr run() {
    for (size_t axis = 0; axis < touches_.all[0].positions.size(); ++axis) {
      Digits digits;
      for (const Touch& touch : touches_.all) digits.push_back(touch.positions[axis]);
      take_apart(std::move(digits), pool_.boolean(true), kMostDigits);
    }
    undo_divisions();
    Expr apart = pool_.boolean(true);
    for (int axis = 0; axis < 3; ++axis) apart = pool_.both(apart, tells_thread(axis));
    return is_evaluable(apart) ? failing_on_overflow(apart) : pool_.boolean(false);
  }

 private:
  // The proof is about whole numbers, but a launch tests it in 64 bits, where a hash's multiplier can wrap.
  Expr failing_on_overflow(Expr condition) {
    if (condition->op == Op::And || condition->op == Op::Or)
      return pool_.make(condition->op, {failing_on_overflow((*condition)[0]), failing_on_overflow((*condition)[1])});
    return pool_.both(fitting(condition), condition);
  }

  // That no step of computing `e` overflows.
  Expr fitting(Expr e) {
    Expr fits = pool_.boolean(true);
    ExprSet seen;
    visit_once(e, seen, [&](Expr node) {
      const Op op = node->op;
      if (node->type != kInt64 || (op != Op::Add && op != Op::Sub && op != Op::Mul && op != Op::Neg)) return;
      const Expr left = op == Op::Neg ? pool_.integer(0) : (*node)[0];
      const Expr test = pool_.make(op == Op::Add   ? Op::AddFits
                                   : op == Op::Mul ? Op::MulFits
                                                   : Op::SubFits,
                                   {left, node->operands.back()});
      if (!at_launch_.decide(test).value_or(false)) fits = pool_.both(fits, test);
    });
    return fits;
  }

  bool is_uniform(Expr atom) const {
    return is_evaluable(atom) ||
           std::find(touches_.steady.begin(), touches_.steady.end(), atom) != touches_.steady.end();
  }
  bool varies(const Polynomial& p) const {
    return !p.valid() || p.find_atom([this](Expr atom) { return !is_uniform(atom); }) != nullptr;
  }

  // The part of a term that is the same in all threads, and its other atoms.
  std::pair<Term, std::vector<Expr>> split(const Term& term) const {
    Term uniform{.coefficient = term.coefficient};
    std::vector<Expr> others;
    for (size_t i = 0; i < term.degree(); ++i) {
      if (is_uniform(term.atoms[i])) {
        uniform.atoms[uniform.degree()] = term.atoms[i];
      } else {
        others.push_back(term.atoms[i]);
      }
    }
    return {uniform, others};
  }

  Expr is_nonnegative(const Bound& p) {
    if (!p || !p->valid() || at_launch_.is_nonnegative(-1 - *p)) return pool_.boolean(false);
    if (at_launch_.is_nonnegative(*p)) return pool_.boolean(true);
    if (has_huge_constant(p)) return pool_.boolean(false);
    const Polynomial taken = p->filter([](const Term& term) { return term.coefficient < 0; });
    return pool_.less_equal((0 - taken).to_expr(pool_), (*p - taken).to_expr(pool_));
  }

  // A steady value is not known at the launch, but its range may do.
  Expr is_at_least(Expr uniform, int64_t least) {
    const auto within = [&](const Touch& touch) {
      return touch.ranges.contains(uniform) && touch.ranges.find(uniform)->second.low >= least;
    };
    const bool is_known = std::all_of(touches_.all.begin(), touches_.all.end(), within);
    return is_known ? pool_.boolean(true) : is_nonnegative(Polynomial::of_atom(uniform) - least);
  }

  Bound extreme(Op op, const Bound& a, const Bound& b) {
    if (!a || !b) return op == Op::Max ? std::nullopt : a ? a : b;
    if (at_launch_.is_nonnegative(*b - *a)) return op == Op::Min ? a : b;
    if (at_launch_.is_nonnegative(*a - *b)) return op == Op::Min ? b : a;
    if (has_huge_constant(a) || has_huge_constant(b))
      return op == Op::Max ? std::nullopt : has_huge_constant(a) ? b : a;
    return Polynomial::of_atom(pool_.make(op, {a->to_expr(pool_), b->to_expr(pool_)}));
  }

  // The most that `sign * atom` can be, by what kind of thing it is.
  Bound most_by_nature(const Touch& touch, Expr atom, int sign, Expr& condition) {
    const auto last_of = [&](uint32_t slot) {
      return Polynomial::of_atom(pool_.slot(slot + atom->axis(), kInt64)) - 1;
    };
    if (const auto found = progressions_.find(atom); found != progressions_.end() && found->second.steps == atom) {
      if (sign < 0) return 0;
      return found->second.count ? Bound(*found->second.count - 1) : std::nullopt;
    }
    if (atom->op == Op::Special && sign > 0) {
      if (atom->special() == Special::GlobalIndex) return last_of(kExtentSlot);
      if (atom->special() == Special::ThreadIndex) return extreme(Op::Min, last_of(kBlockSlot), last_of(kExtentSlot));
      if (atom->special() != Special::BlockIndex) return std::nullopt;
      const Expr block = pool_.slot(kBlockSlot + atom->axis(), kInt64);
      return Polynomial::of_atom(pool_.make(Op::FloorDiv, {last_of(kExtentSlot).to_expr(pool_), block}));
    }
    const auto rest = as_division(pool_, atom, Op::FloorMod);
    const auto division = rest ? rest : as_division(pool_, atom, Op::FloorDiv);
    if (!division || !is_evaluable(division->divisor)) return std::nullopt;
    condition = pool_.both(condition, is_at_least(division->divisor, 1));
    if (rest) return sign > 0 ? polynomials_(division->divisor) - 1 : 0;
    const Bound end = most(touch, polynomials_(division->dividend) * sign, condition);
    if (!end || has_huge_constant(end)) return std::nullopt;
    return polynomials_(pool_.make(Op::FloorDiv, {(*end * sign).to_expr(pool_), division->divisor})) * sign;
  }

  Bound most_by_relations(const Touch& touch, const Polynomial& p) {
    Bound least;
    for (const Polynomial& relation : touch.relations) {
      if (!varies(relation + p)) least = extreme(Op::Min, least, relation + p);
    }
    return least;
  }

  Bound most_of_atom(const Touch& touch, Expr atom, int sign, Expr& condition) {
    Bound bound = extreme(Op::Min, most_by_nature(touch, atom, sign, condition),
                          most_by_relations(touch, Polynomial::of_atom(atom) * sign));
    if (const auto range = touch.ranges.find(atom); range != touch.ranges.end()) {
      const Wide end = sign > 0 ? range->second.high : -range->second.low;
      if (end > -kNarrowRange && end < kNarrowRange) bound = extreme(Op::Min, bound, static_cast<int64_t>(end));
    }
    return bound;
  }

  // The most that `p` can be at `touch`, wherever `condition`, to which this adds, holds.
  Bound most(const Touch& touch, const Polynomial& p, Expr& condition) {
    Bound sum = p.valid() ? Bound(p.constant()) : std::nullopt;
    for (const Term& term : p.terms()) {
      const auto [factor, others] = split(term);
      const int sign = term.coefficient > 0 ? 1 : -1;
      const Bound end = others.empty()       ? sign
                        : others.size() == 1 ? most_of_atom(touch, others[0], sign, condition)
                                             : Bound();
      for (size_t i = 0; i < factor.degree() && !others.empty(); ++i)
        condition = pool_.both(condition, is_at_least(factor.atoms[i], 0));
      sum = sum && end ? Bound(*sum + Polynomial::of_term(factor) * sign * *end) : std::nullopt;
    }
    if (sum && !sum->valid()) sum.reset();
    return p.terms().size() > 1 && varies(p) ? extreme(Op::Min, sum, most_by_relations(touch, p)) : sum;
  }

  Expr spans_less_than(const Digits& digits, const Polynomial& limit) {
    Expr condition = pool_.boolean(true);
    Polynomial room = limit - 1;
    for (const int sign : {1, -1}) {
      Bound end = most(touches_.all[0], digits[0] * sign, condition);
      for (size_t i = 1; i < digits.size(); ++i)
        end = extreme(Op::Max, end, most(touches_.all[i], digits[i] * sign, condition));
      if (!end) return pool_.boolean(false);
      room = room - *end;
    }
    return pool_.both(condition, is_nonnegative(room));
  }

  // NumPy's integers wrap, and their remainders then jump.
  Expr stays_in_64_bits(Expr e) {
    Expr condition = pool_.boolean(true);
    for (const Touch& touch : touches_.all) {
      const Bound high = most(touch, polynomials_(e), condition);
      const Bound low = most(touch, 0 - polynomials_(e), condition);
      if (!high || !low || has_huge_constant(high) || has_huge_constant(low)) return pool_.boolean(false);
      for (const Expr end : {high->to_expr(pool_), (0 - *low).to_expr(pool_)}) {
        if (is_evaluable(end)) condition = pool_.both(condition, fitting(end));
      }
    }
    return condition;
  }

  Digits everywhere(Expr e) {
    Digits digits(touches_.all.size(), polynomials_(e));
    return digits;
  }

  // What an atom is equal to, wherever `condition`, to which this adds, holds: an index that does not count from the
  // end, or a number that a cast leaves alone.
  std::optional<Polynomial> seen_through(const Touch& touch, Expr atom, Expr& condition) {
    if (const auto found = progressions_.find(atom); found != progressions_.end() && found->second.steps != atom)
      return found->second.value;
    const bool is_cast = atom->op == Op::Convert && (*atom)[0]->op == Op::Convert && (*(*atom)[0])[0]->type == kInt64 &&
                         (*atom)[0]->type.is_integer() && (*atom)[0]->type.bits() == 32;
    if (is_uniform(atom) || (!is_cast && atom->op != Op::WrapIndex)) return std::nullopt;
    Expr holds = pool_.boolean(true);
    const Polynomial inner = expanded(touch, polynomials_(is_cast ? (*(*atom)[0])[0] : (*atom)[0]), holds);
    const auto stays_below = [&](const Polynomial& p, int64_t limit) {
      const Bound end = most(touch, p, holds);
      holds = pool_.both(holds, is_nonnegative(end ? Bound(limit - 1 - *end) : end));
    };
    stays_below(0 - inner, 1);
    if (is_cast) stays_below(inner, INT32_MAX);
    if (as_integer(holds) == 0) return std::nullopt;
    condition = pool_.both(condition, holds);
    return inner;
  }

  Polynomial expanded(const Touch& touch, Polynomial p, Expr& condition) {
    std::vector<Expr> atoms;
    p.find_atom([&](Expr atom) { return atoms.push_back(atom), false; });
    for (const Expr atom : atoms) {
      if (const auto value = seen_through(touch, atom, condition))
        p = p.replace(atom, expanded(touch, *value, condition));
    }
    return p;
  }

  // Whether the digits are one multiple of one atom, and so give it.
  bool give_atom(const Digits& digits, Expr condition) {
    const auto is_first = [&](const Polynomial& p) { return p == digits[0]; };
    const Expr atom = digits[0].find_atom([this](Expr each) { return !is_uniform(each); });
    if (atom == nullptr || !std::all_of(digits.begin(), digits.end(), is_first)) return false;
    const Polynomial factor = digits[0].coefficient_of(atom);
    if (varies(factor) || varies(digits[0].replace(atom, 0))) return false;
    if (factor.terms().size() == 1 && factor.constant() == 0) {
      const Term& term = factor.terms()[0];
      for (size_t i = 0; i < term.degree(); ++i) condition = pool_.both(condition, is_at_least(term.atoms[i], 1));
    } else if (!factor.as_constant()) {
      condition = pool_.both(condition, pool_.make(Op::NotEqual, {factor.to_expr(pool_), pool_.integer(0)}));
    }
    if (as_integer(condition) != 0 && known_.try_emplace(atom, condition).second) order_.push_back(atom);
    return true;
  }

  // What the higher digit may be a multiple of, smallest first.
  std::vector<Term> units_in(const Digits& digits) const {
    std::vector<Term> units;
    for (const Polynomial& p : digits) {
      for (const Term& term : p.terms()) {
        Term unit = split(term).first;
        unit.coefficient = std::abs(unit.coefficient);
        const bool is_one = unit.degree() == 0 && unit.coefficient == 1;
        if (!is_one && units.size() < kMostDigits && std::find(units.begin(), units.end(), unit) == units.end())
          units.push_back(unit);
      }
    }
    std::stable_sort(units.begin(), units.end(), is_smaller);
    return units;
  }

  static bool is_smaller(const Term& a, const Term& b) {
    return std::pair(a.degree(), std::abs(a.coefficient)) < std::pair(b.degree(), std::abs(b.coefficient));
  }

  void take_apart(Digits digits, Expr condition, int depth) {
    for (size_t i = 0; i < digits.size(); ++i) digits[i] = expanded(touches_.all[i], digits[i], condition);
    const auto is_invalid = [](const Polynomial& p) { return !p.valid(); };
    if (depth == 0 || std::any_of(digits.begin(), digits.end(), is_invalid) || give_atom(digits, condition)) return;
    // An offset that all share moves nothing apart.
    const Polynomial shared = digits[0].filter([&](const Term& term) {
      const auto has_it = [&](const Polynomial& p) { return std::count(p.terms().begin(), p.terms().end(), term) > 0; };
      return split(term).second.empty() && std::all_of(digits.begin(), digits.end(), has_it);
    });
    for (Polynomial& p : digits) p = p - shared;
    for (const Term& unit : units_in(digits)) {
      Digits high;
      Digits low;
      bool is_lower = true;
      for (const Polynomial& p : digits) {
        high.push_back(multiples_in(p, unit));
        low.push_back(p - high.back() * Polynomial::of_term(unit));
        for (const Term& term : low.back().terms()) is_lower &= !is_smaller(unit, split(term).first);
      }
      const Expr fits = is_lower ? spans_less_than(low, Polynomial::of_term(unit)) : pool_.boolean(false);
      if (as_integer(fits) == 0) continue;
      take_apart(std::move(low), pool_.both(condition, fits), depth - 1);
      return take_apart(std::move(high), pool_.both(condition, fits), depth - 1);
    }
  }

  // `x // a // b` is `x // (a * b)` if `b` is positive, which this adds to `condition`.
  std::pair<Expr, Polynomial> as_quotient(Expr e, Expr& condition) {
    const auto division = as_division(pool_, e, Op::FloorDiv);
    if (!division || !is_evaluable(division->divisor)) return {e, 1};
    const auto [dividend, divisor] = as_quotient(division->dividend, condition);
    if (dividend != division->dividend) condition = pool_.both(condition, is_at_least(division->divisor, 1));
    return {dividend, divisor * polynomials_(division->divisor)};
  }

  Expr condition_for(Expr atom) const { return known_.contains(atom) ? known_.find(atom)->second : nullptr; }

  // It is the same number at every touch.
  bool is_pinned(Expr e) const {
    const auto* first = touches_.all[0].ranges.find(e);
    return first != nullptr && first->second.is_point() &&
           std::all_of(touches_.all.begin(), touches_.all.end(), [&](const Touch& touch) {
             return touch.ranges.contains(e) && touch.ranges.find(e)->second == first->second;
           });
  }

  // The condition under which the remainder that goes with `quotient` is known, and its dividend.
  std::pair<Expr, Expr> remainder_for(Expr quotient) {
    const auto own = as_division(pool_, quotient, Op::FloorDiv);
    if (!own || !is_evaluable(own->divisor)) return {};
    const int64_t constant = as_integer(own->divisor).value_or(0);
    const bool is_mask = constant > 0 && (constant & (constant - 1)) == 0;
    if (is_pinned(pool_.make(Op::FloorMod, {own->dividend, own->divisor})) ||
        (is_mask && is_pinned(pool_.both(own->dividend, pool_.integer(constant - 1)))))
      return {is_at_least(own->divisor, 1), own->dividend};
    for (const Expr atom : order_) {
      const auto rest = as_division(pool_, atom, Op::FloorMod);
      if (!rest || !is_evaluable(rest->divisor)) continue;
      Expr condition = pool_.both(condition_for(atom), is_at_least(rest->divisor, 1));
      const auto [dividend, divisor] = as_quotient(rest->dividend, condition);
      if (std::pair(dividend, divisor * polynomials_(rest->divisor)) != as_quotient(quotient, condition)) continue;
      paired_.insert(atom);
      return {condition, rest->dividend};
    }
    return {};
  }

  // A quotient and its remainder give the dividend. So does a remainder alone, if that spans less than the divisor.
  void undo_divisions() {
    ExprSet done;
    for (bool found = true; std::exchange(found, false);) {
      for (const Expr atom : std::vector(order_)) {
        const auto [condition, dividend] = done.contains(atom) ? std::pair<Expr, Expr>() : remainder_for(atom);
        if (condition == nullptr) continue;
        take_apart(everywhere(dividend), pool_.both(condition, condition_for(atom)), kMostDigits);
        found = done.insert(atom);
      }
      // The highest digit comes last, and the others may then find their quotients.
      Expr highest = nullptr;
      for (const Expr atom : order_) {
        const bool wraps = atom->op == Op::WrapIndex || as_division(pool_, atom, Op::FloorMod);
        if (wraps && !paired_.contains(atom) && !done.contains(atom) &&
            (highest == nullptr || atom->depth > highest->depth))
          highest = atom;
      }
      if (found || highest == nullptr) continue;
      found = done.insert(highest);
      const Division wrap = as_division(pool_, highest, Op::FloorMod).value_or(Division{(*highest)[0], (*highest)[1]});
      if (!is_evaluable(wrap.divisor)) continue;
      const Expr fits = pool_.both(spans_less_than(everywhere(wrap.dividend), polynomials_(wrap.divisor)),
                                   stays_in_64_bits(wrap.dividend));
      take_apart(everywhere(wrap.dividend), pool_.both(fits, condition_for(highest)), kMostDigits);
    }
  }

  // Along one axis, a thread is told by an index that the element gives, or that has but one value.
  Expr tells_thread(int axis) {
    const auto tells = [&](Special which) {
      const Expr index = pool_.special(which, axis);
      const Expr given = condition_for(index);
      if (given != nullptr && as_integer(given) == 1) return given;
      return pool_.either(given != nullptr ? given : pool_.boolean(false), spans_less_than(everywhere(index), 1));
    };
    const auto is_used = [&](Special which) {
      return known_.contains(pool_.special(which, axis)) || is_pinned(pool_.special(which, axis));
    };
    if (is_used(Special::GlobalIndex)) return tells(Special::GlobalIndex);
    if (touches_.is_shared) return tells(Special::ThreadIndex);
    if (!is_used(Special::ThreadIndex) && !is_used(Special::BlockIndex)) return tells(Special::GlobalIndex);
    return pool_.both(tells(Special::ThreadIndex), tells(Special::BlockIndex));
  }

  Pool& pool_;
  const Touches& touches_;
  const NodeMap<Progression>& progressions_;
  Polynomials polynomials_;
  Knowledge at_launch_;
  /// The atoms that the element gives, each under a condition.
  ExprMap known_;
  std::vector<Expr> order_;
  ExprSet paired_;
};

}  // namespace

Expr condition_of_keeping_apart(Pool& pool, const Givens& givens, const Touches& touches,
                                const NodeMap<Progression>& progressions) {
  return Solver(pool, givens, touches, progressions).run();
}

}  // namespace cudapy::opt
