#include "compiler/passes/unroll_loops.h"

#include <fmt/core.h>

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

// Appends one iteration of `loop`, and gives the values that it carries to the next.
std::vector<Expr> append_iteration(Pool& pool, const Stmt& loop, Expr counter, const std::vector<Expr>& carried,
                                   Block& out) {
  Substitution copy(pool);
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
  WideLoops(FlowState& state, Context& context, const Block& body, int most_steps)
      : FlowWalker(state),
        context_(context),
        addresses_(context.module, context.facts, body),
        most_steps_(most_steps) {}

 protected:
  void visit(Stmt stmt, Block& out) override {
    const int64_t steps = stmt.kind == Kind::For ? steps_for(stmt) : 1;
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
    Block& body = wide.blocks.emplace_back();
    std::vector<Expr> carried = copy_of(ForLoop(wide).carried());
    for (int64_t step = 0; step < steps; ++step)
      carried = append_iteration(pool_, stmt, pool_.add(ForLoop(wide).counter(), pool_.integer(step)), carried, body);
    body.yields = carried;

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

  int64_t steps_for(const Stmt& loop) {
    const Block& body = loop.blocks[0];
    const auto hinders = [](const Stmt& stmt) { return !stmt.blocks.empty() || stmt.kind == Kind::Check; };
    const bool safe_bounds = here_.range(ForLoop(loop).start()).fits(kInt32) &&
                             here_.range(ForLoop(loop).stop()).magnitude() < Wide{1} << 62;
    if (as_integer(ForLoop(loop).step()) != 1 || ForLoop(loop).counter()->type != kInt64 || !safe_bounds ||
        contains(body, hinders) || !runs_straight(loop)) {
      return 1;
    }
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
    return std::min<int64_t>(steps, weight > kHeaviestWidened ? std::min(most_steps_, 4) : most_steps_);
  }

  Context& context_;
  Addresses addresses_;
  int most_steps_;
};

}  // namespace

bool unroll_short_loops(Context& context, Block& body, Unrolling unrolling) {
  if (!contains(body, Kind::For)) return false;
  FlowState state(context.pool, context.givens);
  ShortLoops loops(state, context, body, unrolling);
  body = loops.run(std::move(body));
  return loops.changed;
}

void unroll_for_wide_loads(Context& context, Block& body, int most_steps) {
  if (!contains(body, Kind::For)) return;
  FlowState state(context.pool, context.givens);
  WideLoops loops(state, context, body, most_steps);
  body = loops.run(std::move(body));
}

}  // namespace cudapy::opt
