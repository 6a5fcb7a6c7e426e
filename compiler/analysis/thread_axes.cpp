#include "compiler/analysis/thread_axes.h"

#include <algorithm>
#include <optional>

#include "compiler/analysis/division.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr size_t kMostAxes = 10;
constexpr int64_t kLargestPlace = int64_t{1} << 30;

/// The value of a digit's place, as a product.
struct Place {
  int64_t constant = 1;
  std::vector<Expr> factors;

  bool multiply(Expr e) {
    if (e->op == Op::Mul) return multiply((*e)[0]) && multiply((*e)[1]);
    const int64_t number = as_integer(e).value_or(1);
    if (e->op != Op::Constant) factors.insert(std::ranges::upper_bound(factors, e->id, {}, &Node::id), e);
    if (factors.size() > kMostAxes || number < 1 || number > kLargestPlace / constant) return false;
    constant *= number;
    return is_evaluable(e);
  }

  bool divides(const Place& other) const {
    return other.constant % constant == 0 && std::ranges::includes(other.factors, factors, {}, &Node::id, &Node::id);
  }

  Expr over(Pool& pool, const Place& lower) const {
    std::vector<Expr> rest;
    std::ranges::set_difference(factors, lower.factors, std::back_inserter(rest), {}, &Node::id, &Node::id);
    Expr quotient = pool.integer(constant / lower.constant);
    for (const Expr factor : rest) quotient = pool.mul(factor, quotient);
    return quotient;
  }

  bool operator==(const Place&) const = default;
};

/// Of one thread index.
class DigitChain {
 public:
  DigitChain(Pool& pool, Expr index) : pool_(pool), index_(index) { digits_[index] = {}; }

  void run(Block& body, std::vector<Expr>& conditions) {
    visit_nodes(body, [this](Expr e) { note(e); });
    std::ranges::sort(places_, {}, [](const Place& place) { return std::pair(place.factors.size(), place.constant); });
    places_.erase(std::unique(places_.begin(), places_.end()), places_.end());
    const auto breaks_chain = [](const Place& lower, const Place& higher) { return !lower.divides(higher); };
    if (std::ranges::adjacent_find(places_, breaks_chain) != places_.end()) return;
    Substitution chained(pool_);
    bool changes = false;
    for (const Expr e : found_) {
      const Expr spelling = spelled(digits_[e]);
      changes |= spelling != e;
      chained.bind(e, spelling);
    }
    if (!changes) return;
    chained.apply(body);
    Expr product = pool_.integer(places_.back().constant);
    for (const Expr factor : places_.back().factors) {
      product = pool_.mul(factor, product);
      conditions.insert(conditions.end(), {pool_.less_equal(pool_.integer(1), factor),
                                           pool_.less_equal(factor, pool_.integer(kLargestPlace)),
                                           pool_.less_equal(product, pool_.integer(kLargestPlace))});
    }
  }

 private:
  /// `index % high // low`. There may be no `high`.
  struct Digits {
    Place low;
    std::optional<Place> high;
  };

  // `a - a // d * d`, where `a` may be such a difference too.
  std::optional<Division> as_remainder(Expr e) {
    if ((e->op != Op::Sub && e->op != Op::Add) || e->type != kInt64) return std::nullopt;
    const Polynomial sum = polynomials_(e);
    std::optional<Division> found;
    sum.find_atom([&](Expr atom) {
      found = as_division(pool_, atom, Op::FloorDiv);
      if (found &&
          sum + Polynomial::of_atom(atom) * Polynomial(polynomials_(found->divisor)) != polynomials_(found->dividend))
        found.reset();
      return found.has_value();
    });
    return found;
  }

  void note(Expr e) {
    std::optional<Division> division = as_division(pool_, e, Op::FloorDiv);
    const bool is_quotient = division.has_value();
    if (!division) division = as_division(pool_, e, Op::FloorMod);
    if (!division) division = as_remainder(e);
    if (!division || !digits_.contains(division->dividend)) return;
    Digits digits = digits_[division->dividend];
    Place cut = digits.low;
    if (!cut.multiply(division->divisor) || (digits.high && !cut.divides(*digits.high))) return;
    if (is_quotient) {
      digits.low = cut;
    } else {
      digits.high = cut;
    }
    digits_[e] = digits;
    places_.push_back(cut);
    found_.push_back(e);
  }

  Expr spelled(const Digits& digits) {
    Expr rest = index_;
    Expr sum = pool_.integer(0);
    for (size_t i = 0; places_[i] != digits.high; ++i) {
      if (!digits.high && places_[i] == digits.low) return rest;
      const Expr base = places_[i + 1].over(pool_, places_[i]);
      if (digits.low.divides(places_[i]))
        sum = pool_.add(sum, pool_.mul(pool_.make(Op::FloorMod, {rest, base}), places_[i].over(pool_, digits.low)));
      rest = pool_.make(Op::FloorDiv, {rest, base});
    }
    return sum;
  }

  Pool& pool_;
  Expr index_;
  Polynomials polynomials_;
  NodeMap<Digits> digits_;
  std::vector<Expr> found_;
  std::vector<Place> places_{1};
};

void split_axis(Pool& pool, const Facts& facts, MainPath& path, size_t axis, const std::vector<Expr>& nodes) {
  const ThreadAxis whole = path.axes[axis];
  Expr divisor = nullptr;
  ThreadAxis high;
  ThreadAxis low;
  for (const Expr node : nodes) {
    for (const Op op : {Op::FloorDiv, Op::FloorMod}) {
      const std::optional<Division> division = as_division(pool, node, op);
      if (!division || !is_evaluable(division->divisor) || std::ranges::count(whole.spellings, division->dividend) == 0)
        continue;
      if (divisor == nullptr) divisor = division->divisor;
      if (divisor == division->divisor) (op == Op::FloorDiv ? high : low).spellings.push_back(node);
    }
  }
  if (divisor == nullptr || as_integer(divisor) == 1) return;
  const Expr one = pool.integer(1);
  path.conditions.push_back(pool.less_equal(one, divisor));
  high.spellings.push_back(pool.make(Op::FloorDiv, {whole.spellings[0], divisor}));
  low.spellings.push_back(pool.make(Op::FloorMod, {whole.spellings[0], divisor}));
  low.count = pool.make(Op::Min, {pool.make(Op::Max, {divisor, one}), whole.count});
  high.count = pool.add(pool.make(Op::FloorDiv, {pool.sub(whole.count, one), low.count}), one);
  high.most = whole.most;
  low.most = as_integer(divisor).value_or(0);
  for (const Facts::Integer& integer : facts.integers) {
    if (integer.slot == divisor) low.most = integer.most;
  }
  path.axes[axis].low = static_cast<int>(path.axes.size());
  path.axes[axis].high = path.axes[axis].low + 1;
  path.axes.insert(path.axes.end(), {low, high});
}

}  // namespace

std::vector<Expr> chain_divisions(Pool& pool, Block& body) {
  std::vector<Expr> conditions;
  for (int axis = 0; axis < 3; ++axis) DigitChain(pool, pool.special(Special::GlobalIndex, axis)).run(body, conditions);
  return conditions;
}

void split_axes(Pool& pool, const Facts& facts, MainPath& path) {
  std::vector<Expr> nodes;
  ExprSet seen;
  for (const Phase& phase : path.phases) {
    for (const Cell& cell : path.cells_in(phase.next))
      visit_once(cell.offset, seen, [&](Expr e) { nodes.push_back(e); });
  }
  for (size_t axis = 0; axis < path.axes.size() && path.axes.size() + 2 <= kMostAxes; ++axis) {
    if (static_cast<int>(axis) != path.swept_axis) split_axis(pool, facts, path, axis, nodes);
  }
}

}  // namespace cudapy::opt
