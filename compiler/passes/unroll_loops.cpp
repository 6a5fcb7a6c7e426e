#include "compiler/passes/unroll_loops.h"

#include <fmt/core.h>

#include <bit>
#include <utility>

#include "compiler/analysis/addresses.h"
#include "compiler/analysis/flow_walker.h"
#include "compiler/analysis/variation.h"
#include "compiler/analysis/weight.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr int64_t kMostIterations = 33;
constexpr int kHeaviestUnrolled = 240;
constexpr int64_t kMostInnerIterations = 64;
constexpr int kHeaviestInner = 1200;
constexpr int kHeaviestWidened = 24;
// Narrow accesses to a row for each thread cost more than this much arithmetic.
constexpr int kHeaviestInOwnRows = 80;
// A loop over all points takes this many at a time, so that their loads merge and their divisions overlap.
constexpr int64_t kPointsAtOnce = 4;
constexpr int kLightestPoint = 12;
constexpr int kHeaviestPoint = 160;

// Appends one iteration of `loop`, and gives the values that it carries to the next. `tie`, if not null, compares two
// numbers that differ in this iteration.
std::vector<Expr> append_iteration(Pool& pool, const Stmt& loop, Expr counter, const std::vector<Expr>& carried,
                                   Block& out, Expr tie = nullptr) {
  Substitution copy(pool);
  if (tie != nullptr) copy.bind(tie, pool.boolean(tie->op == Op::NotEqual));
  const std::vector<Expr> params = copy.renew(loop.params);
  out.statements.push_back(let(loop.span, params[0], counter));
  append_lets(out, loop.span, std::span(params).subspan(1), carried);
  return splice(out, copy.clone(loop.blocks[0]));
}

bool runs_straight(const Stmt& loop) { return !jumps_out(loop.blocks[0]) && completes(loop.blocks[0]); }

class ShortLoops : public FlowWalker {
 public:
  ShortLoops(FlowState& state, Context& context, const Block& body, Unrolling unrolling)
      : FlowWalker(state),
        context_(context),
        unrolling_(unrolling),
        varies_(variation_with(thread_indices(pool_), body)) {}

  bool changed = false;

 protected:
  void visit(Stmt stmt, Block& out) override {
    const auto step = stmt.kind == Kind::For ? as_integer(ForLoop(stmt).step()) : std::nullopt;
    const Polynomial length =
        step ? here_.exact(ForLoop(stmt).stop()) - here_.exact(ForLoop(stmt).start()) : Polynomial();
    const bool measured = step && ForLoop(stmt).counter()->type == kInt64 && *step > -kMostIterations &&
                          *step < 1 << 20 && here_.range(length).fits(kInt64);
    const int opens = is_loop(stmt) ? 1 : 0;
    depth_ += opens;
    keep(std::move(stmt), out);
    depth_ -= opens;
    if (!measured) return;
    Stmt& loop = out.statements.back();
    if (const auto distance = length.as_constant(); distance && runs_straight(loop)) {
      const int64_t iterations = (*distance + *step - (*step > 0 ? 1 : -1)) / *step;
      if (is_short(iterations, loop.blocks[0])) return unroll(iterations, *step, out);
    }
    if (varies_(ForLoop(loop).start()) && length.find_atom([this](Expr atom) { return varies_(atom); }) == nullptr)
      rebase(loop, length);
  }

 private:
  bool is_short(int64_t iterations, const Block& body) const {
    if (unrolling_ == Unrolling::Inner && depth_ > 0 && iterations <= kMostInnerIterations &&
        !contains(body, Kind::For))
      return iterations * weight_of(body) <= kHeaviestInner;
    if (unrolling_ == Unrolling::None || iterations > kMostIterations) return false;
    const int weight =
        unrolling_ == Unrolling::Windows ? weight_in_tile(context_.module, context_.facts, body) : weight_of(body);
    return iterations * weight <= kHeaviestUnrolled;
  }

  void unroll(int64_t iterations, int64_t step, Block& out) {
    const Stmt loop = std::move(out.statements.back());
    out.statements.pop_back();
    std::vector<Expr> carried = copy_of(ForLoop(loop).initial());
    for (int64_t iteration = 0; iteration < iterations; ++iteration) {
      carried = append_iteration(pool_, loop, pool_.add(ForLoop(loop).start(), pool_.integer(iteration * step)),
                                 carried, out);
    }
    append_lets(out, loop.span, loop.results, carried);
    context_.report.say(loop.span, fmt::format("unrolled the loop's {} iterations", iterations));
    changed = true;
  }

  void rebase(Stmt& loop, const Polynomial& length) {
    const Expr counter = std::exchange(ForLoop(loop).counter(), pool_.value(kInt64, ForLoop(loop).counter()->name));
    auto& body = loop.blocks[0].statements;
    body.insert(body.begin(), let(loop.span, counter, pool_.add(ForLoop(loop).start(), ForLoop(loop).counter())));
    ForLoop(loop).start() = pool_.integer(0);
    ForLoop(loop).stop() = length.to_expr(pool_);
    changed = true;
  }

  Context& context_;
  Unrolling unrolling_;
  Dependence varies_;
  int depth_ = 0;
};

class WideLoops : public FlowWalker {
 public:
  WideLoops(FlowState& state, Context& context, const Block& body, int64_t copies)
      : FlowWalker(state),
        context_(context),
        addresses_(context.module, context.facts, body),
        varies_(variation_with(thread_indices(pool_), body)),
        copies_(copies) {}

 protected:
  void visit(Stmt stmt, Block& out) override {
    const int64_t steps =
        stmt.kind == Kind::For && may_widen(stmt) ? std::max(steps_along(stmt), steps_over_points(stmt)) : 1;
    if (steps == 1) return keep(std::move(stmt), out);
    if (const auto first = as_integer(ForLoop(stmt).start()); first && *first % steps != 0)
      peel_until((*first + steps - 1) & -steps, stmt, out);
    const Expr start = ForLoop(stmt).start();
    const Expr length = pool_.make(Op::Max, {pool_.sub(ForLoop(stmt).stop(), start), pool_.integer(0)});
    const Expr middle = pool_.add(start, pool_.make(Op::And, {length, pool_.integer(-steps)}));

    Substitution names(pool_);
    Stmt wide = header_of(stmt);
    wide.label = pool_.label();
    wide.params = names.renew(stmt.params);
    wide.results = names.renew(stmt.results);
    ForLoop(wide).stop() = middle;
    ForLoop(wide).step() = pool_.integer(steps);
    wide.blocks.push_back(steps_of(stmt, wide, steps));

    ForLoop(stmt).start() = middle;
    std::ranges::copy(wide.results, ForLoop(stmt).initial().begin());
    stmt.no_unroll = true;
    context_.report.say(stmt.span, fmt::format("the loop takes {} steps at a time", steps));
    out.statements.push_back(std::move(wide));
    out.statements.push_back(std::move(stmt));
  }

 private:
  void peel_until(int64_t aligned, Stmt& loop, Block& out) {
    Stmt head = Substitution(pool_).clone(loop);
    ForLoop(head).stop() = pool_.make(Op::Min, {ForLoop(loop).stop(), pool_.integer(aligned)});
    head.no_unroll = true;
    ForLoop(loop).start() = pool_.integer(aligned);
    std::ranges::copy(head.results, ForLoop(loop).initial().begin());
    out.statements.push_back(std::move(head));
  }

  // A branch on whether the counter is some fixed number, as in `if j != idx`; or null.
  static Expr tie_in(const Stmt& loop) {
    Dependence inside;
    inside.add_defined(loop);
    Expr tie = nullptr;
    for (const Stmt& stmt : loop.blocks[0].statements) {
      Expr e = stmt.kind == Kind::If ? Branch(stmt).condition() : nullptr;
      if (e != nullptr && e->op == Op::Not) e = (*e)[0];
      if (e != nullptr && (e->op == Op::Equal || e->op == Op::NotEqual) &&
          std::ranges::count(e->operands, ForLoop(loop).counter()) == 1 && inside((*e)[0]) != inside((*e)[1]))
        tie = e;
    }
    return tie;
  }

  // The body of `wide`. The few steps around a tie are taken one by one, so the others need no branch.
  Block steps_of(const Stmt& loop, const Stmt& wide, int64_t steps) {
    const Expr first = ForLoop(wide).counter();
    const Expr tie = tie_in(loop);
    Block body{{}, copy_of(ForLoop(wide).carried())};
    for (int64_t step = 0; step < steps; ++step)
      body.yields = append_iteration(pool_, loop, pool_.add(first, pool_.integer(step)), body.yields, body, tie);
    if (tie == nullptr) return body;
    Stmt singly = Substitution(pool_).clone(loop);
    ForLoop(singly).start() = first;
    ForLoop(singly).stop() = pool_.add(first, pool_.integer(steps));
    std::ranges::copy(ForLoop(wide).carried(), ForLoop(singly).initial().begin());
    singly.no_unroll = true;
    const Expr tied = (*tie)[(*tie)[0] == ForLoop(loop).counter() ? 1 : 0];
    const Expr is_near = pool_.make(Op::InBounds, {pool_.sub(tied, first), pool_.integer(steps)});
    const std::vector<Expr> results = Substitution(pool_).renew(loop.results);
    return {{branch(loop.span, is_near, {{singly}, singly.results}, std::move(body), results)}, results};
  }

  bool may_widen(const Stmt& loop) {
    return as_integer(ForLoop(loop).step()) == 1 && ForLoop(loop).counter()->type == kInt64 && runs_straight(loop) &&
           here_.range(ForLoop(loop).start()).fits(kInt32) &&
           here_.range(ForLoop(loop).stop()).magnitude() < Wide{1} << 62;
  }

  // For a long loop that only reads, in which all threads visit the same points.
  int64_t steps_over_points(const Stmt& loop) {
    const Block& body = loop.blocks[0];
    Dependence moves = variation_with({ForLoop(loop).counter()}, body);
    bool has_points = false;
    const auto hinders = [&](const Stmt& stmt) {
      // In an unchecked kernel, a `raise` may be what keeps the next iteration in range.
      if (stmt.kind == Kind::Check) return !context_.module.checked;
      if (stmt.kind != Kind::Load) return stmt.kind != Kind::Let && stmt.kind != Kind::If;
      has_points |= moves.any(stmt.operands);
      return stmt.is_volatile || Access(stmt).root()->op != Op::Slot ||
             (moves.any(stmt.operands) && varies_.any(stmt.operands));
    };
    const LaunchFacts& launch = context_.facts.launch;
    const int weight = weight_of(body);
    if (launch.iteration_bits == 0 || loop.no_unroll || copies_ > kPointsAtOnce || contains(body, hinders) ||
        !has_points || weight < kLightestPoint || weight > kHeaviestPoint || ForLoop(loop).start()->op != Op::Constant)
      return 1;
    // Few threads have nothing else to do while they wait for their loads.
    const auto affordable = static_cast<int64_t>(std::bit_floor<uint32_t>(kPointsAtOnce * kHeaviestPoint / weight));
    return launch.many_threads ? kPointsAtOnce : std::min(affordable, 4 * kPointsAtOnce);
  }

  int64_t steps_along(const Stmt& loop) {
    const Block& body = loop.blocks[0];
    if (contains(body, [](const Stmt& stmt) { return !stmt.blocks.empty() || stmt.kind == Kind::Check; })) return 1;
    const int weight = weight_of(body);
    int64_t steps = 1;
    for (const Stmt& stmt : body.statements) {
      const Facts::Array* array =
          stmt.kind != Kind::Atomic && is_access(stmt) ? context_.facts.array_at(Access(stmt).pointer()) : nullptr;
      if (array == nullptr) continue;
      const int64_t element = size_bytes(Access(stmt).element());
      const Polynomial distance = addresses_.distance(stmt);
      if (distance.coefficient_of(ForLoop(loop).counter()).as_constant() != element) continue;
      const bool own_row = is_in_own_row(pool_, distance);
      if (own_row ? weight > kHeaviestInOwnRows : weight > kHeaviestWidened || stmt.kind == Kind::Store) continue;
      const bool may_peel = own_row && ForLoop(loop).start()->op == Op::Constant;
      const int64_t widest = array->alignment_bytes / element;
      steps = std::max(steps, may_peel ? widest : std::min(widest, state_.givens.multiple_of(ForLoop(loop).start())));
    }
    return std::min<int64_t>(steps, weight > kHeaviestWidened || copies_ > 2 ? 4 : 16);
  }

  Context& context_;
  Addresses addresses_;
  Dependence varies_;
  int64_t copies_;
};

}  // namespace

bool unroll_short_loops(Context& context, Block& body, Unrolling unrolling) {
  if (!contains(body, Kind::For)) return false;
  FlowState state(context.pool, context.givens);
  ShortLoops loops(state, context, body, unrolling);
  body = loops.run(std::move(body));
  return loops.changed;
}

void unroll_for_wide_loads(Context& context, Block& body, int64_t copies) {
  if (!contains(body, Kind::For)) return;
  FlowState state(context.pool, context.givens);
  WideLoops loops(state, context, body, copies);
  body = loops.run(std::move(body));
}

}  // namespace cudapy::opt
