#include "compiler/passes/speculate.h"

#include <algorithm>
#include <utility>

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr size_t kMostRequirements = 64;
constexpr size_t kMostCorners = 8;
constexpr uint32_t kDeepestCondition = 24;
constexpr Wide kByte = 256;
constexpr Wide kModest = Wide{1} << 48;

bool is_masked(Expr e) { return (e->op == Op::And || e->op == Op::FloorMod) && (*e)[1]->op == Op::Constant; }

}  // namespace

Speculator::Speculator(FlowState& state, Context& context, const Block& region, std::vector<Sweep> swept)
    : Simplifier(state, context.givens),
      context_(context),
      at_test_(state.givens, state.polynomials),
      swept_(std::move(swept)),
      guards_{state.pool.boolean(true)} {
  for (const Sweep& sweep : swept_) {
    varies_.add(sweep.variable);
    swept_dependence_.add(sweep.variable);
  }
  walk(region, [&](const Stmt& stmt) {
    varies_.add(stmt.results);
    varies_.add(stmt.params);
    data_.add(stmt.results);
    if (is_loop(stmt)) data_.add(AnyLoop(stmt).carried());
    if (stmt.kind == Kind::For) counters_.add(ForLoop(stmt).counter());
  });
}

std::vector<Polynomial> Speculator::least_over_all(const Polynomial& p, const std::vector<Sweep>& sweeps) {
  std::vector<Polynomial> corners = {p};
  for (auto sweep = sweeps.rbegin(); sweep != sweeps.rend(); ++sweep) {
    for (const Polynomial& corner : std::exchange(corners, {})) {
      const std::vector<Polynomial> ends = least_over(pool_, at_test_, corner, *sweep);
      if (ends.empty() || corners.size() >= kMostCorners) return {};
      corners.insert(corners.end(), ends.begin(), ends.end());
    }
  }
  return corners;
}

// Bounds that imply `p >= 0` in every iteration, or none.
std::vector<Polynomial> Speculator::testable_over_loops(const Polynomial& p) {
  if (!p.valid() || p.find_atom([this](Expr atom) { return data_(atom); }) != nullptr) return {};
  const auto testable = [&](const Polynomial& corner) {
    return corner.find_atom([this](Expr atom) { return varies_(atom); }) == nullptr &&
           Requirements::is_testable(at_test_, corner);
  };
  std::vector<Polynomial> found = least_over_all(p, loops_);
  for (const Polynomial& bound : found) {
    const std::vector<Polynomial> corners = least_over_all(bound, swept_);
    if (corners.empty() || !std::ranges::all_of(corners, testable)) return {};
  }
  return found;
}

// Something that is at most `p` here, where guards such as `k + 1 < n` take the place of the counters that they bound.
Polynomial Speculator::within_guards(Polynomial p) {
  for (auto loop = loops_.rbegin(); loop != loops_.rend(); ++loop) {
    const Polynomial slope = p.coefficient_of(loop->variable);
    const Range sign = at_test_.range(slope);
    if (!slope.valid() || (sign.low < 0) == (sign.high > 0)) continue;
    const int direction = sign.low < 0 ? -1 : 1;
    const Polynomial own = Polynomial::of_atom(loop->variable) - (direction < 0 ? loop->last : loop->first);
    const auto is_guard = [&](const Polynomial& relation) {
      return relation.coefficient_of(loop->variable).as_constant() == direction && relation != own * direction &&
             std::ranges::count(required_, relation) == 0;
    };
    const auto guard = std::ranges::find_if(here_.relations().rbegin(), here_.relations().rend(), is_guard);
    if (guard != here_.relations().rend()) p = p - slope * direction * *guard;
  }
  return p;
}

bool Speculator::collect_bound(Polynomial p, std::vector<Bound>& bounds) {
  const auto is_data = [this](Expr atom) { return data_(atom); };
  // An index that is masked, as in `table[code & 255]`, is meant to reach as far as the mask does, unless a test of the
  // data comes first.
  const Polynomial data = p.filter([&](const auto& term) {
    const Expr atom = term.atoms[0];
    return term.degree() == 1 && is_data(atom) && (extreme_data_ || (data_branches_ == 0 && is_masked(atom)));
  });
  if (!data.terms().empty()) {
    const Range range = here_.range(data);
    if (range.magnitude() <= kByte * kByte) p = p - data + static_cast<int64_t>(range.low);
  }
  std::vector<Polynomial> found = testable_over_loops(p);
  // A guard may be looser than the loop's own limits or tighter, so either will do.
  const Polynomial guarded = within_guards(p);
  const std::vector<Polynomial> by_guards = guarded != p ? testable_over_loops(guarded) : std::vector<Polynomial>();
  const auto moves = [this](const Polynomial& bound) {
    return bound.find_atom([this](Expr atom) { return is_swept(atom); }) != nullptr;
  };
  Expr unless = pool_.boolean(false);
  if (found.empty()) {
    found = by_guards;
  } else if (!by_guards.empty() && std::ranges::none_of(by_guards, moves)) {
    Requirements instead;
    for (const Polynomial& bound : by_guards) instead.add(pool_.boolean(true), bound);
    unless = instead.test(pool_, at_test_);
  }
  for (const Polynomial& bound : found) bounds.push_back({bound, unless});
  return !found.empty();
}

bool Speculator::collect(Expr condition, bool truth, std::vector<Bound>& bounds, std::vector<Expr>& conditions) {
  if (condition->depth > kDeepestCondition || bounds.size() > kMostRequirements) return false;
  if (!varies_(condition)) {
    conditions.push_back(truth ? condition : pool_.logical_not(condition));
    return true;
  }
  if (condition->op == Op::Not) return collect((*condition)[0], !truth, bounds, conditions);
  if (truth && condition->op == Op::Or && tests_fit((*condition)[0]->op))
    return collect((*condition)[0], truth, bounds, conditions);
  if (condition->op == (truth ? Op::And : Op::Or)) {
    return collect((*condition)[0], truth, bounds, conditions) && collect((*condition)[1], truth, bounds, conditions);
  }
  if (condition->operands.size() != 2 || (*condition)[0]->type != kInt64) return false;
  if (tests_fit(condition->op)) {
    // It is enough that the operands are modest.
    const auto is_modest = [&](Expr operand, Expr other) {
      const Wide size = here_.range(other).magnitude();
      const Wide most =
          condition->op != Op::MulFits ? kModest : std::clamp<Wide>(INT64_MAX / (size + 1), INT32_MAX, kModest);
      const Polynomial value = here_.exact(operand);
      return here_.range(operand).magnitude() <= most || (collect_bound(static_cast<int64_t>(most) - value, bounds) &&
                                                          collect_bound(value + static_cast<int64_t>(most), bounds));
    };
    return truth && is_modest((*condition)[0], (*condition)[1]) && is_modest((*condition)[1], (*condition)[0]);
  }
  const Polynomial a = here_.exact((*condition)[0]);
  const Polynomial b = here_.exact((*condition)[1]);
  switch (condition->op) {
    case Op::Less: return collect_bound(truth ? b - a - 1 : a - b, bounds);
    case Op::LessEqual: return collect_bound(truth ? b - a : a - b - 1, bounds);
    case Op::InBounds:
      return truth && (here_.is_nonnegative(a) || collect_bound(a, bounds)) && collect_bound(b - a - 1, bounds);
    default: return false;
  }
}

bool Speculator::require(Expr condition, bool truth) {
  std::vector<Bound> bounds;
  std::vector<Expr> conditions;
  if (splits_ > 0 || requirements_.size() >= kMostRequirements || !collect(condition, truth, bounds, conditions))
    return false;
  for (const Bound& bound : bounds)
    requirements_.add(pool_.both(guards_.back(), pool_.logical_not(bound.unless)), bound.nonnegative);
  for (const Expr invariant : conditions) requirements_.add(pool_, guards_.back(), invariant);
  return true;
}

Expr Speculator::refined(Expr e) {
  if (e->op != Op::WrapIndex || !varies_((*e)[0])) return e;
  // An index that can never be positive is meant to count from the end.
  const bool from_end = here_.range((*e)[0]).high <= 0;
  return !from_end && require(pool_.less((*e)[0], pool_.zero(e->type)), false) ? (*e)[0] : e;
}

void Speculator::enter_arm(const Stmt& branch, int arm) {
  const Expr condition = Branch(branch).condition();
  if (varies_(condition) || condition->depth > kDeepestCondition || guards_.size() > kMostCorners) return;
  guards_.back() = pool_.both(guards_[guards_.size() - 2], arm == 0 ? condition : pool_.logical_not(condition));
}

// One iteration that is set apart, as by `j != idx`, leaves the others the whole sweep.
bool Speculator::splits(Expr condition) {
  if (condition->op == Op::Not) return splits((*condition)[0]);
  const bool is_one_iteration = (condition->op == Op::Equal || condition->op == Op::NotEqual) && counts(condition);
  return !data_(condition) && is_swept(condition) && !is_one_iteration;
}

void Speculator::visit_branch(Stmt stmt, Block& out) {
  Branch(stmt).condition() = predicted(stmt);
  const Expr condition = Branch(stmt).condition();
  const int splits_sweep = splits(condition) ? 1 : 0;
  guards_.push_back(guards_.back());
  const int tests_data = data_(condition) ? 1 : 0;
  splits_ += splits_sweep;
  data_branches_ += tests_data;
  place(std::move(stmt), out);
  data_branches_ -= tests_data;
  splits_ -= splits_sweep;
  guards_.pop_back();
}

void Speculator::visit_loop(Stmt stmt, Block& out) {
  const ForLoop loop(stmt);
  const int direction = direction_of(stmt);
  const auto step = as_integer(loop.step());
  const Polynomial start = here_.exact(loop.start());
  Polynomial end = here_.exact(loop.stop()) - direction;
  // With a longer step, the last iteration may be well short of the stop.
  if (step && *step > 1 && !varies_(loop.start()) && !varies_(loop.stop()) &&
      at_test_.range(end - start).fits(kInt64)) {
    end = end - state_.polynomials(pool_.make(Op::FloorMod, {(end - start).to_expr(pool_), loop.step()}));
  }
  const bool sweeps = direction != 0 && !data_(loop.start()) && !data_(loop.stop()) && loop.counter()->type == kInt64;
  if (sweeps) {
    loops_.push_back({loop.counter(), direction > 0 ? start : end, direction > 0 ? end : start});
  } else {
    data_.add(loop.counter());
  }
  place(std::move(stmt), out);
  if (sweeps) loops_.pop_back();
}

// Whether `condition` coming out as `truth` says something that is not about data, as `k < n and a[k] > 0` does.
bool Speculator::has_predictable_part(Expr condition, bool truth) {
  if (is_predictable(condition) || condition->depth > kDeepestCondition) return true;
  if (condition->op == Op::Not) return has_predictable_part((*condition)[0], !truth);
  return condition->op == (truth ? Op::And : Op::Or) &&
         std::ranges::any_of(condition->operands, [&](Expr part) { return has_predictable_part(part, truth); });
}

// A check on data can stand for a later one on the same array, as that of `a[i + offset]` does for `a[i]`. So can one
// that bounds the index by data, as `k < length` does if a byte holds that and the array is longer.
bool Speculator::may_rest_on_kept_check(const Stmt& load) {
  if (kept_predictable_check_ || data_.any(load.operands)) return true;
  bool is_bounded_by_data = false;
  ExprSet seen;
  for (const Expr operand : load.operands) {
    visit_once(operand, seen, [&](Expr node) {
      const bool is_index = node->op == Op::Special || (node->op == Op::Value && varies_(node));
      is_bounded_by_data |= is_index && in_kept_checks_.contains(node);
    });
  }
  if (is_bounded_by_data) return true;
  const Facts::Array* array = context_.facts.array_at(Access(load).root());
  for (int axis = 0; array != nullptr && axis < array->input->type.rank; ++axis) {
    if (in_kept_checks_.contains(pool_.slot(array->input->extent_slot(axis), kInt64))) return true;
  }
  return false;
}

void Speculator::visit(Stmt stmt, Block& out) {
  simplify_operands(stmt);
  if (stmt.kind == Kind::If) return visit_branch(std::move(stmt), out);
  if (stmt.kind == Kind::For) return visit_loop(std::move(stmt), out);
  if (stmt.kind == Kind::Check && Check(stmt).condition()->op != Op::Constant) {
    if (require(Check(stmt).condition(), true)) {
      const auto known = std::ssize(here_.relations());
      here_.assume(Check(stmt).condition(), true);
      required_.insert(required_.end(), here_.relations().begin() + known, here_.relations().end());
      return;
    }
    kept_predictable_check_ |= has_predictable_part(Check(stmt).condition(), true);
    visit_once(Check(stmt).condition(), in_kept_checks_, [](Expr) {});
  }
  if (stmt.kind == Kind::Load) stmt.in_range = !may_rest_on_kept_check(stmt);
  place(std::move(stmt), out);
}

}  // namespace cudapy::opt
