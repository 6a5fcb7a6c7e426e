#include "compiler/schedule/arrange_threads.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "compiler/analysis/addresses.h"
#include "compiler/analysis/variation.h"
#include "compiler/analysis/weight.h"
#include "compiler/ir/operands.h"
#include "compiler/passes/carry_cells.h"
#include "compiler/passes/hoist_checks.h"
#include "compiler/passes/remove_unread_arrays.h"
#include "compiler/passes/tidy.h"
#include "compiler/passes/unroll_loops.h"
#include "compiler/schedule/apply/combine_atomics.h"
#include "compiler/schedule/apply/flatten_grid_strides.h"
#include "compiler/schedule/apply/jam.h"
#include "compiler/schedule/apply/predicate_branches.h"
#include "compiler/schedule/apply/tile_builder.h"
#include "compiler/schedule/apply/unflatten_index.h"
#include "compiler/schedule/tile_report.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// The back end's time grows with the copies' total weight; a body past the second limit gains nothing from them.
constexpr int kHeaviestTile = 800;
constexpr int kHeaviestBody = 400;
// Before its checks are gone. Past this, finding the interior is not worth the time.
constexpr int kHeaviestSource = 4 * kHeaviestBody;

// Larger tiles measured no faster, for want of registers.
constexpr int64_t kLargestTile = 16;
// Small blocks spread a small launch over more of the device.
constexpr int64_t kPlainBlockThreads = 128;
constexpr int64_t kTiledBlockThreads = 256;
// Few large blocks have few totals to apply, but leave few registers to a thread.
constexpr int kLightBody = 60;
constexpr int64_t kCombiningBlockThreads = 1024;
// On the CPU device a block is a piece of work for one core.
constexpr int64_t kCpuTile = 64;
constexpr int64_t kCpuBlockTiles = 64;

// Four blocks leave a thread 64 registers: enough if what its loops carry and load fits in this many.
constexpr int64_t kRegistersForFourBlocks = 48;

int resident_blocks_for(const Block& jammed, int64_t copies) {
  if (copies <= 4) return 2;
  const auto is_crowded = [](const Stmt& loop) {
    if (loop.kind != Kind::For) return false;
    int64_t registers = registers_for(loop.results);
    walk(loop.blocks[0],
         [&](const Stmt& stmt) { registers += stmt.kind == Kind::Load ? registers_for(stmt.results) : 0; });
    return registers > kRegistersForFourBlocks;
  };
  return contains(jammed, is_crowded) ? 3 : 4;
}

bool reads_integer_table(const Stmt& stmt) {
  return stmt.kind == Kind::Load && stmt.results[0]->type.is_integer() && Access(stmt).root()->op == Op::Address;
}

class Arranger {
 public:
  explicit Arranger(Context& context)
      : context_(context),
        pool_(context.pool),
        launch_(context.facts.launch),
        body_(std::move(context.module.kernel().body)) {
    for (int axis = 0; axis < 3; ++axis) counts_[axis] = pool_.slot(kExtentSlot + axis, kInt64);
    limits_ = {.copies = launch_.many_threads ? kLargestTile : 1,
               .block_threads = kPlainBlockThreads,
               .lengths = launch_.lengths,
               .brief = !launch_.hides_edges};
  }

  Arrangement run() {
    if (launch_.level != Level::Tuned) {
      context_.report.set_summary("plain: the launch is too small to gain from tuning");
      TilePlan plan{.lanes = {kPlainBlockThreads, 1, 1}};
      if (launch_.rank > 1) plan.lanes = {kWarp, kPlainBlockThreads / kWarp, 1};
      return {one_each(plan, false), false};
    }
    recount_threads();
    std::optional<AtomicCombiner> combiner;
    if (!launch_.for_cpu && context_.runs(Pass::CombineAtomics)) combiner.emplace(context_, body_);
    const bool combines = combiner && combiner->has_work();
    if (limits_.copies > 1)
      limits_.block_threads = combines && weight_of(body_) < kLightBody ? kCombiningBlockThreads : kTiledBlockThreads;
    Arrangement arrangement = tuned(combines);
    if (combines) combiner->apply(arrangement.mapping.block[0]);
    arrangement.cooperates |= combines;
    return arrangement;
  }

 private:
  void recount_threads() {
    if (const auto counts =
            context_.runs(Pass::FlattenGridStrides) ? flatten_grid_strides(context_, body_) : std::nullopt) {
      counts_ = *counts;
      limits_.copies = kLargestTile;
      flattened_ = true;
      limits_.lengths = {};
    } else if (const auto grid =
                   context_.runs(Pass::UnflattenIndex) ? unflatten_index(context_, body_) : std::nullopt) {
      counts_ = *grid;
      tidy(context_, body_);
    }
  }

  Mapping one_each(const TilePlan& plan, bool persistent) {
    if (context_.runs(Pass::HoistChecks)) hoist_checks(context_, body_);
    TileBuilder builder(context_, plan, counts_, persistent);
    builder.add_single(body_);
    return builder.finish();
  }

  Arrangement untiled(Span span, const std::string& reason, bool persistent) {
    context_.report.say(span, "declined to run several threads as one: " + reason);
    limits_.copies = 1;
    const TilePlan plan = plan_tiles(context_, body_, limits_)[0];
    report_plan(context_, plan);
    return {one_each(plan, persistent), false};
  }

  Interior interior() {
    std::vector<Sweep> launch;
    for (int axis = 0; axis < launch_.rank; ++axis) {
      launch.push_back({pool_.special(Special::GlobalIndex, axis), 0,
                        Polynomial::of_atom(pool_.slot(kExtentSlot + axis, kInt64)) - 1});
    }
    Interior interior{Substitution(pool_).clone(body_), {}};
    const auto predict = [&] {
      if (context_.runs(Pass::PredictInterior)) predict_interior(context_, interior, launch);
      tidy(context_, interior.body);
    };
    predict();
    // Offsets from a table, such as a lattice's directions, are constants only once their loop is unrolled.
    const bool has_table = contains(interior.body, reads_integer_table);
    bool unrolled = false;
    for (; context_.runs(Pass::UnrollLoops) && unroll_short_loops(context_, interior.body); unrolled = true)
      tidy(context_, interior.body);
    if (unrolled && has_table) predict();
    if (context_.runs(Pass::RemoveUnreadArrays)) remove_unread_arrays(interior.body);
    if (context_.runs(Pass::CarryCells)) carry_cells(context_, interior.body);
    return interior;
  }

  Arrangement tuned(bool persistent) {
    if (weight_of(body_) > kHeaviestSource) return untiled({}, "the kernel is too long", persistent);
    Interior fast = interior();
    const std::vector<Expr> indices = thread_indices(pool_);
    const auto divergent_along = [&](Expr index) { return first_divergent_loop(fast.body, {index}); };
    if (std::all_of(indices.begin(), indices.begin() + launch_.rank, divergent_along)) {
      return untiled(divergent_along(indices[0])->span, "threads may leave this loop at different times", persistent);
    }
    const int weight = std::max(weight_of(fast.body), 1);
    if (weight > kHeaviestBody) return untiled({}, "its time goes to arithmetic", persistent);
    if (launch_.for_cpu) return looped(fast);

    const Interior alone = fast;
    limit_copies(fast.body, weight);
    if (limits_.copies > 1 && context_.runs(Pass::PredicateBranches)) predicate_branches(pool_, fast.body);

    const std::vector<TilePlan> plans = plan_tiles(context_, fast.body, limits_);
    const int most_steps = plans[0].copies() > 2 ? 4 : 16;  // Copies and steps draw on the same registers.
    if (context_.runs(Pass::UnrollLoops)) unroll_for_wide_loads(context_, fast.body, most_steps);
    if (contains(fast.body, Kind::For)) tidy(context_, fast.body);
    TileBuilder builder = cheapest(plans, fast, persistent);
    report_plan(context_, builder.plan());
    report_interior(context_, builder.jammed(), body_);
    builder.add_edges(body_, alone);
    // Left to itself, the back end saves registers by issuing some of the loop's loads late.
    if (builder.plan().tile[1] > 1 && !persistent && contains(builder.jammed(), Kind::For))
      context_.module.resident_blocks = resident_blocks_for(builder.jammed(), builder.plan().copies());
    return {builder.finish(), builder.plan().copies() > 1};
  }

  void limit_copies(const Block& body, int weight) {
    const bool needs_stack = contains(body, Kind::Allocate) || contains(body, Kind::Call);
    if (needs_stack)
      context_.report.say({}, "declined to run several threads as one: each has local arrays or a stack of calls");
    if (limits_.copies == 1)
      context_.report.say({}, "declined to run several threads as one: there are too few of them");
    if (!context_.runs(Pass::Jam)) limits_.copies = 1;
    if (limits_.copies > 1 && loops_along_own_rows(body)) {
      context_.report.say({}, "declined to run several threads as one: each walks along a row of its own");
      limits_.copies = 1;
    }
    // A loop makes each real thread long, so it takes more of them to keep the device busy to the end.
    if (!launch_.very_many_threads && !flattened_ && contains(body, Kind::For))
      limits_.copies = std::min<int64_t>(limits_.copies, 4);
    // So does much arithmetic.
    const int heaviest = launch_.very_many_threads || flattened_ ? kHeaviestTile : kHeaviestTile / 4;
    const int64_t affordable = needs_stack ? 1 : std::bit_floor<uint64_t>(std::max(heaviest / weight, 1));
    limits_.copies = std::min(limits_.copies, affordable);
  }

  // A tile's threads would only crowd each other's rows out of the cache.
  bool loops_along_own_rows(const Block& body) {
    if (launch_.rank > 1) return false;
    Addresses addresses(context_.module, context_.facts, body);
    return contains(body, [&](const Stmt& loop) {
      return loop.kind == Kind::For && contains(loop.blocks[0], [&](const Stmt& stmt) {
               if (!is_access(stmt)) return false;
               const Polynomial distance = addresses.distance(stmt);
               return is_in_own_row(pool_, distance) &&
                      distance.coefficient_of(ForLoop(loop).counter()).as_constant() != 0;
             });
    });
  }

  TileBuilder cheapest(const std::vector<TilePlan>& plans, const Interior& fast, bool persistent) {
    TileBuilder first(context_, plans[0], counts_, persistent);
    const double cost = first.add_jammed(fast);
    const auto is_narrow = [](const Stmt& stmt) {
      return is_access(stmt) && stmt.kind != Kind::Atomic && Access(stmt).lanes() == 1;
    };
    if (plans.size() == 1 || !contains(first.jammed(), is_narrow)) return first;
    TileBuilder second(context_, plans[1], counts_, persistent);
    return second.add_jammed(fast) < cost ? std::move(second) : std::move(first);
  }

  Arrangement looped(const Interior& fast) {
    limits_.copies = 1;
    TilePlan plan{.axis = plan_tiles(context_, fast.body, limits_)[0].axis,
                  .lanes = {kCpuBlockTiles, 1, 1},
                  .tile = {kCpuTile, 1, 1}};
    if (launch_.rank > 1) plan.lanes = {kCpuBlockTiles / 4, 4, 1};
    if (const uint16_t length = limits_.lengths[plan.axis[0]]; length != 0) {
      plan.tile[0] = length / 4;
      plan.lanes = {4, launch_.rank > 1 ? kCpuBlockTiles : 1, 1};
    }
    if (!launch_.many_threads && !flattened_) plan = {.axis = plan.axis, .lanes = {kWarp, 1, 1}};
    TileBuilder builder(context_, plan, counts_, false);
    builder.add_looped(fast, body_);
    report_plan(context_, plan);
    report_interior(context_, builder.jammed(), body_);
    return {builder.finish(), false};
  }

  Context& context_;
  Pool& pool_;
  const LaunchFacts& launch_;
  Block body_;
  ThreadCounts counts_{};
  TileLimits limits_;
  bool flattened_ = false;
};

}  // namespace

Arrangement arrange_threads(Context& context) { return Arranger(context).run(); }

}  // namespace cudapy::opt
