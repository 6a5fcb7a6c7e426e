#include "compiler/schedule/candidates.h"

#include "compiler/analysis/weight.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/policy.h"

namespace cudapy::opt {
namespace {

void add_windows(const Summary& summary, const Facts& facts, Candidates& to) {
  const LaunchFacts& launch = facts.launch;
  constexpr int kLeastThreadBits = 17;
  constexpr int64_t kLeastWork = 1 << 24;
  constexpr int64_t kNarrowestWindow = 12;
  constexpr int64_t kLongestUnrolled = 600;
  if (!summary.sliding) return;
  const Sliding& sliding = *summary.sliding;
  const Phase& phase = summary.path.phases[0];
  const int64_t width = length_of(phase.inner_count, facts);
  const int64_t weight = std::max(weight_of(sliding.next), 1);
  const int64_t registers = registers_for(phase.carried) + bytes_of(sliding.terms) / 4;
  const int64_t most = summary.path.axes[sliding.axis].most;
  if (width < 4 || weight > 100 || registers > 16 || (most != 0 && most < (sliding.is_dense ? 128 : 16))) return;
  const bool is_light = weight <= 12 && registers <= 4 && launch.thread_bits >= 20 && (most == 0 || !sliding.is_dense);
  Windows windows{.each = is_light ? 12 : 4, .depth = std::clamp<int64_t>(power_above(width), kWarp, 256)};
  windows.unroll = std::clamp<int64_t>(power_below(std::min(kLongestUnrolled / (windows.each * weight), width)), 4, 16);
  windows.resident = registers <= 2 ? 8 : 4;
  // A tile of unshared threads does better with a window that can be written out whole.
  const int64_t taps = ir::as_integer(phase.iterations).value_or(kLongestLoop);
  const bool is_small = phase.outer != nullptr ? taps * (weight + 1) <= 300 : taps < 24 || taps * (weight + 1) <= 66;
  const bool is_large = launch.thread_bits >= kLeastThreadBits &&
                        power_of_two(launch.thread_bits) * length_of(phase.iterations, facts) >= kLeastWork;
  (is_large && width >= kNarrowestWindow && !is_small ? to.likely : to.possible).push_back({windows});
}

void add_patches(const Summary& summary, const Context& context, Candidates& to) {
  constexpr int64_t kHeaviestPatch = 1000;
  constexpr int kHeaviestRest = 60;
  const MainPath& path = summary.path;
  const Phase& phase = path.phases[0];
  const std::vector<int> axes = path.axes_in(kAnyAxis);
  if (!as_integer(phase.iterations) || axes.size() < 2 || !context.facts.launch.many_threads ||
      weight_of(path.rest) > kHeaviestRest)
    return;
  // A guard on the counter alone decides itself once the loop is written out.
  const int64_t weight = length_of(phase.iterations, context.facts) * std::clamp(weight_of(phase.next) / 4, 2, 50);
  const int64_t copies = power_below(std::min<int64_t>(kHeaviestPatch / weight, 16));
  const int64_t width = path.axes[stored_axis(context.pool, path, axes)].most;
  // Without edges to meet, unshared threads do better, unless the planes are tiny.
  const auto meets_edge = [&](ir::Expr e) {
    const bool is_cut = e->op == ir::Op::Select || e->op == ir::Op::Min || e->op == ir::Op::Max;
    const uint32_t sources = is_cut ? path.sources_of((*e)[0]) : 0;
    return (sources & (kCounter | kRead | kCarried)) == kCounter && (sources & kAnyAxis) != 0;
  };
  std::vector<ir::Expr> used = phase.next;
  for (const Cell& cell : path.cells_in(phase.next)) used.push_back(cell.offset);
  const bool is_tiny = width <= 16;
  const bool is_likely = width != 0 && phase.outer != nullptr && (is_tiny || ir::uses_node({{}, used}, meets_edge));
  if (copies >= 4)
    (is_likely ? to.likely : to.possible).push_back({Patches{width != 0 && is_tiny ? 2 : 4, copies / 4}});
}

}  // namespace

Candidates candidates(const Summaries& summaries, const Context& context) {
  const Facts& facts = context.facts;
  Candidates all;
  const auto add = [&](Reading reading, FunctionRef<void(const Summary&, Candidates&)> policy) {
    const Summary* summary = summaries.of(reading);
    if (summary == nullptr) return;
    // Many atomics cost more than the loops, unless they are combined.
    if (facts.launch.thread_bits > kFewThreadBits && contains(summary->path.rest, ir::Kind::Atomic)) return;
    Candidates more;
    policy(*summary, more);
    for (const Schedule& each : more.likely) all.likely.push_back({each.layout, each.parts, reading});
    for (const Schedule& each : more.possible) all.possible.push_back({each.layout, each.parts, reading});
  };
  const Summary* unrolled = summaries.of(Reading::Unrolled);
  const Summary* nested = summaries.of(Reading::Nested);
  for (const Reading reading : {Reading::Nested, Reading::Unrolled})
    add(reading, [&](const Summary& summary, Candidates& to) { add_narrow_tiles(summary, facts, to.likely); });
  // Many terms to an iteration run no faster than the nest that they came from, and take twice as long to compile.
  const bool prefers_nested = (nested != nullptr && nested->is_merged) ||
                              (unrolled != nullptr && unrolled->reuse && unrolled->reuse->sides[0].terms.size() > 9);
  std::array order = {Reading::Unrolled, Reading::Nested, Reading::Prefaced, Reading::Chained};
  if (prefers_nested) std::swap(order[0], order[1]);
  for (const Reading reading : order)
    add(reading, [&](const Summary& summary, Candidates& to) { add_tiles(summary, facts, to.likely); });
  add(Reading::Swept, [&](const Summary& summary, Candidates& to) { add_sweeps(summary, facts, to); });
  add(nested != nullptr ? Reading::Nested : Reading::Unrolled, [&](const Summary& summary, Candidates& to) {
    if (!summary.is_merged) add_patches(summary, context, to);
    add_windows(summary, facts, to);
  });
  add(nested != nullptr && nested->is_merged ? Reading::Nested : Reading::Unrolled,
      [&](const Summary& summary, Candidates& to) { add_rows(summary, context, to); });
  return all;
}

}  // namespace cudapy::opt
