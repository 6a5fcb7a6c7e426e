#include "compiler/schedule/apply/apply.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/schedule/apply/multiply_narrow.h"
#include "compiler/schedule/apply/share_rows.h"
#include "compiler/schedule/apply/slide_windows.h"
#include "compiler/schedule/apply/stage_tiles.h"
#include "compiler/schedule/apply/sweep_tiles.h"
#include "compiler/schedule/apply/write_patches.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// What the step that puts the parts of a table together can hold in `kSharedBytesOfLastStep`, with room to spare.
constexpr size_t kMostSplitTotals = 16;

class Applier {
 public:
  Applier(Context& context, const Summary& summary, const Schedule& schedule)
      : context_(context), summary_(summary), path_(summary.path), span_(path_.phases[0].span), draft_(context, span_) {
    if (schedule.parts == 1) return;
    partials_.emplace(draft_, path_, summary.folds, schedule.parts);
    for (const Phase& phase : path_.phases)
      context.report.say(phase.span,
                         fmt::format("the loop is cut into {} parts, for different blocks", schedule.parts));
  }

  Mapping operator()(const StagedTiles& tiles) {
    const Reuse& reuse = summary_.reuse.value();
    if (summary_.outer) return sweep(tiles, reuse, *summary_.outer);
    for (const Phase& phase : path_.preface)
      context_.report.say(phase.span, "the loop runs once for each row or column of a block's threads");
    context_.report.set_summary(fmt::format("tuned: a block runs {} x {} of your threads, and each real thread {} x {}",
                                            tiles.covered(0), tiles.covered(1), tiles.each[0], tiles.each[1]));
    if (tiles.on_matrix_units) context_.report.say(span_, "uses the float64 matrix units, where the GPU has them");
    for (const Table& table : summary_.earlier) report_staged(table.path, table.reuse);
    report_staged(path_, reuse);
    accept(reuse.accepts);
    return of_table(tiles, [&] {
      return stage_tiles(draft_, path_, reuse, summary_.earlier, summary_.folds[0], tiles, partials());
    });
  }

  Mapping operator()(const NarrowTiles& tiles) {
    const Reuse& reuse = summary_.reuse.value();
    const NarrowProduct& product = summary_.narrow.value();
    context_.report.set_summary(
        fmt::format("tuned: a block runs {} x {} of your threads", tiles.covered(0), tiles.covered(1)));
    context_.report.say(span_, product.has_floats()
                                   ? "the matrix units add up the products of 16-bit floats, in float32"
                                   : "the matrix units add up the products of bytes");
    report_staged(path_, reuse);
    const Expr sum = path_.phases[0].results[0];
    if (product.is_guarded && product.has_floats()) accept(context_.pool.equal(sum, sum));
    return of_table(tiles, [&] { return multiply_narrow(draft_, path_, reuse, product, tiles, partials()); });
  }

  Mapping operator()(const SharedRows& rows) {
    context_.report.set_summary(fmt::format("tuned: {} real threads share the loops of each of yours", rows.lanes()));
    for (size_t i = 0; i < summary_.folds.size(); ++i) {
      context_.report.say(
          path_.phases[i].span,
          summary_.folds[i].in_order
              ? "they share the loads and the arithmetic, and one does in order what builds on the iteration before"
              : "they share out the iterations");
    }
    if (rows.each_of_long > 1) context_.report.say(span_, "a whole warp takes each of the longest loops");
    if (rows.is_whole && path_.phases.size() > 1)
      context_.report.say(span_, "what it loads stays in registers for the later loops");
    context_.module.computes_both_sides = true;
    return finish(rows, share_rows(draft_, path_, summary_.folds, rows, partials()));
  }

  Mapping operator()(const Windows& windows) {
    const Sliding& sliding = summary_.sliding.value();
    context_.report.set_summary(
        fmt::format("tuned: each real thread runs {} of yours, whose windows overlap", windows.each));
    if (sliding.is_dense) report_staged(path_, sliding.terms, "a warp");
    return finish(windows, slide_windows(draft_, path_, sliding, windows));
  }

  Mapping operator()(const Patches& patches) {
    context_.report.set_summary(
        fmt::format("tuned: each real thread runs {} x {} of yours, at the edges too", patches.across, patches.down));
    return finish(patches, write_patches(draft_, path_, patches));
  }

  template <class Other>
  Mapping operator()(const Other& /*other*/) {
    throw InternalError("a schedule that shares no loop is applied to one");
  }

 private:
  Partials* partials() { return partials_ ? &*partials_ : nullptr; }

  Mapping sweep(const StagedTiles& tiles, const Reuse& reuse, const MainPath& outer) {
    context_.report.set_summary(
        fmt::format("tuned: a block runs {} of your threads, and shares their inner loops", tiles.covered(0)));
    context_.report.say(
        outer.phases[0].span,
        fmt::format("the inner loops of {} iterations run together, and the rest follows in order", tiles.covered(1)));
    report_staged(path_, reuse);
    return finish(tiles, sweep_tiles(draft_, path_, outer, reuse, tiles));
  }

  /// A thread whose results fail this leaves the path.
  void accept(Expr results) { path_.stays_to_end = context_.pool.both(path_.stays_to_end, results); }

  void report_staged(const MainPath& path, const std::vector<Term>& terms, std::string_view who) {
    for (const Term& term : terms) {
      for (const Cell& cell : path.cells_in({&term.value, 1}))
        context_.report.say(path.phases[0].span,
                            fmt::format("{} loads {} once, into shared memory", who, context_.name_of(cell.pointer)));
    }
  }

  void report_staged(const MainPath& path, const Reuse& reuse) {
    for (const Reuse::Side& side : reuse.sides) report_staged(path, side.terms, "the block");
  }

  template <class Layout>
  Mapping of_table(const Layout& tiles, FunctionRef<Mapping()> run_parts) {
    if (!partials_) return finish(tiles, run_parts());
    Partials& partials = *partials_;
    Mapping of_parts;
    Mapping of_last;
    draft_.when(
        context_.pool.equal(partials.step(), draft_.number(0)), [&] { of_parts = run_parts(); },
        [&] { of_last = finish_parts(draft_, path_, summary_.folds, tiles.block_threads(), partials); });
    return finish(tiles, partials.mapping(of_parts, of_last));
  }

  template <class Layout>
  Mapping finish(const Layout& layout, const Mapping& mapping) {
    context_.module.kernel().body = draft_.finish();
    context_.module.max_block_threads = static_cast<int>(layout.block_threads());
    context_.module.resident_blocks = static_cast<int>(layout.resident);
    return mapping;
  }

  Context& context_;
  const Summary& summary_;
  MainPath path_;
  Span span_;
  Draft draft_;
  std::optional<Partials> partials_;
};

}  // namespace

bool is_legal(const Schedule& schedule, const Summary& summary, const Facts& facts) {
  const bool is_split = schedule.parts > 1;
  if (!most_positions(facts.launch, summary.path) || (is_split && !can_split(summary.path, summary.folds)))
    return false;
  const auto* tiles = schedule.as<StagedTiles>();
  if (schedule.reading > Reading::Nested && (tiles == nullptr || is_split || !summary.reuse)) return false;
  if (summary.outer) return can_sweep(*tiles, summary.path, *summary.reuse, facts.target);
  if (const auto* rows = schedule.as<SharedRows>()) return is_legal(*rows, summary.path, summary.folds, schedule.parts);
  if (const auto* windows = schedule.as<Windows>())
    return summary.sliding && !is_split && is_legal(*windows, *summary.sliding);
  if (const auto* patches = schedule.as<Patches>()) return !is_split && is_legal(*patches, summary.path);
  const Fold& fold = summary.folds[0];
  if (is_split && (!fold.selections.empty() || fold.totals.size() > kMostSplitTotals)) return false;
  if (const auto* narrow = schedule.as<NarrowTiles>()) return summary.narrow && is_legal(*narrow, facts.target);
  return tiles != nullptr && summary.reuse &&
         is_legal(*tiles, summary.path, *summary.reuse, summary.earlier, facts.target);
}

Mapping apply(Context& context, const Summary& summary, const Schedule& schedule) {
  return std::visit(Applier(context, summary, schedule), schedule.layout);
}

}  // namespace cudapy::opt
