#include "compiler/pipeline/readings.h"

#include <utility>

#include "compiler/passes/control_flow.h"
#include "compiler/passes/memory.h"
#include "compiler/passes/simplify.h"
#include "compiler/pipeline/pipeline.h"
#include "compiler/schedule/narrow_totals.h"

namespace cudapy::opt {

using namespace ir;

namespace {

// For a body with no counted loop. It has no reason if there is no other loop either.
Refusal refusal_of_while(const Block& body) {
  Refusal refusal;
  walk(body, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::Loop && !stmt.no_unroll && refusal.reason.empty())
      refusal = {stmt.span, Refusal::kUncounted};
  });
  return refusal;
}

}  // namespace

bool unroll_short(Context& context, Block& body, Unrolling unrolling) {
  const PassRunner run(context.module, context.switches);
  for (bool unrolled = false;; unrolled = true) {
    bool changed = false;
    run("unroll_short_loops", body, [&] { changed = unroll_short_loops(context, body, unrolling); });
    if (!changed) return unrolled;
    tidy(context, body);
  }
}

Readings::Readings(Context& context, const ThreadCounts& counts)
    : context_(context), counts_(counts), unrolled_(find(Unrolling::Short)) {
  if (const auto* refusal = std::get_if<Refusal>(&unrolled_.path); refusal != nullptr && refusal->is_for_inner_loop) {
    Found wider = find(Unrolling::Inner);
    if (std::holds_alternative<MainPath>(wider.path)) wider_ = std::move(wider);
  }
  if (found_for(Reading::Unrolled).is_unrolled) nested_ = find(Unrolling::None);
}

const Readings::Found& Readings::found_for(Reading reading) const {
  if (nested_ && (reading == Reading::Nested || (reading == Reading::Swept && !unrolled_.swept))) return *nested_;
  return wider_ && reading != Reading::Swept ? *wider_ : unrolled_;
}

Summaries Readings::summaries(bool reorder) const {
  Summaries summaries;
  const auto add = [&](Reading reading, MainPath path) -> Summary& {
    // Under `reorder`, NumPy's sums would have been plain ones.
    for (Phase& phase : path.phases)
      phase.next = reorder == context_.module.reorder ? phase.next : usual_steps(phase, phase.next);
    Summary& summary = summaries[reading].emplace(context_.pool, context_.givens, std::move(path), reorder);
    summary.is_merged = found_for(reading).is_merged;
    return summary;
  };
  if (const auto* path = std::get_if<MainPath>(&found_for(Reading::Unrolled).path);
      path != nullptr && !add(Reading::Unrolled, *path).reuse) {
    if (std::optional<MainPath> prefaced = with_preface(context_.pool, *path))
      add(Reading::Prefaced, std::move(*prefaced));
    if (std::vector<Table> chain = as_chain(context_.pool, *path); !chain.empty()) {
      Summary& last = add(Reading::Chained, chain.back().path);
      chain.pop_back();
      last.earlier = std::move(chain);
    }
  }
  if (const auto* path = nested_ ? std::get_if<MainPath>(&nested_->path) : nullptr) add(Reading::Nested, *path);
  if (const std::optional<SweptNest>& swept = found_for(Reading::Swept).swept)
    add(Reading::Swept, swept->table).outer = swept->outer;
  return summaries;
}

Readings::Found Readings::find(Unrolling unrolling) {
  const PassRunner run(context_.module, context_.switches);
  Report before = context_.report;
  Found found;
  Block body = Substitution(context_.pool).clone(context_.module.kernel().body);
  for (Stmt& stmt : body.statements) {
    if (stmt.likely) walk(Branch(stmt).otherwise(), [](Stmt& seldom) { seldom.no_unroll = is_loop(seldom); });
  }
  const auto count_loops = [&] {
    int loops = 0;
    walk(body, [&](const Stmt& stmt) { loops += stmt.kind == Kind::For && !stmt.no_unroll; });
    return loops;
  };
  const int loops = count_loops();
  run("widen_limits", body, [&] { widen_limits(context_, body); });
  unroll_short(context_, body, unrolling);
  found.is_unrolled = count_loops() != loops;
  if (count_loops() != 0) {
    run("hoist_checks", body, [&] { hoist_checks(context_, body); });
    tidy(context_, body);
    unroll_short(context_, body, unrolling);
    found.is_unrolled |= count_loops() != loops;
    run("remove_unread_arrays", body, [&] { remove_unread_arrays(body); });
    run("carry_cells", body, [&] { carry_cells(context_, body); });
    tidy(context_, body);
    run("remove_dead_code", body, [&] { remove_dead_code(body); });
    run("merge_nests", body, [&] { found.is_merged = merge_nests(context_, body); });
  }
  found.path =
      count_loops() != 0 ? find_main_path(context_.pool, context_.facts, counts_, body) : refusal_of_while(body);
  if (auto* path = std::get_if<MainPath>(&found.path)) {
    narrow_totals(context_, *path);
  } else if (std::get<Refusal>(found.path).is_for_inner_loop && unrolling != Unrolling::Inner) {
    found.swept = find_swept_nest(context_.pool, context_.facts, counts_, body);
  }
  found.report = std::exchange(context_.report, std::move(before));
  return found;
}

}  // namespace cudapy::opt
