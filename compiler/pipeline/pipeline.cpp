#include "compiler/pipeline/pipeline.h"

#include <optional>
#include <utility>

#include "compiler/ir/verify.h"
#include "compiler/passes/add_sync_sites.h"
#include "compiler/passes/batch_loads.h"
#include "compiler/passes/bind_facts.h"
#include "compiler/passes/choose_updates.h"
#include "compiler/passes/count_loops.h"
#include "compiler/passes/find_meetings.h"
#include "compiler/passes/fuse_multiply_adds.h"
#include "compiler/passes/group_checks.h"
#include "compiler/passes/hoist_checks.h"
#include "compiler/passes/inline_calls.h"
#include "compiler/passes/narrow_integers.h"
#include "compiler/passes/pass_ambient_values.h"
#include "compiler/passes/poll_waits.h"
#include "compiler/passes/raise_divisions.h"
#include "compiler/passes/recognise_indices.h"
#include "compiler/passes/remove_dead_code.h"
#include "compiler/passes/remove_jumps.h"
#include "compiler/passes/simplify.h"
#include "compiler/passes/split_addresses.h"
#include "compiler/passes/tidy.h"
#include "compiler/passes/zero_arrays.h"
#include "compiler/schedule/apply/map_threads.h"
#include "compiler/schedule/arrange_threads.h"

namespace cudapy::opt {
namespace {

using namespace ir;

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

// Keeps the user's helpers and names.
Arrangement lower_as_written(Context& context) {
  Module& module = context.module;
  bind_facts(context);
  for (Function& function : module.functions)
    simplify(context.pool, context.givens, function.body, Simplifier::Names::Keep);
  note_float64(context);
  poll_waits(context);
  pass_ambient_values(module);
  zero_arrays(context);
  const Mapping mapping = map_threads_as_given(context);
  remove_dead_code(module.kernel().body);
  context.report.set_summary("plain: the optimiser is off");
  return {mapping, context.traits.cooperates};
}

Arrangement lower_optimised(Context& context) {
  Module& module = context.module;
  inline_calls(module);
  enclose_returns(module);
  bind_facts(context);
  // Before any load is shared: a loop that waits must read afresh.
  const bool waits = poll_waits(context);
  for (Function& function : module.functions) tidy(context, function.body);
  note_float64(context);
  // Before the indices are examined and replaced, so that the kernel shows what its helpers use.
  pass_ambient_values(module);

  Block& body = module.kernel().body;
  const bool reads_block =
      !context.traits.cooperates && (!context.runs(Pass::RecogniseIndices) || recognise_indices(context.pool, body));
  const bool had_while = contains(body, Kind::Loop);
  if (context.runs(Pass::CountLoops)) count_loops(context, body);
  if (had_while || (context.traits.whole_blocks && !context.traits.cooperates)) tidy(context, body);
  zero_arrays(context);
  Arrangement arrangement{.cooperates = context.traits.cooperates};
  if (const auto reason = reason_to_keep_blocks(context, reads_block, waits)) {
    context.report.set_summary("plain: each of your threads is a real one, in your blocks, because " + *reason);
    if (context.runs(Pass::HoistChecks)) hoist_checks(context, body);
    arrangement.mapping = map_threads_as_given(context);
  } else {
    arrangement = arrange_threads(context);
  }

  for (Function& function : module.functions) {
    remove_dead_code(function.body);
    if (&function.body == &body && !context.facts.launch.for_cpu && context.runs(Pass::BatchLoads))
      batch_loads(context, body);
    if (context.runs(Pass::RaiseDivisions)) raise_divisions(context.pool, function.body);
    if (context.runs(Pass::SplitAddresses)) split_addresses(context, function.body);
    if (context.runs(Pass::NarrowIntegers)) narrow_integers(context.pool, context.givens, function.body);
    group_checks(context.pool, function.body);
  }
  if (!waits && context.runs(Pass::RestrictPointers)) restrict_pointers(context);
  return arrangement;
}

}  // namespace

void prepare(Module& checked) {
  add_sync_sites(checked);
  fuse_multiply_adds(checked);
  find_meetings(checked);
}

Lowered lower(Module prepared, const Traits& traits, const Facts& facts, Switches switches) {
  Report updates;
  choose_updates(prepared, facts.failed_separations, updates);
  const std::optional<Traits> contested =
      facts.failed_separations != 0 ? std::optional(traits_of(prepared)) : std::nullopt;
  Context context{prepared, *prepared.pool, contested ? *contested : traits, facts, switches, {}, std::move(updates)};
  const Arrangement arrangement =
      facts.launch.level == Level::AsWritten ? lower_as_written(context) : lower_optimised(context);
  verify(prepared);
  std::string report = context.report.text();
  return {std::move(prepared), arrangement.mapping, arrangement.cooperates, std::move(report)};
}

}  // namespace cudapy::opt
