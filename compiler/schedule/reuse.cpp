#include "compiler/schedule/reuse.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/ir/operands.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;
using Masks = std::array<uint32_t, 2>;

// The two largest sets of axes such that no load depends on both, and some load depends on each.
Masks split_axes(const std::vector<uint32_t>& loads, uint32_t free) {
  Masks best{};
  for (uint32_t first = free; first != 0; first = (first - 1) & free) {
    uint32_t second = free & ~first;
    for (const uint32_t load : loads) second &= (load & first) != 0 ? ~load : ~0U;
    const auto is_used = [&](uint32_t side) {
      return std::ranges::any_of(loads, [&](uint32_t load) { return (load & side) != 0; });
    };
    if (is_used(first) && is_used(second) && std::popcount(first | second) > std::popcount(best[0] | best[1]))
      best = {first, second};
  }
  return best;
}

void choose_direction(const MainPath& path, Reuse::Side& side) {
  const Expr counter = path.phases[0].counter;
  std::vector<Expr> values;
  for (const Term& term : side.terms) values.push_back(term.value);
  std::vector<Cell> cells = path.cells_in(values);
  std::erase_if(cells, [&](const Cell& cell) {
    const uint32_t sources = path.sources_of(cell.offset);
    return (sources & kCounter) == 0 || std::ranges::none_of(side.axes, [&](int axis) { return sources >> axis & 1; });
  });
  const ThreadAxis& fastest = path.axes[side.axes[0]];
  side.along_loop = std::ranges::none_of(cells, [&](const Cell& cell) { return is_along(cell, fastest); });
  if (cells.empty() || (!side.along_loop && side.axes.size() > 1)) return;
  side.run = 4;
  for (const Cell& cell : cells) {
    const bool is_dense = step_of(cell, side.along_loop ? counter : fastest.spellings[0]) == 1;
    const int64_t widest = cell.array->alignment_bytes / size_bytes(cell.pointer->type.scalar);
    side.run = std::min(side.run, is_dense && cell.array->whole_windows ? std::max<int64_t>(widest, 1) : 1);
  }
}

// The device's own minimum takes one instruction where Python's takes two. It differs only if it starts from a NaN, or
// in choosing -0 after +0. So does its maximum, in choosing +0 after -0, which no start of +0 or more can show.
void quicken_extreme(Pool& pool, const Phase& phase, Reuse& reuse) {
  const Expr kept = phase.carried[0];
  const Expr next = reuse.next[0];
  if (kept->type != kFloat32 || next->operands.size() < 2) return;
  const Expr offered = (*next)[1];
  if (offered->type != kFloat32) return;
  const auto is = [&](Op op, Expr wins) {
    return next == pool.make(op, {kept, offered}) || next == pool.select(wins, offered, kept);
  };
  Dependence carries;
  carries.add(kept);
  const Expr start = phase.initial[0];
  if (carries(offered)) return;
  if (is(Op::Min, pool.less(offered, kept))) {
    reuse.next[0] = pool.math(Math::Fmin, kFloat32, {kept, offered});
    const Expr negative_zero = pool.integer(INT32_MIN, kInt32);
    reuse.accepts = pool.both(pool.equal(start, start),
                              pool.make(Op::NotEqual, {pool.bitcast(phase.results[0], kInt32), negative_zero}));
  } else if (const double least = as_real(start).value_or(-1);
             least >= 0 && !std::signbit(least) && is(Op::Max, pool.less(kept, offered))) {
    reuse.next[0] = pool.math(Math::Fmax, kFloat32, {kept, offered});
  }
}

bool has_several_reading_loops(const MainPath& path) {
  return path.phases.size() > 1 && std::ranges::all_of(path.phases, [&](const Phase& phase) {
           return phase.writes.empty() && phase.writes_before.empty() && as_integer(phase.stays) == 1 &&
                  path.sources_of(phase.iterations) == 0;
         });
}

}  // namespace

std::optional<Reuse> find_reuse(Pool& pool, const MainPath& path) {
  const Phase& phase = path.phases[0];
  const uint32_t length = phase.slants_with >= 0 ? 0 : path.sources_of(phase.iterations);
  if (!has_one_reading_loop(path)) return std::nullopt;
  std::vector<uint32_t> loads;
  for (const Cell& cell : path.cells_in(phase.next)) {
    const uint32_t sources = path.sources_of(cell.offset);
    if ((sources & kCounter) != 0) loads.push_back(sources & kAnyAxis);
  }
  uint32_t all = 0;
  for (const int axis : path.axes_in(kAnyAxis)) all |= uint32_t{1} << axis;
  Masks masks = split_axes(loads, all & ~length);
  if (masks[0] == 0) {
    // A costly function serves as well as a load, as in a Fourier sum.
    visit_nodes(Block{{}, phase.next}, [&](Expr e) {
      const uint32_t sources = e->op == Op::Math ? path.sources_of(e) : 0;
      if ((sources & (kCounter | kCarried)) == kCounter && (sources & all) != all) loads.push_back(sources & kAnyAxis);
    });
    masks = split_axes(loads, all & ~length);
  }
  if (masks[0] == 0) return std::nullopt;
  const uint32_t slant = phase.slants_with >= 0 ? uint32_t{1} << phase.slants_with : 0;
  if (slant != 0 && masks[0] != slant && masks[1] != slant) return std::nullopt;
  const bool is_swept = path.swept_axis >= 0;
  const int stored = is_swept ? path.swept_axis : stored_axis(pool, path, path.axes_in(masks[0] | masks[1]));
  if ((masks[0] >> stored & 1) != 0) std::swap(masks[0], masks[1]);
  if (is_swept && masks[1] != uint32_t{1} << stored) return std::nullopt;

  Reuse reuse{.batch = path.axes_in(all & ~(masks[0] | masks[1])), .next = phase.next, .accepts = pool.boolean(true)};
  const std::vector<Term> terms = cut_terms(pool, reuse.next, [&](Expr e) {
    const uint32_t sources = path.sources_of(e);
    // There are too few predicates to hold a condition for each row or column.
    const bool is_guard = e->type.is_bool() && (sources & kCarried) == 0 && (sources & (masks[0] | masks[1])) != 0;
    // A change of sign is free where the term is used.
    if ((!is_guard && !is_worth_sharing(path, e)) || (e->op == Op::Neg && e->type.is_float())) return -1;
    return (sources & masks[1]) == 0 ? 0 : (sources & masks[0]) == 0 ? 1 : -1;
  });
  for (const Term& term : terms) reuse.sides[term.group].terms.push_back(term);
  for (const int number : {0, 1}) {
    Reuse::Side& side = reuse.sides[number];
    side.mask = masks[number];
    side.axes = path.axes_in(side.mask);
    for (const uint32_t axes : axes_of_carried(path, phase)) side.varies.push_back((axes & side.mask) != 0);
    std::stable_partition(side.axes.begin(), side.axes.end(), [&](int axis) { return axis == stored; });
    choose_direction(path, side);
  }
  if (terms.size() == 2 && terms[0].group != terms[1].group && reuse.next.size() == 1) {
    const Expr sum = reuse.next[0];
    std::vector<Expr> operands = sum->operands;
    for (size_t i = 0; i + 1 < operands.size(); ++i) {
      reuse.subtracts ^= operands[i]->op == Op::Neg;
      if (operands[i]->op == Op::Neg) operands[i] = (*operands[i])[0];
    }
    reuse.suits_matrix_units = sum->op == Op::Fma && sum->type == kFloat64 &&
                               operands == std::vector{terms[0].name, terms[1].name, phase.carried[0]};
  }
  if (reuse.next.size() == 1 && !is_swept) quicken_extreme(pool, phase, reuse);
  reuse.is_triangular = slant != 0 || std::ranges::any_of(path.conditions, [&](Expr condition) {
                          const uint32_t sources = path.sources_of(condition);
                          return (condition->op == Op::Less || condition->op == Op::LessEqual) &&
                                 (*condition)[0]->operands.empty() && (*condition)[1]->operands.empty() &&
                                 (sources & masks[0]) != 0 && (sources & masks[1]) != 0;
                        });
  return reuse;
}

std::optional<MainPath> with_preface(Pool& pool, MainPath path) {
  if (!has_several_reading_loops(path)) return std::nullopt;
  path.preface.assign(path.phases.begin(), path.phases.end() - 1);
  path.phases.erase(path.phases.begin(), path.phases.end() - 1);
  for (const Phase& phase : path.preface) {
    const std::vector<uint32_t> axes = axes_of_carried(path, phase);
    for (size_t i = 0; i < axes.size(); ++i) path.leaf_sources[phase.results[i]] = axes[i];
    path.known_sources = {};
  }
  const std::optional<Reuse> reuse = find_reuse(pool, path);
  if (!reuse) return std::nullopt;
  const auto has_both_sides = [&](Expr e) {
    return std::ranges::all_of(reuse->sides,
                               [&](const Reuse::Side& side) { return (path.sources_of(e) & side.mask) != 0; });
  };
  Dependence uses_result;
  for (const Phase& phase : path.preface) {
    uses_result.add(phase.results);
    for (const Expr result : phase.results) path.prefaced.emplace_back(result, result);
    // Another of the user's threads may change what it reads, between two real threads that both compute a result.
    const auto is_written = [](const Cell& cell) { return cell.array->written; };
    if (std::ranges::any_of(phase.results, has_both_sides) ||
        std::ranges::any_of(path.cells_in(phase.next), is_written))
      return std::nullopt;
  }
  const auto group_of = [&](Expr e) {
    const bool is_fixed = (path.sources_of(e) & (kCounter | kCarried | kWrittenArray)) == 0 && !has_both_sides(e);
    return is_fixed && e->type.is_float() && !e->operands.empty() && uses_result(e) ? 0 : -1;
  };
  for (const Term& term : cut_terms(pool, path.phases[0].next, group_of)) {
    path.leaf_sources[term.name] = path.sources_of(term.value) & kAnyAxis;
    path.prefaced.emplace_back(term.name, term.value);
  }
  return path;
}

std::vector<Table> as_chain(Pool& pool, const MainPath& path) {
  if (!has_several_reading_loops(path)) return {};
  std::vector<Table> chain;
  Dependence is_spent;
  for (const Phase& phase : path.phases) {
    const auto uses_result = [&](Expr e) { return (path.sources_of(e) & kResult) != 0; };
    if (std::ranges::any_of(phase.next, uses_result) || std::ranges::any_of(phase.reads, uses_result)) return {};
    MainPath one = path;
    one.phases = {phase};
    for (const Table& earlier : chain) {
      for (const Expr result : earlier.path.phases[0].results) one.leaf_sources[result] = kResult | kAnyAxis;
    }
    one.known_sources = {};
    std::optional<Reuse> reuse = find_reuse(pool, one);
    if (!reuse || as_integer(reuse->accepts) != 1) return {};
    for (const int side : {0, 1}) {
      if (!chain.empty() && reuse->sides[side].axes != chain[0].reuse.sides[side].axes) return {};
    }
    if (&phase != &path.phases.back()) is_spent.add(phase.results);
    chain.push_back({std::move(one), std::move(*reuse)});
  }
  const bool is_used_later = is_spent(path.stays_to_end) || uses_node(path.rest, [&](Expr e) { return is_spent(e); });
  return is_used_later ? std::vector<Table>() : chain;
}

}  // namespace cudapy::opt
