#include "compiler/analysis/flow_walker.h"

#include <algorithm>
#include <utility>

#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// Counters mostly stay between their start and 0, or between their start and some 32-bit limit.
std::vector<Range> guesses_from(const Range& start) {
  constexpr Wide kLimit = (Wide{1} << 31) - 2;
  return {start,
          hull(start, {0, 0}),
          hull(start, {start.low, kLimit}),
          hull(start, {-1, start.high}),
          hull(start, {0, kLimit}),
          hull(start, {-kLimit, kLimit}),
          hull(start, {0, Range::of(kInt64).high - 1})};
}

}  // namespace

void FlowWalker::find_carried_ranges(FlowState& state, const Block& block) {
  const auto carries_integer = [](const Stmt& stmt) {
    return is_loop(stmt) &&
           std::ranges::any_of(AnyLoop(stmt).carried(), [](Expr value) { return value->type.is_integer(); });
  };
  if (!contains(block, carries_integer)) return;
  FlowWalker(state).run(block);
  if (contains(block, Kind::Check)) bound_counters(block, state.givens);
}

void FlowWalker::simplify_operands(Stmt& stmt) {
  for (Expr& operand : stmt.operands) operand = simplified(operand);
}

void FlowWalker::visit(Stmt stmt, Block& out) {
  simplify_operands(stmt);
  keep(std::move(stmt), out);
}

std::optional<std::vector<Expr>> FlowWalker::walk_into(Block block, Block& out) {
  for (Stmt& stmt : block.statements) {
    const size_t before = out.statements.size();
    visit(std::move(stmt), out);
    if (out.statements.size() > before && !completes(out)) return std::nullopt;
  }
  for (Expr& yielded : block.yields) yielded = simplified(yielded);
  return std::move(block.yields);
}

Block FlowWalker::walk_arm(Block block, Arrivals* arrivals) {
  const size_t mark = here_.mark();
  Block out;
  out.statements.reserve(block.statements.size());
  if (const auto yields = walk_into(std::move(block), out)) {
    if (arrivals != nullptr) arrive(*arrivals, *yields);
    out.yields = lowered(*yields);
  }
  here_.rewind(mark);
  return out;
}

Range FlowWalker::change_of(Expr next, Expr carried, int depth) {
  if (next->op == Op::Select && depth > 0) {
    return hull(change_of((*next)[1], carried, depth - 1), change_of((*next)[2], carried, depth - 1));
  }
  return here_.range(state_.polynomials(next) - Polynomial::of_atom(carried));
}

void FlowWalker::arrive(Arrivals& arrivals, const std::vector<Expr>& values) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i]->type.is_bool()) arrivals[i].conditions.push_back(values[i]);
    if (!values[i]->type.is_integer()) continue;
    Arrival& arrival = arrivals[i];
    const Range range = here_.range(values[i]);
    arrival.range = hull(arrival.range.value_or(range), range);
    if (arrival.carried == nullptr) continue;
    arrival.change = hull(arrival.change, change_of(values[i], arrival.carried, 4));
    std::erase_if(arrival.guesses, [&](const Range& guess) {
      const size_t mark = here_.mark();
      here_.assume_within(arrival.carried, guess);
      const bool kept = here_.range(values[i]).within(guess);
      here_.rewind(mark);
      return !kept;
    });
  }
}

void FlowWalker::define(Expr value, const Range& range) {
  if (!value->type.is_integer()) return;
  Range& known = state_.givens.ranges.try_emplace(value, Range::of(value->type)).first->second;
  known = intersect(known, range);
}

void FlowWalker::walk_branch(Stmt& stmt) {
  Arrivals arrivals(stmt.results.size());
  const Expr condition = Branch(stmt).condition();
  for (const int arm : {0, 1}) {
    const size_t mark = here_.mark();
    here_.assume(condition, arm == 0);
    enter_arm(stmt, arm);
    stmt.blocks[arm] = walk_arm(std::move(stmt.blocks[arm]), &arrivals);
    here_.rewind(mark);
  }
  for (size_t i = 0; i < arrivals.size(); ++i) {
    if (const auto& range = arrivals[i].range) define(stmt.results[i], *range);
    if (const auto& arms = arrivals[i].conditions; arms.size() == 2)
      state_.givens.meanings[stmt.results[i]] = pool_.select(condition, arms[0], arms[1]);
  }
  for (const int arm : {0, 1}) {
    if (!completes(stmt.blocks[arm])) here_.assume(condition, arm != 0);
  }
}

void FlowWalker::walk_scope(Stmt& stmt) {
  Arrivals& arrivals = targets_[stmt.label] = Arrivals(stmt.results.size());
  stmt.blocks[0] = walk_arm(std::move(stmt.blocks[0]), &arrivals);
  for (size_t i = 0; i < arrivals.size(); ++i) {
    if (const auto& range = arrivals[i].range) define(stmt.results[i], *range);
  }
}

int FlowWalker::direction_of(const Stmt& loop) {
  const Range step = here_.range(ForLoop(loop).step());
  return step.low >= 0 ? 1 : step.high <= 0 ? -1 : 0;
}

// Gives the most iterations that the loop can make.
Wide FlowWalker::enter_counted_loop(const Stmt& loop) {
  const Expr counter = ForLoop(loop).counter();
  const Expr start = ForLoop(loop).start();
  const Expr stop = ForLoop(loop).stop();
  const Range from = here_.range(start);
  const Range to = here_.range(stop);
  const int direction = direction_of(loop);
  Range passed = hull(from, to);
  if (direction != 0) passed = direction > 0 ? Range{from.low, to.high - 1} : Range{to.low + 1, from.high};
  if (passed.low > passed.high) passed = from;
  define(counter, passed);
  state_.givens.multiples[counter] =
      std::min(state_.givens.multiple_of(start), state_.givens.multiple_of(ForLoop(loop).step()));
  if (direction > 0) {
    here_.assume_at_most(start, counter, 0);
    here_.assume_at_most(counter, stop, 1);
  } else if (direction < 0) {
    here_.assume_at_most(counter, start, 0);
    here_.assume_at_most(stop, counter, 1);
  }
  return passed.high - passed.low + 1;
}

void FlowWalker::walk_loop(Stmt& stmt) {
  const bool counted = stmt.kind == Kind::For;
  const AnyLoop loop(stmt);
  const size_t count = loop.carried().size();
  Arrivals& arrivals = targets_[stmt.label] = Arrivals(count);
  std::vector<Range> starts;
  for (size_t i = 0; i < count; ++i) {
    starts.push_back(here_.range(loop.initial()[i]));
    arrivals[i] = {.carried = loop.carried()[i], .guesses = guesses_from(starts[i])};
  }
  const size_t mark = here_.mark();
  const Wide iterations = counted ? enter_counted_loop(stmt) : 0;
  stmt.blocks[0] = walk_arm(std::move(stmt.blocks[0]), &arrivals);
  here_.rewind(mark);
  for (size_t i = 0; i < count; ++i) {
    const Arrival& arrival = arrivals[i];
    Range range = hull(starts[i], arrival.range.value_or(starts[i]));
    for (const Range& guess : arrival.guesses) range = intersect(range, guess);
    const Range summed = starts[i] + Range{0, iterations} * arrival.change;
    if (counted && summed.fits(arrival.carried->type)) range = intersect(range, summed);
    define(arrival.carried, range);
    if (counted) define(stmt.results[i], range);
  }
}

void FlowWalker::keep(Stmt stmt, Block& out) {
  std::vector<Expr> operands = lowered(stmt.operands);
  switch (stmt.kind) {
    case Kind::Let: define(Let(stmt).name(), here_.range(Let(stmt).value())); break;
    case Kind::Check: here_.assume(Check(stmt).condition(), true); break;
    case Kind::If: walk_branch(stmt); break;
    case Kind::Scope: walk_scope(stmt); break;
    case Kind::For:
    case Kind::Loop: walk_loop(stmt); break;
    case Kind::Exit:
    case Kind::Continue:
      if (const auto target = targets_.find(stmt.label); target != targets_.end())
        arrive(target->second, stmt.operands);
      break;
    default: break;
  }
  stmt.operands = std::move(operands);
  out.statements.push_back(std::move(stmt));
}

}  // namespace cudapy::opt
