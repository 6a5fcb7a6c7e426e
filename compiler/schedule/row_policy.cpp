// How many lanes should serve a row, and how they should lie.

#include "compiler/analysis/polynomial.h"
#include "compiler/analysis/weight.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/policy.h"

namespace cudapy::opt {
namespace {

using namespace ir;

/// What the loops do.
struct RowWork {
  /// A loop walks along memory in which the next thread is far away; across memory in which it is near.
  bool along = false;
  bool across = false;
  /// An array is walked by more than one loop.
  bool repeats = false;
  bool writes = false;
  bool gathers = false;
  /// The weights of the heaviest step that must be in order, and of an iteration of every loop.
  int step = 0;
  int iteration = 0;
  /// The most that any loop has.
  int64_t terms = 0;  ///< In words.
  int64_t streams = 1;
  int64_t registers = 1;
  int64_t carried = 0;  ///< Floats.
  int64_t element_bytes = 1;
  int64_t length = 1;
};

// Whether a thread's step is an argument other than the loop's length, as in a filter that keeps every nth output.
bool is_strided_window(const Polynomial::Term& term, const Phase& phase, const Facts& facts) {
  constexpr int64_t kWidestWindow = 64;
  return term.degree() == 2 && length_of(phase.iterations, facts) <= kWidestWindow &&
         std::ranges::any_of(facts.integers, [&](const Facts::Integer& integer) {
           Dependence uses;
           uses.add(integer.slot);
           return !integer.is_loop_extent && !uses(phase.iterations) && (uses(term.atoms[0]) || uses(term.atoms[1]));
         });
}

void note_cells(const MainPath& path, const Phase& phase, const Facts& facts, std::vector<const Facts::Array*>& walked,
                RowWork& work) {
  Polynomials polynomials;
  // A few threads along an axis find what they share in the cache.
  constexpr int64_t kShortAxis = 8;
  std::vector<int> axes = path.axes_in(kAnyAxis);
  const auto is_short = [&](int axis) { return path.axes[axis].most != 0 && path.axes[axis].most <= kShortAxis; };
  if (!std::ranges::all_of(axes, is_short)) std::erase_if(axes, is_short);
  uint32_t long_axes = 0;
  for (const int axis : axes) long_axes |= uint32_t{1} << axis;
  const auto earlier = walked;
  int64_t streams = 0;
  for (const Cell& cell : cells_of(path, phase)) {
    const uint32_t sources = path.sources_of(cell.offset);
    if ((sources & kCounter) == 0) continue;
    if ((sources & long_axes) == 0) continue;
    work.gathers |= !path.cells_in({&cell.offset, 1}).empty() && !is_along(cell, phase.inner);
    const bool is_near = std::ranges::any_of(polynomials(cell.offset).terms(), [&](const Polynomial::Term& term) {
      const uint32_t of_term = path.sources_of(term.atoms[0]);
      if (is_strided_window(term, phase, facts)) return true;
      return term.degree() == 1 && std::abs(term.coefficient) <= kLongestStep && (of_term & long_axes) != 0 &&
             (of_term & kRead) == 0;
    });
    const bool is_own = (sources & long_axes) == long_axes;
    work.across |= is_near && !is_along(cell, phase.inner);
    work.along |= !is_near && is_own && is_along(cell, phase.inner);
    work.repeats |= std::ranges::count(earlier, cell.array) > 0;
    walked.push_back(cell.array);
    work.element_bytes = std::max<int64_t>(work.element_bytes, size_bytes(cell.pointer->type.scalar));
    streams += std::max(size_bytes(cell.pointer->type.scalar) / 4, 1);
  }
  work.streams = std::max(work.streams, streams);
}

RowWork work_of(const Summary& summary, const Facts& facts) {
  RowWork work;
  std::vector<const Facts::Array*> walked;
  for (size_t i = 0; i < summary.folds.size(); ++i) {
    const Phase& phase = summary.path.phases[i];
    note_cells(summary.path, phase, facts, walked, work);
    std::vector<Expr> values = phase.next;
    for (const Write& write : phase.writes) values.push_back(write.value);
    work.iteration += weight_of(values);
    if (summary.folds[i].in_order)
      work.step = std::max(work.step, weight_of(usual_steps(phase, summary.folds[i].steps)));
    work.terms = std::max(work.terms, summary.folds[i].bytes / 4);
    work.registers = std::max(work.registers, registers_for(phase.carried) + registers_for(phase.reads));
    work.carried = std::max<int64_t>(work.carried,
                                     std::ranges::count_if(phase.carried, [](Expr e) { return e->type.is_float(); }));
    work.length = std::max(work.length, power_above(length_of(phase.iterations, facts)));
    work.writes |= !phase.writes.empty();
  }
  return work;
}

/// Whether the launch's facts bound every loop's length by `work.length`.
bool has_known_length(const MainPath& path, const Context& context) {
  return std::ranges::all_of(path.phases, [&](const Phase& phase) {
    const Polynomial stop = Polynomials()(phase.iterations) + phase.misalignment;
    if (stop.as_constant()) return phase.misalignment == 0;
    return stop.terms().size() == 1 && stop.constant() <= 0 &&
           std::ranges::count(context.traits.loop_limits, stop.without_constant().to_expr(context.pool)) != 0;
  });
}

void set_resident(SharedRows& rows, int64_t registers) {
  rows.resident = std::max<int64_t>(kMaxBlockThreads / (registers > 32 ? 2 : 1) / rows.block_threads(), 1);
}

void add_ragged(const RowWork& work, std::vector<Schedule>& to) {
  // A warp takes as long as its longest row, so it should have few.
  const int64_t near = work.carried > 2 ? 4 : work.length >= 128 ? 16 : 8;
  SharedRows rows{.near = near, .rows = kWarp / near, .each = 4, .resident = 32, .each_of_long = 8};
  to.push_back({rows});
  rows.each_of_long = 1;
  to.push_back({rows});
}

void add_in_order(const RowWork& work, const MainPath& path, const LaunchFacts& launch, std::vector<Schedule>& to) {
  constexpr int kFullDeviceBits = 17;
  // With more to fold than this, waiting for the fold costs more than reading the row again.
  const bool keeps_in_cache =
      work.repeats && (work.writes || ((work.terms == 1 || work.carried == 1) && work.step <= 2));
  // The more there is to do in order, the more rows a warp should do it for at once.
  const bool is_light =
      work.step <= 4 && work.length >= 256 &&
      (keeps_in_cache || work.writes || is_ragged(path) || (work.terms == 1 && launch.thread_bits < 16));
  SharedRows rows{.near = is_light                               ? 8
                          : work.step <= (work.repeats ? 12 : 4) ? 4
                                                                 : 2,
                  .each = work.iteration > 200 ? 4
                          : work.terms > 2     ? 8
                                               : 16};
  if (work.across && !work.along) {
    rows.near = 1;
    if (work.terms > 1) rows.each = std::min<int64_t>(rows.each, 8);
  }
  rows.near = std::min(rows.near, work.length / 16);
  rows.rows = std::min(kWarp / rows.near, power_of_two(launch.thread_bits - 7));
  // Few blocks would not share out evenly among the processors.
  if (rows.near == 1) rows.rows = std::clamp<int64_t>(rows.rows, 8, launch.thread_bits <= 13 ? 16 : kWarp);
  if (rows.near > 1) rows.near = kWarp / rows.rows;
  // Many lanes to a row fill the device from few rows, and keep few rows in the cache between their loops. Too many
  // leave too few rows being folded at once.
  int64_t lanes = power_of_two(kFullDeviceBits - launch.thread_bits - (rows.near > 1 && rows.near < 8 ? 1 : 0));
  if (keeps_in_cache) {
    const int64_t bytes = work.length * work.element_bytes * (path.reads_written_arrays ? 2 : 1);
    lanes = std::max(lanes, std::clamp<int64_t>(bytes / 256, work.length >= 512 ? 16 : 1, work.writes ? 64 : 32));
  }
  if (is_ragged(path)) lanes = rows.near;
  lanes = std::min({lanes, work.length / rows.each, 512 / rows.rows});
  rows.far = std::max<int64_t>({lanes / rows.near, kWarp / (rows.near * rows.rows), 1});
  if (rows.far == 1) rows.rows *= 2;
  for (; rows.block_threads() >= kWarp; (rows.each > 4 ? rows.each : rows.far) /= 2) {
    // Few lanes to a row measured better with registers to spare.
    set_resident(rows, rows.near > 1 && rows.lanes() <= 16 ? 64 : 2 * rows.each * work.terms);
    to.push_back({rows});
  }
}

/// With this many lanes to a row, side by side.
SharedRows rows_along(int64_t lanes, int64_t each) {
  constexpr int64_t kSmallestBlock = 128;
  const int64_t near = std::clamp<int64_t>(lanes, 1, kWarp);
  const int64_t far = std::max<int64_t>(lanes / near, 1);
  return {.near = near, .rows = far > 1 ? 1 : kSmallestBlock / near, .far = far, .each = each};
}

void add_whole(const RowWork& work, std::vector<Schedule>& to) {
  constexpr int64_t kMostLanes = 512;
  const int64_t each = work.iteration > 200 || work.streams > 2 ? 8 : 16;
  if (work.length > kMostLanes * each) return;
  SharedRows rows = rows_along(work.length / each, each);
  rows.is_whole = true;
  set_resident(rows, each * work.streams);
  to.push_back({rows});
}

void add_apart(const RowWork& work, const LaunchFacts& launch, std::vector<Schedule>& to) {
  // Several times what fills the device, so that it stays full to the end.
  constexpr int64_t kManyRealThreads = 1 << 19;
  constexpr int64_t kLargestBlock = 256;
  const int64_t threads = power_of_two(launch.thread_bits);
  const int64_t affordable = power_below(std::min<int64_t>(32 / work.streams, 1024 / std::max(work.iteration, 1)));
  SharedRows rows;
  if (work.along || (!work.across && threads < 4 * kWarp)) {
    // Eight lanes fill a line of the cache.
    const int64_t each =
        std::min<int64_t>({affordable, 16, std::max<int64_t>({work.length / 8, power_below(4 / work.streams)})});
    const int64_t lanes = std::max<int64_t>(kManyRealThreads / threads, work.repeats ? kLargestBlock : kWarp);
    rows = rows_along(std::min({lanes, kLargestBlock, work.length / each}), each);
  } else {
    // Neighbouring rows share wide loads, or the loads that are common to all.
    rows = {.near = 1, .rows = std::min(threads, kWarp), .copies = threads >= 1024 && work.registers <= 8 ? 4 : 1};
    // What is common to all rows takes no more registers for more copies.
    const int64_t common = power_below(1024 / std::max(work.iteration, 1));
    rows.each = std::clamp<int64_t>((work.across ? affordable : 2 * common) / rows.copies, 1, work.across ? 8 : 16);
    if (work.registers > 16) rows.each = 1;
    rows.far = std::clamp<int64_t>(work.length / (4 * rows.each), 4 * kWarp / rows.rows, kLargestBlock / rows.rows);
  }
  set_resident(rows, rows.copies * (rows.each * work.streams + work.registers));
  const int64_t real_threads = threads * rows.lanes() / rows.copies;
  const int64_t parts = parts_for(real_threads, kManyRealThreads, work.length, 4 * rows.chunk());
  // A further step costs microseconds.
  if (parts >= 4) to.push_back({rows, parts});
  to.push_back({rows});
  rows.copies = 1;
  to.push_back({rows});
}

}  // namespace

void add_rows(const Summary& summary, const Context& context, Candidates& to) {
  constexpr int64_t kShortestRow = 32;
  constexpr int kHeaviestStep = 60;
  constexpr int kLightestShared = 16;
  constexpr int kHeaviestIteration = 400;
  // Up to this many threads gain from more real ones, where those need not wait for each other.
  constexpr int kSomeThreadBits = 17;
  const LaunchFacts& launch = context.facts.launch;
  const RowWork work = work_of(summary, context.facts);
  const bool in_order = any_in_order(summary.folds);
  if (work.length * (in_order ? 1 : std::min<int64_t>(work.streams, 4)) <
          (work.gathers && !is_ragged(summary.path) ? 2 : 1) * kShortestRow ||
      work.step > kHeaviestStep || (in_order && work.iteration > kHeaviestIteration))
    return;

  const int64_t shortest = work.across && launch.thread_bits >= 16           ? 2048
                           : in_order || launch.thread_bits > kFewThreadBits ? 256
                                                                             : 64;
  const bool are_few = launch.thread_bits <= (in_order ? kFewThreadBits : kSomeThreadBits) && work.length >= shortest;
  // Loads that the cache serves, and little arithmetic, leave nothing to share around a step in order.
  // A warp that has a processor to itself has nothing to hide its wait for memory behind.
  const bool is_lone = launch.thread_bits <= 12 && work.length >= 4096;
  const bool is_bound_by_steps =
      in_order && !is_lone && !work.along && !work.across && work.iteration < 4 * work.step + kLightestShared;
  std::vector<Schedule>& list =
      (are_few || (work.along && !work.across)) && !is_bound_by_steps ? to.likely : to.possible;
  const bool are_few_and_long = launch.thread_bits <= kFewThreadBits && work.length >= 1024;
  // Neighbouring rows of a triangle are about as long.
  const bool is_triangle =
      in_order && work.length >= 512 && (summary.path.sources_of(summary.path.phases[0].iterations) & kRead) == 0;
  if (is_ragged(summary.path) && !is_triangle && (in_order || !are_few_and_long)) {
    if (work.step <= 12) add_ragged(work, list);
    return;
  }
  if (!in_order && work.along && work.repeats && has_known_length(summary.path, context)) add_whole(work, list);
  in_order ? add_in_order(work, summary.path, launch, list) : add_apart(work, launch, list);
}

}  // namespace cudapy::opt
