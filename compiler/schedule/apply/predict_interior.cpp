#include "compiler/schedule/apply/predict_interior.h"

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/analysis/variation.h"
#include "compiler/analysis/weight.h"
#include "compiler/ir/operands.h"
#include "compiler/passes/simplify.h"
#include "compiler/passes/speculate.h"

namespace cudapy::opt {
namespace {

using namespace ir;
using Guess = std::optional<bool>;

Guess opposite(Guess guess) { return guess ? Guess(!*guess) : guess; }

// Most threads take the arm that does clearly more.
Guess busier_arm(const Stmt& branch) {
  std::array<int, 2> work{};
  for (const int arm : {0, 1}) {
    work[arm] = weight_of(branch.blocks[arm]);
    walk(branch.blocks[arm], [&](const Stmt& stmt) { work[arm] += stmt.kind == Kind::Load ? 8 : 0; });
    if (!completes(branch.blocks[arm]) && branch.blocks[arm].statements.size() == 1) return arm != 0;
  }
  if (work[0] > 2 * work[1]) return true;
  return work[1] > 2 * work[0] ? Guess(false) : Guess();
}

class Predictor : public Speculator {
 public:
  Predictor(FlowState& state, Context& context, const Block& region, const std::vector<Sweep>& launch)
      : Speculator(state, context, region, launch) {
    Dependence varies = variation_with(thread_indices(pool_), region);
    for (int axis = 0; axis < 3; ++axis) long_extents_.insert(pool_.special(Special::GridSize, axis));
    walk(region, [&](const Stmt& stmt) {
      const Facts::Array* array = is_access(stmt) ? context.facts.array_at(Access(stmt).root()) : nullptr;
      if (array == nullptr || !(varies(Access(stmt).pointer()) || varies(Access(stmt).index()))) return;
      for (int axis = 0; axis < array->input->type.rank; ++axis)
        long_extents_.insert(pool_.slot(array->input->extent_slot(axis), kInt64));
    });
  }

 protected:
  Expr predicted(const Stmt& branch) override {
    const Expr condition = Branch(branch).condition();
    if (branch.likely) return require(condition, true) ? pool_.boolean(true) : condition;
    return predict(condition, is_swept(condition) ? busier_arm(branch) : Guess());
  }

  Expr refined(Expr e) override {
    if (e->operands.empty() || !is_swept(e)) return e;
    const Expr a = (*e)[0];
    const Expr b = e->operands.back();
    if (e->op == Op::Select) {
      const Guess moving_arm = is_swept((*e)[1]) != is_swept(b) ? Guess(is_swept((*e)[1])) : Guess();
      return pool_.select(predict(a, moving_arm), (*e)[1], b);
    }
    if (e->type != kInt64 || !is_predictable(e)) return e;
    if ((e->op == Op::Min || e->op == Op::Max) && is_swept(a) != is_swept(b)) {
      const Expr first_wins = e->op == Op::Min ? pool_.less_equal(a, b) : pool_.less_equal(b, a);
      const auto truth = as_integer(predict(first_wins, is_swept(a)));
      return truth ? (*truth != 0 ? a : b) : e;
    }
    if (e->op == Op::FloorMod && !is_swept(b)) return unwrapped(e);
    if (e->op == Op::WrapIndex && usually_nonnegative(here_.exact(a)) == false) {
      return require(pool_.less(a, pool_.integer(0)), true) ? pool_.add(a, b) : e;
    }
    return Speculator::refined(e);
  }

 private:
  // For a thread index that is far above any constant, and far below the extent of any array that threads walk along.
  Guess usually_nonnegative(const Polynomial& p) {
    std::set<bool> index_signs;
    std::set<bool> extent_signs;
    bool unknown = false;
    for (const auto& term : p.terms()) {
      if (std::ranges::any_of(term.factors(), [this](Expr atom) { return is_swept(atom); })) {
        index_signs.insert(term.coefficient > 0);
      } else if (std::ranges::all_of(term.factors(), [this](Expr atom) { return long_extents_.contains(atom); })) {
        extent_signs.insert(term.coefficient > 0);
      } else {
        unknown |= here_.range(Polynomial::of_term(term)).magnitude() > kBorder;
      }
    }
    if (!extent_signs.empty()) return extent_signs.size() == 1 ? Guess(*extent_signs.begin()) : Guess();
    const bool clear = index_signs.size() == 1 && !unknown &&
                       (std::abs(p.constant()) <= kBorder || (p.constant() > 0) == *index_signs.begin());
    return clear ? Guess(*index_signs.begin()) : Guess();
  }

  // A neighbour across a periodic border, `(idx + 1) % n` or `(idx - 1 + n) % n`, seldom wraps.
  Expr unwrapped(Expr e) {
    const Expr period = (*e)[1];
    Polynomial place = here_.exact((*e)[0]);
    const Polynomial shorter = place - here_.exact(period);
    if (shorter.valid() && shorter.terms().size() < place.terms().size()) place = shorter;
    const auto moving = place.filter([this](const auto& term) { return is_swept(term.atoms[0]) || term.degree() > 1; });
    const bool is_neighbour = moving.terms().size() == 1 && moving.terms()[0].coefficient == 1 &&
                              moving.terms()[0].degree() == 1 && (place != moving || context_.facts.launch.rank > 1);
    if (!is_neighbour || as_integer(period).value_or(INT64_MAX) <= kBorder || !here_.range(place).fits(kInt64))
      return e;
    const Expr inside = place.to_expr(pool_);
    return require(pool_.both(pool_.less_equal(pool_.integer(0), inside), pool_.less(inside, period)), true) ? inside
                                                                                                             : e;
  }

  Expr predict_comparison(Expr condition, Guess hint) {
    const Expr a = (*condition)[0];
    const Expr b = (*condition)[1];
    const Polynomial gap = here_.exact(b) - here_.exact(a);
    if (condition->op == Op::Less || condition->op == Op::LessEqual) {
      Guess truth = usually_nonnegative(gap);
      if (!truth) truth = hint;
      return truth && require(condition, *truth) ? pool_.boolean(*truth) : condition;
    }
    // In `j != idx`, the counter passes the index on its way.
    if (counts(condition)) return condition;
    // An index that is compared for equality with something unknown is most likely compared with its last value.
    const Guess ordered = is_swept(a) != is_swept(b) ? Guess(usually_nonnegative(gap).value_or(is_swept(a))) : Guess();
    return ordered && require(*ordered ? pool_.less(a, b) : pool_.less(b, a), true)
               ? pool_.boolean(condition->op == Op::NotEqual)
               : condition;
  }

  Expr predict(Expr condition, Guess hint) {
    constexpr uint32_t kDeepest = 16;
    if (!is_swept(condition) || condition->depth > kDeepest) return condition;
    switch (condition->op) {
      case Op::Not: return pool_.logical_not(predict((*condition)[0], opposite(hint)));
      case Op::And:
      case Op::Or: {
        const Expr first = predict((*condition)[0], hint);
        if (as_integer(first) == (condition->op == Op::Or ? 1 : 0)) return first;
        return pool_.make(condition->op, {first, predict((*condition)[1], hint)});
      }
      case Op::Less:
      case Op::LessEqual:
      case Op::Equal:
      case Op::NotEqual:
        return (*condition)[0]->type == kInt64 && is_predictable(condition) ? predict_comparison(condition, hint)
                                                                            : condition;
      default: return condition;
    }
  }

  static constexpr int64_t kBorder = 64;

  ExprSet long_extents_;
};

}  // namespace

void predict_interior(Context& context, Interior& interior) {
  std::vector<Sweep> launch;
  for (int axis = 0; axis < context.facts.launch.rank; ++axis) {
    launch.push_back({context.pool.special(Special::GlobalIndex, axis), 0,
                      Polynomial::of_atom(context.pool.slot(kExtentSlot + axis, kInt64)) - 1});
  }

  FlowState state(context.pool, context.givens);
  Predictor predictor(state, context, interior.body, launch);
  interior.body = predictor.run(std::move(interior.body));
  remove_dead_code(interior.body);
  interior.requirements.add(predictor.requirements());
}

}  // namespace cudapy::opt
