#include "compiler/schedule/folds.h"

#include <algorithm>
#include <cmath>

namespace cudapy::opt {
namespace {

using namespace ir;

// Bounds the recursion over expressions that share their parts.
constexpr int kDeepestChoice = 8;

bool is_free(const MainPath& path, Expr e) { return (path.sources_of(e) & kCarried) == 0; }

/// Reads an expression as a choice between a carried value and one other.
struct Picker {
  Pool& pool;
  const MainPath& path;
  Expr kept;
  Expr offered = nullptr;

  /// When `e` is the other; null if it can be anything else.
  Expr takes_offer(Expr e, int depth = 0) {
    if (e == kept) return pool.boolean(false);
    if (is_free(path, e)) {
      if (offered == nullptr) offered = e;
      return offered == e ? pool.boolean(true) : nullptr;
    }
    if (depth > kDeepestChoice) return nullptr;
    const auto choice = [&](Expr condition, Expr then, Expr otherwise) {
      const Expr first = takes_offer(then, depth + 1);
      const Expr second = takes_offer(otherwise, depth + 1);
      return first != nullptr && second != nullptr ? pool.select(condition, first, second) : nullptr;
    };
    switch (e->op) {
      case Op::Select: return choice((*e)[0], (*e)[1], (*e)[2]);
      case Op::Min: return choice(pool.less((*e)[1], (*e)[0]), (*e)[1], (*e)[0]);
      case Op::Max: return choice(pool.less((*e)[0], (*e)[1]), (*e)[1], (*e)[0]);
      default: return nullptr;
    }
  }

  /// The truth of `e` where the two have these values, if it only compares them.
  std::optional<bool> truth(Expr e, double earlier, double later, int depth = 0) const {
    if (e->op == Op::Constant) return e->payload != 0;
    std::vector<double> values;
    for (const Expr operand : e->operands) {
      if (!operand->type.is_bool()) {
        if (operand != kept && operand != offered) return std::nullopt;
        values.push_back(operand == kept ? earlier : later);
        continue;
      }
      const auto inner = depth < kDeepestChoice ? truth(operand, earlier, later, depth + 1) : std::nullopt;
      if (!inner) return std::nullopt;
      values.push_back(*inner ? 1 : 0);
    }
    switch (e->op) {
      case Op::Less: return values[0] < values[1];
      case Op::LessEqual: return values[0] <= values[1];
      case Op::Equal: return values[0] == values[1];
      case Op::Xor:
      case Op::NotEqual: return values[0] != values[1];
      case Op::And: return values[0] != 0 && values[1] != 0;
      case Op::Or: return values[0] != 0 || values[1] != 0;
      case Op::Not: return values[0] == 0;
      case Op::Select: return values[values[0] != 0 ? 1 : 2] != 0;
      case Op::Math: return e->math() == Math::Isnan ? std::optional(std::isnan(values[0])) : std::nullopt;
      default: return std::nullopt;
    }
  }
};

// Values must fall into classes that are ordered, in each of which the first or the last is kept. Python's `min` and
// `max` also serve, which keep a NaN that they start with and pass over any other, since every lane starts alike.
std::optional<Selection::Rule> rule_of(const Picker& picker, Expr wins) {
  std::vector<Expr> parts;
  append_conjuncts(wins, parts);
  Expr compares = picker.pool.boolean(true);
  for (const Expr part : parts) compares = is_free(picker.path, part) ? compares : picker.pool.both(compares, part);
  if (!picker.truth(compares, 0, 0)) return std::nullopt;
  const bool has_nans = picker.kept->type.is_float();
  const auto at = [&](double earlier, double later) { return picker.truth(compares, earlier, later) == true; };
  const Selection::Rule rule{
      at(1, 0), at(0, 0), at(0, 1), has_nans && at(NAN, 0), has_nans && at(0, NAN), has_nans && at(NAN, NAN)};
  const bool orders_nans = rule.earlier_nan != rule.later_nan || (!rule.earlier_nan && !rule.both_nan);
  return as_integer(compares) == 1 || (rule.less != rule.greater && orders_nans) ? std::optional(rule) : std::nullopt;
}

std::optional<Selection> selection_by(Pool& pool, const MainPath& path, const Phase& phase, size_t key) {
  Picker picker{pool, path, phase.carried[key]};
  const Expr wins = picker.takes_offer(phase.next[key]);
  if (wins == nullptr || picker.offered == nullptr) return std::nullopt;
  const std::optional<Selection::Rule> rule = rule_of(picker, wins);
  if (!rule) return std::nullopt;
  Selection selection{{key}, {picker.offered}, wins, *rule};
  for (size_t i = 0; i < phase.next.size(); ++i) {
    Picker other{pool, path, phase.carried[i]};
    if (i == key || other.takes_offer(phase.next[i]) != wins || other.offered == nullptr) continue;
    selection.members.push_back(i);
    selection.offered.push_back(other.offered);
  }
  return selection;
}

bool accumulates(const MainPath& path, Expr e, Expr total, Op op, ExprSet& known) {
  if (e == total || known.contains(e)) return true;
  const auto leads_on = [&](size_t at) { return accumulates(path, (*e)[at], total, op, known); };
  const auto is_term = [&](size_t at) { return is_free(path, (*e)[at]); };
  const bool holds = e->op == op                         ? (is_term(1) && leads_on(0)) || (is_term(0) && leads_on(1))
                     : e->op == Op::Sub && op == Op::Add ? is_term(1) && leads_on(0)
                     : e->op == Op::Fma && op == Op::Add
                         ? is_term(0) && is_term(1) && leads_on(2)
                         : e->op == Op::Select && is_term(0) && leads_on(1) && leads_on(2);
  if (holds) known.insert(e);
  return holds;
}

std::optional<Total> total_by(const MainPath& path, const Phase& phase, size_t member, bool reorder) {
  const Type type = phase.carried[member]->type;
  if ((type.is_float() && !reorder) || (type.bits() < 32 && !type.is_bool())) return std::nullopt;
  for (const Op op : {Op::Add, Op::Mul, Op::And, Op::Or, Op::Xor}) {
    ExprSet known;
    const bool suits = op == Op::Add || op == Op::Mul ? !type.is_bool() : !type.is_float();
    if (suits && accumulates(path, phase.next[member], phase.carried[member], op, known)) return Total{member, op};
  }
  return std::nullopt;
}

Fold fold_of(Pool& pool, const MainPath& path, const Phase& phase, bool reorder) {
  Fold fold{.steps = phase.next};
  for (const Write& write : phase.writes) {
    if (is_folded(path, write)) fold.steps.push_back(write.value);
  }
  std::vector<bool> is_apart(phase.carried.size());
  for (size_t member = 0; member < is_apart.size(); ++member) {
    if (is_apart[member]) continue;
    if (const std::optional<Total> total = total_by(path, phase, member, reorder)) {
      is_apart[fold.totals.emplace_back(*total).member] = true;
    } else if (const std::optional<Selection> selection = selection_by(pool, path, phase, member)) {
      for (const size_t each : fold.selections.emplace_back(*selection).members) is_apart[each] = true;
    }
  }
  fold.in_order = std::ranges::count(is_apart, false) != 0 || fold.steps.size() != phase.next.size();
  if (!fold.in_order) return fold;
  fold.selections.clear();
  fold.totals.clear();
  fold.terms = cut_terms(pool, fold.steps, [&](Expr e) { return is_worth_sharing(path, e) ? 0 : -1; });
  fold.bytes = bytes_of(fold.terms);
  for (size_t i = phase.next.size(); i < fold.steps.size(); ++i)
    fold.bytes += size_bytes(as_word(fold.steps[i]->type).scalar);
  return fold;
}

}  // namespace

Expr Selection::prefers(Pool& pool, Expr earlier, Expr later) const {
  if (rule.less == rule.greater) return pool.boolean(true);
  Expr result = pool.make(rule.equal ? Op::LessEqual : Op::Less,
                          rule.less ? std::vector{later, earlier} : std::vector{earlier, later});
  const auto is_nan = [&](Expr e, bool truth) { return pool.make(truth ? Op::NotEqual : Op::Equal, {e, e}); };
  const auto add = [&](bool holds, bool first, bool second) {
    if (holds) result = pool.either(result, pool.both(is_nan(earlier, first), is_nan(later, second)));
  };
  add(rule.earlier_nan, true, false);
  add(rule.later_nan, false, true);
  add(rule.both_nan, true, true);
  return result;
}

Expr Total::identity(Pool& pool, Type type) const {
  if (type.is_float()) return pool.real(op == Op::Add ? -0.0 : 1.0, type);
  return pool.integer(op == Op::Mul ? 1 : op == Op::And ? -1 : 0, type);
}

std::vector<Expr> Fold::merged(Pool& pool, std::vector<Expr> ours, const std::vector<Expr>& theirs) const {
  for (const Total& total : totals)
    ours[total.member] = pool.make(total.op, {ours[total.member], theirs[total.member]});
  size_t place = ours.size() - selections.size();
  for (const Selection& selection : selections) {
    const size_t key = selection.members[0];
    const Expr take =
        pool.select(pool.less(ours[place], theirs[place]), selection.prefers(pool, ours[key], theirs[key]),
                    pool.logical_not(selection.prefers(pool, theirs[key], ours[key])));
    for (const size_t member : selection.members) ours[member] = pool.select(take, theirs[member], ours[member]);
    ours[place] = pool.select(take, theirs[place], ours[place]);
    ++place;
  }
  return ours;
}

std::vector<Expr> Fold::empty_outcome(Pool& pool, std::vector<Expr> initial, Expr is_first) const {
  for (const Total& total : totals) {
    Expr& value = initial[total.member];
    value = pool.select(is_first, value, total.identity(pool, value->type));
  }
  initial.resize(initial.size() + selections.size(), pool.integer(-1, kInt32));
  return initial;
}

std::vector<Fold> find_folds(Pool& pool, const MainPath& path, bool reorder) {
  std::vector<Fold> folds;
  for (const Phase& phase : path.phases) folds.push_back(fold_of(pool, path, phase, reorder));
  return folds;
}

std::vector<Expr> usual_steps(const Phase& phase, std::vector<Expr> steps) {
  constexpr int64_t kLeastMask = 7;
  const auto is_seldom = [&](Expr test) {
    if (test->op != Op::Equal || as_integer((*test)[1]) != 0) return false;
    const Expr bits = (*test)[0];
    return bits->op == Op::And && (*bits)[0] == phase.counter && as_integer((*bits)[1]) >= kLeastMask;
  };
  for (Expr& step : steps) step = step->op == Op::Select && is_seldom((*step)[0]) ? (*step)[2] : step;
  return steps;
}

bool any_in_order(const std::vector<Fold>& folds) { return std::ranges::any_of(folds, &Fold::in_order); }

}  // namespace cudapy::opt
