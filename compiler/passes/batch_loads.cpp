#include "compiler/passes/memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <optional>
#include <set>
#include <utility>

#include "compiler/analysis/addresses.h"
#include "compiler/analysis/flow_walker.h"
#include "compiler/analysis/variation.h"
#include "compiler/analysis/weight.h"
#include "compiler/ir/operands.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr int kHeaviestBatch = 256;
// The back end batches this many iterations by itself, unless they have checks.
constexpr int64_t kFewIterations = 4;
// It unrolls a loop of a constant number of iterations, up to about this.
constexpr int64_t kMostUnrolledIterations = 64;
// Registers for loaded values. A launch with few threads has more to spare, and no other way to hide the delay.
constexpr int64_t kRegisters = 16;
constexpr int64_t kRegistersOfFewThreads = 32;
constexpr int kResidentOfFewThreads = 1024;

/// When a statement runs in a batch: every iteration's statements of one stage come before any of the next.
using Stages = std::vector<int>;
/// The last stage, in which the iterations take turns.
constexpr int kSerial = INT_MAX;
/// A load is one round later than what it needs. This round is for all that needs the iteration before.
constexpr int kSerialRound = 1 << 20;

int stage_of(Kind kind, int round) {
  if (round >= kSerialRound) return kSerial;
  constexpr std::array kOrderInRound = {Kind::Load, Kind::Let, Kind::Check};
  const auto place = std::ranges::find(kOrderInRound, kind) - kOrderInRound.begin();
  return static_cast<int>(round * std::ssize(kOrderInRound) + place);
}

bool has_check(const Stmt& stmt) {
  return stmt.kind == Kind::Check ||
         std::ranges::any_of(stmt.blocks, [](const Block& arm) { return contains(arm, Kind::Check); });
}

/// With `serial_checks`, each check waits for the iteration before, and so does every load after one. Otherwise all
/// checks share one stage, which keeps their order; then it gives nothing if one of them has to wait after all.
std::optional<Stages> stages_of(const Stmt& loop, const Addresses& addresses, bool serial_checks) {
  const Block& body = loop.blocks[0];
  const bool writes = contains(body, &Effects::writes);
  NodeMap<int> rounds;
  for (const Expr carried : ForLoop(loop).carried()) rounds[carried] = kSerialRound;
  std::optional<int> check_round;
  int loaded_round = 0;
  Stages stages;
  for (const Stmt& stmt : body.statements) {
    int round = 0;
    ExprSet seen;
    for (const Expr operand : stmt.operands)
      visit_once(operand, seen, [&](Expr e) { round = std::max(round, rounds.contains(e) ? rounds[e] : 0); });
    if (has_check(stmt)) {
      if (!check_round) check_round = serial_checks ? kSerialRound : loaded_round;
      if (!serial_checks && (writes || stmt.kind != Kind::Check || round > *check_round)) return std::nullopt;
      round = *check_round;
    } else if (stmt.kind == Kind::Load && (!writes || addresses.is_read_only(Access(stmt).root()))) {
      round = std::max(round, check_round.value_or(0)) + 1;
      loaded_round = std::max(loaded_round, round);
    } else if (stmt.kind != Kind::Let) {
      round = kSerialRound;
    }
    for (const Expr result : stmt.results) rounds[result] = round;
    stages.push_back(stage_of(stmt.kind, round));
  }
  return stages;
}

class Batcher : public FlowWalker {
 public:
  Batcher(FlowState& state, Context& context, const Block& body, int64_t registers)
      : FlowWalker(state),
        context_(context),
        addresses_(context.module, context.facts, body),
        registers_(registers),
        differs_(variation_with({pool_.special(Special::RealThreadIndex, 0), pool_.special(Special::RealThreadIndex, 1),
                                 pool_.special(Special::RealThreadIndex, 2)},
                                body)) {}

  bool changed = false;

 protected:
  void visit(Stmt stmt, Block& out) override {
    keep(std::move(stmt), out);
    if (!is_simple(out.statements.back())) return;
    std::optional<Stages> stages = stages_of(out.statements.back(), addresses_, false);
    if (!stages) stages = stages_of(out.statements.back(), addresses_, true);
    const int64_t most = stages ? iterations_in_batch(out.statements.back(), *stages) : 0;
    if (most < kFewIterations) return;
    Stmt loop = std::move(out.statements.back());
    out.statements.pop_back();
    for (int64_t iterations = most; iterations > 1; iterations = std::min(iterations / kFewIterations, kFewIterations))
      out.statements.push_back(take_batches(loop, *stages, iterations));
    context_.report.say(loop.span, fmt::format("the loads of {} iterations are made together", most));
    loop.no_unroll = true;
    out.statements.push_back(std::move(loop));
    changed = true;
  }

 private:
  bool is_simple(const Stmt& loop) {
    if (loop.kind != Kind::For || loop.no_unroll || ForLoop(loop).counter()->type != kInt64) return false;
    const auto hinders = [this](const Stmt& stmt) {
      // In an unchecked kernel, a `raise` may be what keeps the next iteration in range.
      if (stmt.kind == Kind::Check) return !context_.module.checked;
      // A local array gets into registers only if the back end unrolls the whole loop.
      if (is_access(stmt)) return stmt.is_volatile || Access(stmt).root()->op == Op::Value;
      return stmt.kind != Kind::Let && stmt.kind != Kind::If;
    };
    const auto is_modest = [this](Expr bound) { return here_.range(bound).magnitude() < Wide{1} << 56; };
    return !contains(loop.blocks[0], hinders) && direction_of(loop) != 0 &&
           std::ranges::all_of(ForLoop(loop).range(), is_modest);
  }

  // For the loads of one iteration that are likely to miss the cache: those that differ between iterations and between
  // threads.
  int64_t registers_in_flight(const Stmt& loop, const Stages& stages) {
    const Block& body = loop.blocks[0];
    Dependence moves = variation_with({ForLoop(loop).counter()}, body);
    int64_t registers = 0;
    for (size_t i = 0; i < stages.size(); ++i) {
      const Stmt& stmt = body.statements[i];
      if (stmt.kind != Kind::Load || stages[i] == kSerial || Access(stmt).root()->op != Op::Slot) continue;
      if (moves.any(stmt.operands) && differs_.any(stmt.operands)) registers += registers_for(stmt.results);
    }
    return registers;
  }

  int64_t iterations_in_batch(const Stmt& loop, const Stages& stages) {
    const int64_t registers = registers_in_flight(loop, stages);
    if (registers == 0) return 0;
    const Block& body = loop.blocks[0];
    const Polynomial length =
        (here_.exact(ForLoop(loop).stop()) - here_.exact(ForLoop(loop).start())) * direction_of(loop);
    const auto step = as_integer(ForLoop(loop).step());
    if (step && here_.range(length).high <= Wide{kMostUnrolledIterations} * std::abs(*step)) return 0;
    const int64_t affordable = std::min<int64_t>(registers_ / registers, kHeaviestBatch / weight_of(body));
    // Checks come with indices from data, as in a sparse row, and those loops are mostly short.
    const int64_t iterations = contains(body, Kind::Check) ? std::min(affordable, kFewIterations) : affordable;
    return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(iterations)));
  }

  // Gives a loop over the whole batches of `loop`, and leaves that to start where they end.
  Stmt take_batches(Stmt& loop, const Stages& stages, int64_t iterations) {
    const Expr step = ForLoop(loop).step();
    const auto steps = [&](int64_t count) { return pool_.mul(step, pool_.integer(count)); };
    Stmt batched = header_of(loop);
    batched.label = pool_.label();
    batched.params = Substitution(pool_).renew(loop.params);
    batched.results = Substitution(pool_).renew(loop.results);
    ForLoop(batched).stop() = pool_.sub(ForLoop(loop).stop(), steps(iterations - 1));
    ForLoop(batched).step() = steps(iterations);
    batched.no_unroll = true;
    Block& body = batched.blocks.emplace_back();
    std::vector<Substitution> copies(iterations, Substitution(pool_));
    const Expr counter = ForLoop(loop).counter();
    for (int64_t iteration = 0; iteration < iterations; ++iteration) {
      copies[iteration].bind(
          counter, define_within(context_, body, counter->name, pool_.add(ForLoop(batched).counter(), steps(iteration)),
                                 here_.range(counter)));
    }
    append_iterations(loop, stages, copies, batched);

    std::ranges::copy(batched.results, ForLoop(loop).initial().begin());
    // One more carried value is the next counter, which spares a division to find where the batches end.
    batched.operands.push_back(ForLoop(loop).start());
    batched.params.push_back(pool_.value(kInt64));
    body.yields.push_back(pool_.add(ForLoop(batched).counter(), steps(iterations)));
    ForLoop(loop).start() = batched.results.emplace_back(pool_.value(kInt64, counter->name));
    return batched;
  }

  static void append_iterations(const Stmt& loop, const Stages& stages, std::vector<Substitution>& copies,
                                Stmt& batched) {
    const Block& iteration = loop.blocks[0];
    Block& out = batched.blocks[0];
    const auto append_stage = [&](int stage, Substitution& copy) {
      for (size_t i = 0; i < stages.size(); ++i) {
        if (stages[i] == stage) out.statements.push_back(copy.clone(iteration.statements[i]));
      }
    };
    for (const int stage : std::set(stages.begin(), stages.end())) {
      if (stage == kSerial) continue;
      for (Substitution& copy : copies) append_stage(stage, copy);
    }
    out.yields = copy_of(ForLoop(batched).carried());
    for (Substitution& copy : copies) {
      append_lets(out, loop.span, copy.renew(ForLoop(loop).carried()), out.yields);
      append_stage(kSerial, copy);
      out.yields = copy(iteration.yields);
    }
  }

  Context& context_;
  Addresses addresses_;
  int64_t registers_;
  Dependence differs_;
};

}  // namespace

void batch_loads(Context& context, Block& body) {
  if (!contains(body, Kind::For)) return;
  Module& module = context.module;
  const bool few_threads = !context.facts.launch.many_threads && !context.traits.cooperates &&
                           module.max_block_threads < kResidentOfFewThreads;
  FlowState state(context.pool, context.givens);
  Batcher batcher(state, context, body, few_threads ? kRegistersOfFewThreads : kRegisters);
  body = batcher.run(std::move(body));
  // Or the back end would save registers by making the loads late again.
  if (batcher.changed && few_threads) module.resident_blocks = kResidentOfFewThreads / module.max_block_threads;
}

}  // namespace cudapy::opt
