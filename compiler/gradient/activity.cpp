#include "compiler/gradient/activity.h"

#include <algorithm>

#include "compiler/analysis/data_flow.h"
#include "compiler/gradient/derivatives.h"
#include "compiler/gradient/modules.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

ExprSet reached_from(std::vector<Expr> pending, const NodeMap<std::vector<Expr>>& edges) {
  ExprSet reached;
  while (!pending.empty()) {
    const Expr e = pending.back();
    pending.pop_back();
    if (!reached.insert(e)) continue;
    if (const auto* next = edges.find(e)) append(pending, next->second);
  }
  return reached;
}

// Whether an access reads the memory as the type that it holds. A record's fields are trusted.
bool keeps_type(const Stmt& access) {
  const Scalar held = Access(access).root()->type.scalar;
  return held == Access(access).element() || held == Scalar::UInt8;
}

}  // namespace

Memories::Memories(const Module& module, const Request& request) : module_(module), request_(request) {
  std::vector<Expr> pointers;
  walk_functions(module, [&](const Stmt& stmt) {
    if (effects_of(stmt).writes) pointers.push_back(Access(stmt).pointer());
  });
  for (const Expr root : opt::DataFlow(module).roots(pointers)) written_.insert(memory_of(root));
}

std::optional<uint32_t> Memories::array_at(Expr root) const {
  const auto found = std::ranges::find(request_.arrays, root->payload, &ArrayUse::slot);
  if (root->op != Op::Slot || found == request_.arrays.end()) return std::nullopt;
  return static_cast<uint32_t>(found - request_.arrays.begin());
}

Expr Memories::memory_of(Expr root) const {
  const std::optional<uint32_t> array = array_at(root);
  return array ? memory_of(request_.arrays[*array]) : root;
}

Expr Memories::memory_of(const ArrayUse& array) const {
  return module_.pool->slot(request_.arrays[array.memory].slot, pointer_to(Scalar::UInt8));
}

bool Memories::can_repeat(const Stmt& load) const {
  const Expr root = Access(load).root();
  if (root->op == Op::Address) return module_.globals[root->payload].space == Global::Space::Constant;
  return root->op == Op::Slot && !load.is_volatile && !written_.contains(memory_of(root));
}

Activity::Activity(const NormalForm& form, const Memories& memories) : module_(form.module), memories_(memories) {
  const Block& body = module_.kernel().body;
  connect(body);
  std::vector<Expr> active;
  std::vector<Expr> all;
  for (const ArrayUse& array : memories.request().arrays) {
    all.push_back(memories.memory_of(array));
    if (array.is_active) active.push_back(all.back());
  }
  varied_ = reached_from(active, onward_);
  useful_ = reached_from(all, backward_);
  examine(body, false);
  examine_bit_casts();
  examine_helpers();
  examine_barriers();
}

bool Activity::is_active(const Stmt& access) const {
  return Type{Access(access).element()}.is_float() && varied_.contains(memories_.memory_of(Access(access).root()));
}

bool Activity::is_only_stored(const Stmt& access) const {
  const Traffic& traffic = traffic_.at(memories_.memory_of(Access(access).root())->id);
  return !traffic.adds && !traffic.loads;
}

void Activity::connect(std::span<const Expr> from, std::span<const Expr> to) {
  for (const Expr source : from) {
    for (const Expr target : to) {
      const auto carries = [](Expr e) { return e->type.is_float() || e->type.is_pointer(); };
      if (!carries(source) || !carries(target)) continue;
      onward_[source].push_back(target);
      backward_[target].push_back(source);
    }
  }
}

void Activity::connect(const Block& block) {
  const auto pairwise = [&](std::span<const Expr> from, std::span<const Expr> to) {
    for (size_t i = 0; i < to.size(); ++i) connect(from.subspan(i, 1), to.subspan(i, 1));
  };
  for (const Stmt& stmt : block.statements) {
    if (is_update(stmt)) continue;
    if (stmt.kind == Kind::Let) connect(varying_operands(Let(stmt).value()), stmt.results);
    if (stmt.kind == Kind::Call && has_declared_derivative(module_.functions[stmt.callee]))
      connect(varying_operands(module_.functions[stmt.callee], stmt.operands), stmt.results);
    if (is_access(stmt)) {
      const std::array memory = {memories_.memory_of(Access(stmt).root())};
      connect(memory, stmt.results);
      connect(Access(stmt).values(), memory);
    }
    for (const Block& inner : stmt.blocks) {
      connect(inner);
      pairwise(inner.yields, stmt.results);
    }
    if (stmt.kind != Kind::For) continue;
    pairwise(ForLoop(stmt).initial(), stmt.results);
    pairwise(ForLoop(stmt).initial(), ForLoop(stmt).carried());
    pairwise(stmt.blocks[0].yields, ForLoop(stmt).carried());
  }
}

bool Activity::any_varied(std::span<const Expr> exprs) const {
  return std::ranges::any_of(exprs, [&](Expr e) { return e->type.is_float() && varied_.contains(e); });
}

void Activity::examine(const Block& block, bool in_loop) {
  for (const Stmt& stmt : block.statements) {
    if (is_update(stmt)) continue;
    for (const Block& inner : stmt.blocks) examine(inner, in_loop || is_loop(stmt));
    if (is_access(stmt)) examine_access(stmt, in_loop);
    if (stmt.kind == Kind::Sync && any_varied(stmt.operands))
      refuse(stmt.span, "a warp operation on a differentiated value");
    if (stmt.kind != Kind::Call || !any_varied(stmt.operands)) continue;
    const Function& callee = module_.functions[stmt.callee];
    if (!is_in_library(callee)) {
      refuse(stmt.span, "a call of the recursive function `" + callee.name + "`",
             "write it as a loop, or write the kernel's gradient with `@cp.custom_vjp`");
    }
    if (!has_declared_derivative(callee)) refuse(stmt.span, "this function");
  }
}

void Activity::examine_access(const Stmt& stmt, bool in_loop) {
  const Expr root = Access(stmt).root();
  const Expr memory = memories_.memory_of(root);
  if (!varied_.contains(memory)) return;
  if (root->op == Op::Address) {
    if (any_varied(Access(stmt).values())) refuse(stmt.span, "a store of a differentiated value in shared memory");
    return;
  }
  if (!keeps_type(stmt)) refuse(stmt.span, "the use of a differentiated array as another type");
  if (!is_active(stmt)) return;
  if (stmt.kind == Kind::Atomic && stmt.atomic != AtomicOp::Add && stmt.atomic != AtomicOp::Sub)
    refuse(stmt.span, "an atomic operation other than `add` and `sub`");
  if (stmt.kind == Kind::Atomic && !stmt.results.empty())
    refuse(stmt.span, "the value that an atomic operation returns");
  if (root->op != Op::Slot) return;
  const Input& input = input_at(module_, static_cast<uint32_t>(root->payload));
  if (input.type.kind != DataType::Kind::Array)
    refuse(stmt.span, "the ragged array `" + input.name + "`",
           "keep its elements in one array, and its offsets in another");
  if (stmt.misaligned)
    refuse(stmt.span, "a field that is not aligned",
           "make the structured dtype with `align=True`, or use `@cp.struct`");
  if (stmt.update_number == kOrderedStandIn) ordered_updates_.push_back({stmt.span, memory});
  Traffic& traffic = traffic_[memory->id];
  if (stmt.kind != Kind::Load) traffic.span = stmt.span;
  traffic.stores += stmt.kind != Kind::Store ? 0 : in_loop ? 2 : 1;
  traffic.adds |= stmt.kind == Kind::Atomic;
  traffic.loads |= stmt.kind == Kind::Load && has_adjoint(stmt.results[0]);
}

void Activity::examine_bit_casts() const {
  ExprSet seen;
  const auto examine_in = [&](const auto& self, const Block& block, Span span) -> void {
    const auto test = [&](Expr e) {
      if (e->op == Op::Bitcast && any_varied(e->operands)) refuse(span, "the use of a differentiated value's bits");
    };
    for (const Stmt& stmt : block.statements) {
      if (is_update(stmt)) continue;
      span = stmt.span;
      for (const Expr operand : stmt.operands) visit_once(operand, seen, test);
      for (const Block& inner : stmt.blocks) self(self, inner, span);
    }
    for (const Expr yielded : block.yields) visit_once(yielded, seen, test);
  };
  examine_in(examine_in, module_.kernel().body, module_.kernel().span);
}

void Activity::examine_helpers() const {
  const opt::DataFlow flow(module_);
  for (const Function& helper : std::span(module_.functions).subspan(1)) {
    walk(helper.body, [&](const Stmt& stmt) {
      if (!is_access(stmt)) return;
      for (const Expr root : flow.roots({Access(stmt).pointer()})) {
        if (!varied_.contains(memories_.memory_of(root))) continue;
        refuse(is_in_library(helper) ? module_.kernel().span : stmt.span,
               "the use of a differentiated array in `" + helper.name + "`" +
                   (is_in_library(helper) ? "" : ", which is part of a recursion"));
      }
    });
  }
}

// The backward kernel's threads do not wait for each other, so each must own the elements that it writes.
void Activity::examine_barriers() const {
  const auto orders_threads = [](const Stmt& stmt) {
    return effects_of(stmt).is_barrier ||
           (stmt.kind == Kind::Sync && stmt.sync >= SyncOp::FenceBlock && stmt.sync <= SyncOp::FenceSystem);
  };
  if (!contains(module_, orders_threads)) return;
  for (const auto& [memory, traffic] : traffic_) {
    const int writes = traffic.stores + (traffic.adds ? 1 : 0);
    if (writes > 1 || (writes == 1 && traffic.loads)) {
      refuse(traffic.span, "a kernel whose threads may hand each other differentiated values across a barrier or fence",
             "split it into two kernels there, or write its gradient with `@cp.custom_vjp`");
    }
  }
}

}  // namespace cudapy::gradient
