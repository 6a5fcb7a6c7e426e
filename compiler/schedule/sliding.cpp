#include "compiler/schedule/sliding.h"

#include <algorithm>

namespace cudapy::opt {
namespace {

using namespace ir;

// Above any place or counter, at which a term may be staged.
constexpr Wide kFarthestPlace = Wide{1} << 32;

/// How an expression changes with the place along one axis and with the innermost counter.
enum class Motion : uint8_t { Still, WithPlace, WithCounter, Slides, Other };

class Motions {
 public:
  Motions(const MainPath& path, const Givens& givens, int axis, int direction)
      : path_(path), phase_(path.phases[0]), axis_(axis), direction_(direction), ranges_(givens, polynomials_) {}

  Motion operator()(Expr e) {
    if (const auto* found = known_.find(e)) return found->second;
    const Motion motion = find(e);
    return known_[e] = motion;
  }

 private:
  bool counts(Expr e) {
    if (e == phase_.inner || (path_.sources_of(e) & kCounter) == 0) return e == phase_.inner;
    const auto has_counter = [this](Expr part) { return (*this)(part) >= Motion::WithCounter; };
    if (const auto* cell = path_.reads.find(e)) return has_counter(cell->second.offset);
    return std::ranges::any_of(e->operands, has_counter);
  }

  Motion find(Expr e) {
    const bool has_place = (path_.sources_of(e) >> axis_ & 1) != 0;
    if (!counts(e)) return has_place ? Motion::WithPlace : Motion::Still;
    if (!has_place) return Motion::WithCounter;
    if (const auto* cell = path_.reads.find(e)) return (*this)(cell->second.offset);
    const bool compares = e->op >= Op::Equal && e->op <= Op::LessEqual && (*e)[0]->type == kInt64;
    const bool tests_equality = e->op == Op::Equal || e->op == Op::NotEqual;
    if (compares && (tests_equality || (cannot_wrap((*e)[0]) && cannot_wrap((*e)[1]))))
      return of_sum(polynomials_((*e)[1]) - Polynomial(polynomials_((*e)[0])));
    const Polynomial sum = e->type == kInt64 ? polynomials_(e) : Polynomial::of_atom(e);
    if (sum != Polynomial::of_atom(e)) return of_sum(sum);
    return std::ranges::all_of(e->operands, [this](Expr part) { return goes_along(part); }) ? Motion::Slides
                                                                                            : Motion::Other;
  }

  bool goes_along(Expr e) { return (*this)(e) == Motion::Still || (*this)(e) == Motion::Slides; }

  // An order depends on the difference of its sides only if neither wraps.
  bool cannot_wrap(Expr side) {
    const Polynomial sum = polynomials_(side);
    Range total{sum.constant(), sum.constant()};
    for (const Polynomial::Term& term : sum.terms()) {
      Range product{term.coefficient, term.coefficient};
      for (const Expr atom : term.factors()) {
        const bool moves = atom == phase_.inner || std::ranges::count(path_.axes[axis_].spellings, atom) > 0;
        product = product * (moves ? Range{-kFarthestPlace, kFarthestPlace} : ranges_.range(atom));
      }
      total = total + product;
    }
    return sum.valid() && total.fits(kInt64);
  }

  Motion of_sum(Polynomial sum) {
    const Polynomial slope = sum.coefficient_of(phase_.inner);
    Polynomial difference = slope * direction_;
    sum = sum.replace(phase_.inner, 0);
    for (const Expr spelling : path_.axes[axis_].spellings) {
      difference = difference - sum.coefficient_of(spelling);
      sum = sum.replace(spelling, 0);
    }
    const auto hinders = [this](Expr atom) { return !goes_along(atom); };
    // `(idx + k) * c` is the same for two pairs with one sum only if `c` is.
    const bool goes_by_sum = difference.as_constant() == 0 && slope.find_atom(hinders) == nullptr;
    return goes_by_sum && sum.valid() && sum.find_atom(hinders) == nullptr ? Motion::Slides : Motion::Other;
  }

  const MainPath& path_;
  const Phase& phase_;
  int axis_;
  int direction_;
  Polynomials polynomials_;
  Knowledge ranges_;
  NodeMap<Motion> known_;
};

std::optional<Sliding> sliding_along(Pool& pool, const MainPath& path, const Givens& givens, int axis, int direction) {
  const Phase& phase = path.phases[0];
  Motions motions(path, givens, axis, direction);
  Sliding sliding{.axis = axis, .direction = direction, .next = phase.next};
  bool slides = false;
  for (const Cell& cell : path.cells_in(phase.next)) {
    const Motion motion = motions(cell.offset);
    if (motion == Motion::Other) return std::nullopt;
    slides |= motion == Motion::Slides;
  }
  if (!slides || (path.sources_of(phase.iterations) >> axis & 1) != 0) return std::nullopt;
  sliding.others = path.axes_in(kAnyAxis & ~(uint32_t{1} << axis));
  // The stores tell, since a clamped index hides the stride of a load.
  sliding.is_dense = stored_axis(pool, path, path.axes_in(kAnyAxis)) == axis;
  const auto group_of = [&](Expr e) {
    const bool is_guard = e->type.is_bool() && (path.sources_of(e) & kCarried) == 0;
    if (motions(e) == Motion::Slides && (is_guard || is_worth_sharing(path, e))) return 0;
    return motions(e) == Motion::WithCounter && is_worth_sharing(path, e) ? 1 : -1;
  };
  for (const Term& term : cut_terms(pool, sliding.next, group_of))
    (term.group == 0 ? sliding.terms : sliding.weights).push_back(term);
  return sliding;
}

}  // namespace

std::optional<Sliding> find_sliding(Pool& pool, const MainPath& path, const Givens& givens) {
  if (!has_one_reading_loop(path) || path.phases[0].inner->op == Op::Constant) return std::nullopt;
  for (const int axis : path.axes_in(kAnyAxis)) {
    for (const int direction : {1, -1}) {
      if (std::optional<Sliding> sliding = sliding_along(pool, path, givens, axis, direction)) return sliding;
    }
  }
  return std::nullopt;
}

}  // namespace cudapy::opt
