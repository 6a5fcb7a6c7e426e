#include "compiler/analysis/traits.h"

#include <algorithm>

#include "compiler/analysis/data_flow.h"
#include "compiler/ir/call_graph.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

struct Uses {
  std::vector<Expr> written, accessed, updated, indices, limits, divisors, loop_limits;
  /// The stops of the loops that start at a constant.
  std::vector<Expr> lengths;
  std::vector<const Stmt*> loops;
  std::vector<Expr> positions, comparisons;
  /// Each integer that is multiplied or divided, and by what.
  std::vector<std::pair<Expr, Expr>> scalings;
};

void note_statement(const Stmt& stmt, Traits& traits, Uses& uses) {
  switch (stmt.kind) {
    case Kind::Atomic: uses.updated.push_back(Access(stmt).pointer()); [[fallthrough]];
    case Kind::Store: uses.written.push_back(Access(stmt).pointer()); [[fallthrough]];
    case Kind::Load:
      uses.accessed.push_back(Access(stmt).pointer());
      uses.indices.insert(uses.indices.end(), {Access(stmt).pointer(), Access(stmt).index()});
      break;
    case Kind::Sync: (effects_of(stmt).cooperates ? traits.cooperates : traits.has_fences) = true; break;
    case Kind::Print: traits.prints = true; break;
    case Kind::For:
      traits.has_loops = true;
      uses.loops.push_back(&stmt);
      traits.has_nested_loops = traits.has_nested_loops || contains(stmt.blocks[0], Kind::For);
      std::ranges::copy(ForLoop(stmt).range(), std::back_inserter(uses.limits));
      if (as_integer(ForLoop(stmt).step()))
        uses.loop_limits.insert(uses.loop_limits.end(), {ForLoop(stmt).start(), ForLoop(stmt).stop()});
      if (as_integer(ForLoop(stmt).start())) uses.lengths.push_back(ForLoop(stmt).stop());
      break;
    case Kind::Loop: traits.has_loops = traits.has_open_limits = true; break;
    default: break;
  }
}

void note_node(Expr e, Traits& traits, Uses& uses) {
  if (e->op == Op::Special && (e->special() == Special::BlockDim || e->special() == Special::GridDim)) {
    traits.whole_blocks = true;
  }
  if (e->op == Op::Slot && e->payload == kScratchSlot) traits.syncs_grid = true;
  const bool orders = e->op == Op::Less || e->op == Op::LessEqual;
  if ((orders || tests_fit(e->op)) && (*e)[0]->type.is_integer())
    uses.limits.insert(uses.limits.end(), e->operands.begin(), e->operands.end());
  if (orders && (*e)[0]->type == kInt64) uses.comparisons.push_back(e);
  if (e->op == Op::Axis) uses.positions.push_back((*e)[1]);
  const bool divides = e->op == Op::FloorDiv || e->op == Op::FloorMod;
  if (divides && e->type.is_integer()) uses.divisors.push_back((*e)[1]);
  if ((divides || e->op == Op::Mul) && e->type.is_integer()) uses.scalings.emplace_back((*e)[0], (*e)[1]);
  if (e->op == Op::Mul && e->type.is_integer()) uses.scalings.emplace_back((*e)[1], (*e)[0]);
}

std::vector<Expr> slots_among(std::vector<Expr> leaves) {
  std::erase_if(leaves, [](Expr leaf) { return leaf->op != Op::Slot || leaf->payload < kFirstInputSlot; });
  std::sort(leaves.begin(), leaves.end(), [](Expr a, Expr b) { return a->payload < b->payload; });
  return leaves;
}

std::vector<uint32_t> arrays_among(std::vector<Expr> roots) {
  std::vector<uint32_t> slots;
  for (const Expr slot : slots_among(std::move(roots))) slots.push_back(static_cast<uint32_t>(slot->payload));
  return slots;
}

std::vector<Expr> integers_among(std::vector<Expr> leaves) {
  std::erase_if(leaves, [](Expr leaf) { return !leaf->type.is_integer() || leaf->type.bits() < 32; });
  return slots_among(std::move(leaves));
}

bool is_term(Expr e, size_t operand) {
  if (e->op == Op::WrapIndex) return operand == 0;
  if (e->op == Op::FloorDiv || e->op == Op::FloorMod) return true;
  return e->op == Op::Add || e->op == Op::Sub || e->op == Op::Mul || e->op == Op::Axis || e->op == Op::Advance ||
         e->op == Op::Bitcast || (e->op == Op::Convert && (*e)[0]->type.is_integer());
}

bool is_limit_term(Expr e, size_t operand) {
  return is_term(e, operand) || e->op == Op::Min || e->op == Op::Max || e->op == Op::ShiftRight;
}

bool is_thread_index(Expr leaf) {
  return leaf->op == Op::Special && (leaf->special() == Special::GlobalIndex || leaf->special() == Special::BlockIndex);
}

// The counters that are added to a thread index to give a position.
ExprSet sliding_counters(const Uses& uses, const DataFlow& flow) {
  ExprSet counters;
  for (const Expr position : uses.positions) {
    std::vector<Expr> summands;
    const auto adds = [&](Expr e, size_t operand) {
      summands.push_back((*e)[operand]);
      return e->op != Op::Mul && is_limit_term(e, operand);
    };
    if (std::ranges::none_of(flow.origins({position}, adds), is_thread_index)) continue;
    for (const Expr summand : summands) counters.insert(summand);
  }
  return counters;
}

std::vector<Expr> window_sizes_of(const Uses& uses, const DataFlow& flow) {
  std::vector<Expr> limits;
  const ExprSet slides = sliding_counters(uses, flow);
  for (const Stmt* loop : uses.loops) {
    if (slides.contains(ForLoop(*loop).counter()))
      std::ranges::copy(ForLoop(*loop).range(), std::back_inserter(limits));
    walk(loop->blocks[0], [&](const Stmt& inner) {
      if (inner.kind == Kind::For) limits.push_back(ForLoop(inner).stop());
    });
  }
  std::vector<Expr> sizes = flow.origins(limits, is_limit_term);
  for (const Stmt* loop : uses.loops) {
    const std::vector<Expr> of_start = flow.origins({ForLoop(*loop).start()}, is_limit_term);
    for (const Expr leaf : flow.origins({ForLoop(*loop).stop()}, is_limit_term)) {
      if (std::ranges::count(of_start, leaf) != 0) sizes.push_back(leaf);
    }
  }
  for (const auto& [scaled, scale] : uses.scalings) {
    const std::vector<Expr> factor = flow.origins({scale}, is_term);
    if (factor.size() == 1 && std::ranges::any_of(flow.origins({scaled}, is_term), is_thread_index))
      sizes.push_back(factor[0]);
  }
  return integers_among(std::move(sizes));
}

// `idx < len(a)`, or its opposite.
void note_axis_limits(const Uses& uses, const DataFlow& flow, Traits& traits) {
  const auto only_origin = [&](Expr e) {
    const std::vector<Expr> origins = flow.origins({e}, [](Expr /*node*/, size_t /*operand*/) { return false; });
    return origins.size() == 1 ? origins[0] : e;
  };
  for (const Expr comparison : uses.comparisons) {
    const Expr index = only_origin((*comparison)[comparison->op == Op::Less ? 0 : 1]);
    const Expr limit = only_origin((*comparison)[comparison->op == Op::Less ? 1 : 0]);
    if (index->op == Op::Special && index->special() == Special::GlobalIndex && limit->op == Op::Slot)
      traits.axis_limits[index->axis()].push_back(limit);
  }
}

bool has(const std::vector<uint32_t>& sorted, uint32_t slot) {
  return std::binary_search(sorted.begin(), sorted.end(), slot);
}

Traits traits_as_settled(const Module& checked) {
  Traits traits;
  Uses uses;
  for (const Function& function : checked.functions) {
    walk(function.body, [&](const Stmt& stmt) { note_statement(stmt, traits, uses); });
    visit_nodes(function.body, [&](Expr e) { note_node(e, traits, uses); });
  }
  for (const Global& global : checked.globals) traits.cooperates |= global.space != Global::Space::Constant;
  traits.whole_blocks |= traits.cooperates;
  traits.recursive = call_graph_of(checked).has_recursion();

  const DataFlow flow(checked);
  traits.written = arrays_among(flow.roots(uses.written));
  traits.accessed = arrays_among(flow.roots(uses.accessed));
  traits.updated = arrays_among(flow.roots(uses.updated));
  traits.index_terms = integers_among(flow.origins(uses.indices, is_term));
  traits.divisors = integers_among(flow.origins(uses.divisors, is_term));
  for (const Expr leaf : flow.origins(uses.loop_limits, is_limit_term)) {
    if (leaf->op == Op::Value) traits.has_open_limits = true;
    if ((leaf->op == Op::Slot || leaf->op == Op::Constant) && leaf->type.is_integer() && leaf->type.bits() >= 32)
      traits.loop_limits.push_back(leaf);
  }
  // A loop over a triangle is as long as the launch.
  for (const Expr leaf : flow.origins(uses.lengths, is_limit_term)) {
    if (is_thread_index(leaf)) traits.loop_limits.push_back(leaf);
  }
  // Each is a search of its own, and a kernel with more is too long to gain.
  constexpr size_t kMostSearches = 400;
  if (uses.loops.size() + uses.positions.size() + uses.scalings.size() + uses.comparisons.size() <= kMostSearches) {
    traits.window_sizes = window_sizes_of(uses, flow);
    note_axis_limits(uses, flow, traits);
  }
  for (const auto* more : {&uses.indices, &uses.divisors})
    uses.limits.insert(uses.limits.end(), more->begin(), more->end());
  traits.limits =
      integers_among(flow.origins(uses.limits, [](Expr e, size_t operand) { return !(*e)[operand]->type.is_float(); }));
  return traits;
}

}  // namespace

bool Traits::writes(uint32_t slot) const { return has(written, slot); }
bool Traits::accesses(uint32_t slot) const { return has(accessed, slot); }
bool Traits::updates(uint32_t slot) const { return has(updated, slot); }

Traits traits_of(const Module& checked) {
  if (!contains(checked, is_update)) return traits_as_settled(checked);
  Module settled = checked;
  for (Function& function : settled.functions)
    settle_updates(function.body, [](const Stmt& update) { return (update.update & kThreadsMeet) != 0 ? 1 : 0; });
  Traits traits = traits_as_settled(settled);
  std::vector<Expr> updated;
  for (const Function& function : checked.functions) {
    walk(function.body, [&](const Stmt& stmt) {
      if (stmt.kind == Kind::Atomic) updated.push_back(Access(stmt).pointer());
      if (!is_update(stmt)) return;
      walk(stmt.blocks[0], [&](const Stmt& inner) {
        if (inner.kind == Kind::Store) updated.push_back(Access(inner).pointer());
      });
    });
  }
  traits.contestable = arrays_among(DataFlow(checked).roots(updated));
  return traits;
}

}  // namespace cudapy::opt
