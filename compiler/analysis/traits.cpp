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
  std::vector<Expr> products;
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
  if (e->op == Op::Mul && e->type.is_integer()) uses.products.push_back(e);
  const bool divides = e->op == Op::FloorDiv || e->op == Op::FloorMod;
  if (divides && e->type.is_integer()) uses.divisors.push_back((*e)[1]);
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

std::vector<Expr> window_sizes_of(const Uses& uses, const DataFlow& flow) {
  // Each is a search of its own.
  constexpr size_t kMostSearches = 200;
  std::vector<Expr> sizes;
  if (uses.loops.empty() || uses.loops.size() + uses.products.size() > kMostSearches) return sizes;
  for (const Stmt* loop : uses.loops) {
    const std::vector<Expr> of_start = flow.origins({ForLoop(*loop).start()}, is_limit_term);
    for (const Expr leaf : flow.origins({ForLoop(*loop).stop()}, is_limit_term)) {
      if (std::ranges::count(of_start, leaf) != 0) sizes.push_back(leaf);
    }
    walk(loop->blocks[0], [&](const Stmt& inner) {
      if (inner.kind == Kind::For)
        std::ranges::copy(flow.origins({ForLoop(inner).stop()}, is_limit_term), std::back_inserter(sizes));
    });
  }
  const auto is_index = [](Expr leaf) {
    return leaf->op == Op::Special &&
           (leaf->special() == Special::GlobalIndex || leaf->special() == Special::BlockIndex);
  };
  for (const Expr product : uses.products) {
    for (const size_t side : {0, 1}) {
      const std::vector<Expr> factor = flow.origins({(*product)[side]}, is_term);
      if (factor.size() == 1 && std::ranges::any_of(flow.origins({(*product)[1 - side]}, is_term), is_index))
        sizes.push_back(factor[0]);
    }
  }
  return integers_among(std::move(sizes));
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
    if (leaf->op == Op::Special && (leaf->special() == Special::GlobalIndex || leaf->special() == Special::BlockIndex))
      traits.loop_limits.push_back(leaf);
  }
  traits.window_sizes = window_sizes_of(uses, flow);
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
