// The whole order of the passes.

#include "compiler/pipeline/pipeline.h"

#include <optional>
#include <utility>

#include "compiler/analysis/weight.h"
#include "compiler/ir/verify.h"
#include "compiler/passes/bind_facts.h"
#include "compiler/passes/cheapen_divisions.h"
#include "compiler/passes/control_flow.h"
#include "compiler/passes/group_divisions.h"
#include "compiler/passes/indices.h"
#include "compiler/passes/lowering.h"
#include "compiler/passes/memory.h"
#include "compiler/passes/preparation.h"
#include "compiler/passes/simplify.h"
#include "compiler/passes/unroll_loops.h"
#include "compiler/pipeline/readings.h"
#include "compiler/schedule/apply/apply.h"
#include "compiler/schedule/apply/combine_atomics.h"
#include "compiler/schedule/apply/jam.h"
#include "compiler/schedule/apply/map_threads.h"
#include "compiler/schedule/apply/merge_accesses.h"
#include "compiler/schedule/apply/recount_threads.h"
#include "compiler/schedule/apply/tile_builder.h"
#include "compiler/schedule/choice.h"
#include "compiler/schedule/chooser.h"
#include "compiler/schedule/tile_plan.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// A schedule writes the kernel out several times.
constexpr int kHeaviestShared = 1600;

// What lets the kernel tell how its threads are arranged, if anything does.
std::optional<std::string> reason_to_keep_blocks(const Context& context, bool reads_block, bool waits) {
  if (context.traits.cooperates) return "its threads cooperate";
  if (context.traits.prints) return "it prints";
  if (context.traits.has_fences) return "it has a fence, or sleeps";
  if (waits) return "a loop in it may wait for another thread";
  if (reads_block) return "it uses threadIdx, blockIdx, their sizes or laneid for more than finding idx";
  return std::nullopt;
}

void note_float64(Context& context) {
  ExprSet seen;
  for (const Function& function : context.module.functions) {
    walk(function.body, [&](const Stmt& stmt) {
      const auto note = [&](Expr e) {
        if (e->type == kFloat64 && !e->operands.empty() && e->op != Op::Convert && e->op != Op::Select)
          context.report.say(stmt.span, "computes in float64");
      };
      for (const Expr operand : stmt.operands) visit_once(operand, seen, note);
      for (const Block& block : stmt.blocks) {
        for (const Expr yielded : block.yields) visit_once(yielded, seen, note);
      }
    });
  }
}

bool reads_integer_table(const Stmt& stmt) {
  return stmt.kind == Kind::Load && stmt.results[0]->type.is_integer() && Access(stmt).root()->op == Op::Address;
}

class Lowering {
 public:
  explicit Lowering(Context& context)
      : context_(context),
        module_(context.module),
        pool_(context.pool),
        run_(module_, context.switches),
        chooser_(context),
        forced_(parse_schedules(context.switches.schedule)) {}

  /// Keeps the user's helpers and names.
  void as_written(bool keeps_axes = false) {
    if (!keeps_axes) run_("flatten_axes", [&] { flatten_axes(module_); });
    run_("bind_facts", [&] { bind_facts(context_); });
    for (Function& function : module_.functions)
      run_("simplify", function.body,
           [&] { simplify(pool_, context_.givens, function.body, Simplifier::Names::Keep); });
    note_float64(context_);
    run_("poll_waits", [&] { poll_waits(context_); });
    run_("pass_ambient_values", [&] { pass_ambient_values(module_); });
    run_("zero_arrays", [&] { zero_arrays(context_); });
    run_("map_threads", [&] { mapping = map_threads_as_given(context_); });
    run_("remove_dead_code", kernel(), [&] { remove_dead_code(kernel()); });
    context_.report.set_summary("plain: the optimiser is off");
  }

  void optimised() {
    const Traits& traits = context_.traits;
    run_("inline_calls", [&] { inline_calls(module_); });
    run_("enclose_returns", [&] { enclose_returns(module_); });
    run_("bind_facts", [&] { bind_facts(context_); });
    // Before any load is shared: a loop that waits must read afresh.
    bool waits = false;
    run_("poll_waits", [&] { waits = poll_waits(context_); });
    for (Function& function : module_.functions) tidy(context_, function.body);
    if (module_.fastmath) run_("cheapen_divisions", [&] { cheapen_divisions(module_); });
    note_float64(context_);
    // Before the indices are examined and replaced, so that the kernel shows what its helpers use.
    run_("pass_ambient_values", [&] { pass_ambient_values(module_); });

    bool reads_block = true;
    if (!traits.cooperates)
      run_("recognise_indices", kernel(), [&] { reads_block = recognise_indices(pool_, kernel()); });
    const bool had_while = contains(kernel(), Kind::Loop);
    run_("count_loops", kernel(), [&] { count_loops(context_, kernel()); });
    if (had_while || (traits.whole_blocks && !traits.cooperates)) tidy(context_, kernel());
    run_("zero_arrays", [&] { zero_arrays(context_); });

    for (int axis = 0; axis < 3; ++axis) counts_[axis] = pool_.slot(kExtentSlot + axis, kInt64);
    if (const auto reason = reason_to_keep_blocks(context_, reads_block, waits)) {
      context_.report.set_summary("plain: each of your threads is a real one, in your blocks, because " + *reason);
      run_("hoist_checks", kernel(), [&] { hoist_checks(context_, kernel()); });
      run_("map_threads", [&] { mapping = map_threads_as_given(context_); });
    } else if (context_.facts.launch.level == Level::Tuned) {
      tune();
    } else {
      run_one_each(chooser_.plain_plan());
    }

    run_("flatten_axes", [&] { flatten_axes(module_); });
    for (Function& function : module_.functions) finish(function.body);
    if (!waits) run_("restrict_pointers", [&] { restrict_pointers(context_, shares_stores_); });
  }

  Mapping mapping;
  /// It has made barriers or warp operations of its own.
  bool cooperates = false;
  bool is_for_one_architecture = false;
  std::vector<std::string> schedules;

 private:
  Block& kernel() { return module_.kernel().body; }

  bool share_loops() {
    if (context_.facts.launch.iteration_bits == 0) return false;
    if (weight_of(kernel()) > kHeaviestShared) {
      context_.report.say({}, "declined to share loops among real threads: the kernel is too long");
      return false;
    }
    const Readings readings(context_, counts_);
    unrolls_inner_ = readings.unrolls_inner();
    const Summaries summaries = readings.summaries(module_.reorder);
    shared_ = choose_schedule(summaries, context_, forced_);
    if (shared_.chosen) context_.report = readings.report_of(shared_.chosen->reading);
    if (!module_.reorder) suggest_reorder(context_, summaries, readings.summaries(true));
    if (!shared_.chosen) {
      if (const Refusal* refusal = readings.refusal(); refusal != nullptr && !refusal->reason.empty())
        context_.report.say(refusal->span, "declined to share the loop among real threads: " + refusal->reason);
      if (const Summary* summary = summaries.of(Reading::Unrolled)) explain_unshared(context_, *summary);
      return false;
    }
    const Schedule& schedule = *shared_.chosen;
    mapping = apply(context_, *summaries.of(schedule), schedule);
    // Many guards of a patch decide themselves.
    if (schedule.as<Patches>() != nullptr)
      run_("simplify", kernel(), [&] { simplify(pool_, context_.givens, kernel()); });
    note_schedules(schedule, shared_.others);
    shares_stores_ = schedule.as<SharedRows>() != nullptr || schedule.reading == Reading::Swept;
    is_for_one_architecture = schedule.as<NarrowTiles>() != nullptr && schedule.as<NarrowTiles>()->by_groups;
    return cooperates = true;
  }

  void note_schedules(const Schedule& chosen, const std::vector<Schedule>& others) {
    context_.report.say({}, "schedule: " + to_text(chosen));
    schedules = {to_text(chosen)};
    for (const Schedule& other : others) {
      if (std::ranges::count(schedules, to_text(other)) == 0) schedules.push_back(to_text(other));
    }
  }

  void tune() {
    std::optional<ThreadCounts> counts;
    run_("flatten_grid_strides", kernel(), [&] { counts = flatten_grid_strides(context_, kernel()); });
    counts_ = counts.value_or(counts_);
    if (!counts && context_.switches.is_on("trim_threads")) counts_ = trim_threads(context_, kernel(), counts_);
    run_("share_loops", [&] { has_schedule_ = share_loops(); });
    if (has_schedule_) return run_("merge_accesses", kernel(), [&] { merge_accesses(context_, kernel()); });
    if (counts) {
      chooser_.note_flattened();
    } else {
      run_("unflatten_index", kernel(), [&] { counts = unflatten_index(context_, kernel()); });
      if (counts) tidy(context_, kernel());
      counts_ = counts.value_or(counts_);
    }
    std::optional<AtomicCombiner> combiner;
    if (!context_.facts.launch.for_cpu && context_.switches.is_on("combine_atomics"))
      combiner.emplace(context_, kernel());
    cooperates = persistent_ = combiner && combiner->has_work();
    chooser_.size_blocks(kernel(), persistent_);
    std::optional<Interior> fast;
    if (chooser_.may_tile_source(kernel())) fast = interior();
    if (!fast || !chooser_.may_tile_interior(fast->body)) {
      const TilePlan plan = chooser_.single_plan(kernel());
      report_plan(context_, plan);
      if (!shared_.others.empty()) note_schedules({Unshared()}, shared_.others);
      run_one_each(plan);
    } else if (context_.facts.launch.for_cpu) {
      run_in_loops(*fast);
    } else {
      run_in_tiles(*fast);
    }
    run_("combine_atomics", [&] {
      if (persistent_) combiner->apply(mapping.block[0]);
    });
  }

  Interior interior() {
    Interior fast{Substitution(pool_).clone(kernel()), {}};
    Block& body = fast.body;
    const auto predict = [&] {
      run_("predict_interior", body, [&] { predict_interior(context_, fast); });
      tidy(context_, body);
    };
    run_("widen_limits", body, [&] { widen_limits(context_, body); });
    // A guard shows what it says of the thread once its loop counts from 0.
    unroll_short(context_, body, Unrolling::None);
    predict();
    if (unrolls_inner_) unroll_short(context_, body, Unrolling::Inner);
    // Offsets from a table, such as a lattice's directions, are constants only once their loop is unrolled.
    const bool has_table = contains(body, reads_integer_table);
    if (unroll_short(context_, body, Unrolling::Windows) && has_table) predict();
    run_("remove_unread_arrays", body, [&] { remove_unread_arrays(body); });
    run_("carry_cells", body, [&] { carry_cells(context_, body); });
    return fast;
  }

  void run_one_each(const TilePlan& plan) {
    run_("hoist_checks", kernel(), [&] { hoist_checks(context_, kernel()); });
    TileBuilder builder(context_, plan, counts_, persistent_);
    run_("build_tile", builder.draft(), [&] { builder.add_single(kernel()); });
    run_("map_threads", [&] { mapping = builder.finish(); });
  }

  void run_in_loops(const Interior& fast) {
    TileBuilder builder(context_, chooser_.cpu_plan(fast.body), counts_, false);
    run_("build_tile", builder.draft(), [&] { builder.add_looped(fast, kernel()); });
    report_plan(context_, builder.plan());
    report_interior(context_, builder.jammed(), kernel());
    run_("map_threads", [&] { mapping = builder.finish(); });
  }

  void run_in_tiles(const Interior& alone) {
    Interior fast = alone;
    Block& body = fast.body;
    if (chooser_.limit_copies(body)) run_("predicate_branches", body, [&] { predicate_branches(pool_, body); });
    const auto allowed = [&](std::vector<Schedule> all) {
      std::erase_if(all, [&](const Schedule& each) {
        return each.as<TilePlan>() == nullptr || !chooser_.allows(*each.as<TilePlan>(), body);
      });
      return all;
    };
    std::vector<Schedule> others = allowed(forced_);
    const std::vector<TilePlan> plans = others.empty() ? chooser_.plans(body) : std::vector{*others[0].as<TilePlan>()};
    run_("unroll_for_wide_loads", body, [&] { unroll_for_wide_loads(context_, body, plans[0].copies()); });
    if (contains(body, Kind::For)) tidy(context_, body);

    TileBuilder builder = cheapest(plans, fast);
    report_plan(context_, builder.plan());
    if (forced_.empty()) others = allowed(chooser_.alternatives(builder.plan()));
    others.insert(others.end(), shared_.others.begin(), shared_.others.end());
    note_schedules({builder.plan()}, others);
    report_interior(context_, builder.jammed(), kernel());
    if (!persistent_)
      run_("join_atomics", builder.jammed(),
           [&] { join_atomics(context_, builder.jammed(), builder.plan().copies()); });
    run_("add_edges", builder.draft(), [&] { builder.add_edges(kernel(), alone); });
    if (!persistent_) module_.resident_blocks = Chooser::resident_blocks(builder.plan(), builder.jammed());
    cooperates |= builder.plan().copies() > 1;
    run_("map_threads", [&] { mapping = builder.finish(); });
  }

  TileBuilder cheapest(const std::vector<TilePlan>& plans, const Interior& fast) {
    TileBuilder first = jammed(plans[0], fast);
    if (plans.size() == 1 || !Chooser::has_narrow_access(first.jammed())) return first;
    TileBuilder second = jammed(plans[1], fast);
    return second.cost() < first.cost() ? std::move(second) : std::move(first);
  }

  TileBuilder jammed(const TilePlan& plan, const Interior& fast) {
    TileBuilder builder(context_, plan, counts_, persistent_);
    run_("build_tile", builder.draft(), [&] { builder.add_jammed(fast); });
    Block& body = builder.jammed();
    run_("share_loads", body, [&] { share_loads(context_, body); });
    run_("merge_accesses", body, [&] { merge_accesses(context_, body); });
    return builder;
  }

  void finish(Block& body) {
    run_("remove_dead_code", body, [&] { remove_dead_code(body); });
    if (&body == &kernel() && !context_.facts.launch.for_cpu && !has_schedule_)
      run_("batch_loads", body, [&] { batch_loads(context_, body); });
    if (context_.facts.launch.level == Level::Tuned && !context_.facts.launch.for_cpu && !module_.fastmath)
      run_("group_divisions", body, [&] { group_divisions(module_, body, has_schedule_); });
    if (!context_.facts.launch.for_cpu) run_("raise_loads", body, [&] { raise_loads(context_, body); });
    run_("raise_divisions", body, [&] { raise_divisions(pool_, body); });
    run_("split_addresses", body, [&] { split_addresses(context_, body); });
    // A proof holds only where it stands, so nothing moves from here on.
    run_("narrow_integers", body, [&] { narrow_integers(pool_, context_.givens, body); });
    run_("group_checks", body, [&] { group_checks(pool_, body); });
  }

  Context& context_;
  Module& module_;
  Pool& pool_;
  PassRunner run_;
  Chooser chooser_;
  std::vector<Schedule> forced_;
  SharedChoice shared_;
  ThreadCounts counts_{};
  /// Each block loops over its share of the launch, so that it has more atomics to combine.
  bool persistent_ = false;
  bool unrolls_inner_ = false;
  bool has_schedule_ = false;
  /// One real thread may use what another has stored.
  bool shares_stores_ = false;
};

}  // namespace

void prepare(Module& checked, const Switches& switches) {
  const PassRunner run(checked, switches);
  run("add_sync_sites", [&] { add_sync_sites(checked); });
  run("fuse_multiply_adds", [&] { fuse_multiply_adds(checked); });
  run("find_meetings", [&] {
    mark_updates(checked);
    find_meetings(checked);
  });
}

Lowered lower(Module prepared, const Traits& traits, const Facts& facts, const Switches& switches) {
  const PassRunner run(prepared, switches);
  Report updates;
  run("choose_updates", [&] { choose_updates(prepared, facts.failed_separations, updates); });
  const std::optional<Traits> contested =
      facts.failed_separations != 0 ? std::optional(traits_of(prepared)) : std::nullopt;
  Context context{prepared, *prepared.pool, contested ? *contested : traits, facts, switches, {}, std::move(updates)};
  Lowering lowering(context);
  if (facts.launch.level == Level::AsWritten) {
    lowering.as_written();
  } else {
    lowering.optimised();
  }
  verify(prepared);
  return {std::move(prepared),
          lowering.mapping,
          lowering.cooperates || context.traits.cooperates,
          context.report.text(),
          lowering.is_for_one_architecture,
          std::move(lowering.schedules)};
}

Module lower_for_reading(Module prepared, const Traits& traits) {
  Context context{prepared, *prepared.pool, traits, {.launch = {.sizes = Sizes::Below2To48}}};
  choose_updates(prepared, 0, context.report);
  Lowering(context).as_written(/*keeps_axes=*/true);
  shorten_for_reading(context);
  // Registers are short only in the large blocks that a kernel which cooperates may be given.
  if (!traits.cooperates) prepared.max_block_threads = 0;
  verify(prepared);
  return prepared;
}

void tidy(Context& context, Block& body) {
  const PassRunner run(context.module, context.switches);
  const auto run_simplify = [&] { run("simplify", body, [&] { simplify(context.pool, context.givens, body); }); };
  run("remove_jumps", body, [&] { remove_jumps(context.pool, body); });
  run_simplify();
  // Shared loads make checks and addresses equal, and leave arms light enough to convert; the simplifier sees to that.
  const size_t before = count_statements(body);
  const bool branches = contains(body, Kind::If);
  run("share_loads", body, [&] { share_loads(context, body); });
  run("overwrite_stores", body, [&] { overwrite_stores(context, body); });
  run("convert_branches", body, [&] { convert_branches(context.pool, body); });
  if (branches || count_statements(body) != before) run_simplify();
}

}  // namespace cudapy::opt
