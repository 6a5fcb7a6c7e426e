#include "compiler/passes/control_flow.h"

#include <cmath>
#include <optional>
#include <utility>

#include "compiler/analysis/flow_walker.h"
#include "compiler/analysis/lengths.h"
#include "compiler/analysis/variation.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// The iterations that are skipped must be few beside all the others.
constexpr int64_t kLongestWidened = 4096;
constexpr int kThreadBitsForAnIteration = 3;

class LimitWidener : public FlowWalker {
 public:
  LimitWidener(FlowState& state, Context& context, const Block& body)
      : FlowWalker(state), context_(context), varies_(variation_with(thread_indices(pool_), body)) {
    walk(body, [this](const Stmt& stmt) {
      data_.add(stmt.results);
      data_.add(stmt.params);
    });
  }

 protected:
  void visit(Stmt stmt, Block& out) override {
    if (stmt.kind == Kind::For && as_integer(ForLoop(stmt).step()) == 1 && ForLoop(stmt).counter()->type == kInt64 &&
        varies_.any(ForLoop(stmt).range()) && !data_.any(ForLoop(stmt).range()) && !jumps_out(stmt.blocks[0]) &&
        completes(stmt.blocks[0]))
      widen(stmt);
    keep(std::move(stmt), out);
  }

 private:
  /// The limits of which `limit` is the extreme, with any constant that is added to it.
  std::vector<Expr> choices_in(Expr limit, Op extreme) {
    const Polynomial sum = here_.exact(limit);
    const Expr atom = sum.find_atom([&](Expr e) { return e->op == extreme; });
    if (atom == nullptr || sum.without_constant() != Polynomial::of_atom(atom)) return {limit};
    std::vector<Expr> choices;
    for (const Expr operand : atom->operands) {
      const Polynomial choice = here_.exact(operand) + sum.constant();
      if (!here_.range(choice).fits(kInt64)) return {limit};
      choices.push_back(choice.to_expr(pool_));
    }
    return choices;
  }

  /// What the launch's facts say that the magnitude of an atom cannot exceed.
  double bound_of(Expr atom) {
    const auto proven = static_cast<double>(here_.range(Polynomial::of_atom(atom)).magnitude());
    const int64_t divisor = atom->op == Op::FloorDiv ? as_integer((*atom)[1]).value_or(0) : 0;
    // One step inwards covers a radius and half a width.
    Expr limit = divisor > 0 ? (*atom)[0] : atom;
    if (limit->op == Op::Convert && limit->type == kInt64) limit = (*limit)[0];
    const auto integer = std::ranges::find(context_.facts.integers, limit, &Facts::Integer::slot);
    if (integer == context_.facts.integers.end() || std::ranges::count(context_.traits.loop_limits, limit) == 0)
      return proven;
    const int bits = integer->bits != 0 ? integer->bits : context_.facts.launch.iteration_bits;
    return bits == kAnyIterationBits ? proven : std::min(proven, std::ldexp(1.0, bits));
  }

  /// `length_of` only guesses, and a wrong guess here would make a short loop as good as endless.
  bool is_surely_short(const Polynomial& length) {
    double most = static_cast<double>(length.constant());
    for (const Polynomial::Term& term : length.terms()) {
      double product = std::abs(static_cast<double>(term.coefficient));
      for (const Expr atom : term.factors()) product *= bound_of(atom);
      most += product;
    }
    return most <= 4 * kLongestWidened;
  }

  void widen(Stmt& stmt) {
    const ForLoop loop(stmt);
    const std::vector<Expr> starts = choices_in(loop.start(), Op::Max);
    const std::vector<Expr> stops = choices_in(loop.stop(), Op::Min);
    const int64_t threads = int64_t{1} << context_.facts.launch.thread_bits;
    int64_t shortest = std::min(kLongestWidened, threads >> kThreadBitsForAnIteration) + 1;
    std::optional<std::pair<Expr, Expr>> chosen;
    for (const Expr start : starts) {
      for (const Expr stop : stops) {
        const Polynomial length = here_.exact(stop) - here_.exact(start);
        if (!here_.range(length).fits(kInt64) || !is_evaluable(length.to_expr(pool_)) || !is_surely_short(length))
          continue;
        if (const int64_t guess = length_of(length.to_expr(pool_), context_.facts); guess < shortest) {
          shortest = guess;
          chosen = {start, stop};
        }
      }
    }
    if (!chosen || starts.size() + stops.size() == 2) return;
    Expr runs = pool_.boolean(true);
    for (const Expr start : starts)
      runs = start == chosen->first ? runs : pool_.both(runs, pool_.less_equal(start, loop.counter()));
    for (const Expr stop : stops)
      runs = stop == chosen->second ? runs : pool_.both(runs, pool_.less(loop.counter(), stop));
    std::tie(loop.start(), loop.stop()) = *chosen;
    const std::vector<Expr> results = Substitution(pool_).renew(stmt.results);
    stmt.blocks[0] = {{branch(stmt.span, runs, std::move(stmt.blocks[0]), {{}, copy_of(loop.carried())}, results)},
                      results};
  }

  Context& context_;
  Dependence varies_;
  Dependence data_;
};

}  // namespace

void widen_limits(Context& context, Block& body) {
  const auto is_cut = [](const Stmt& stmt) {
    return stmt.kind == Kind::For &&
           uses_node({{}, copy_of(ForLoop(stmt).range())}, [](Expr e) { return e->op == Op::Min || e->op == Op::Max; });
  };
  if (context.facts.launch.iteration_bits == 0 || !contains(body, is_cut)) return;
  FlowState state(context.pool, context.givens);
  body = LimitWidener(state, context, body).run(body);
}

}  // namespace cudapy::opt
