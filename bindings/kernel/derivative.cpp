#include "bindings/kernel/derivative.h"

#include <algorithm>
#include <cstdlib>

#include "bindings/support/gil.h"
#include "common/stack.h"
#include "compiler/analysis/data_flow.h"
#include "compiler/ir/evaluate.h"

namespace cudapy::bindings {
namespace {

struct Reach {
  int64_t begin = 0;
  int64_t end = 0;
  bool overlaps_itself = false;
};

Reach reach_of(const ir::Input& input, const uint64_t* slots) {
  const auto slot = [&](uint32_t number) { return static_cast<int64_t>(slots[number]); };
  const int64_t address = slot(input.slot);
  const int64_t element_bytes = size_bytes(input.type.element);
  if (input.type.kind == DataType::Kind::Ragged)
    return {address, address + slot(input.ragged_size_slot()) * element_bytes};
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int axis = 0; axis < input.type.rank; ++axis) {
    if (slot(input.extent_slot(axis)) == 0) return {};
    axes.emplace_back(slot(input.stride_slot(axis)) * element_bytes, slot(input.extent_slot(axis)));
  }
  std::ranges::sort(axes, {}, [](const auto& axis) { return std::abs(axis.first); });
  Reach reach{address, address + element_bytes};
  for (const auto& [stride_bytes, extent] : axes) {
    reach.overlaps_itself |= extent > 1 && std::abs(stride_bytes) < reach.end - reach.begin;
    (stride_bytes < 0 ? reach.begin : reach.end) += (extent - 1) * stride_bytes;
  }
  return reach;
}

// Outside an update, what an atomic returns depends on the order in which threads come.
bool sees_order_of_threads(const ir::Block& block, const ir::ExprSet& used) {
  return std::ranges::any_of(block.statements, [&](const ir::Stmt& stmt) {
    if (stmt.kind == ir::Kind::Atomic) return !stmt.results.empty() && used.contains(stmt.results[0]);
    const auto sees = [&](const ir::Block& inner) { return sees_order_of_threads(inner, used); };
    return !is_update(stmt) && std::ranges::any_of(stmt.blocks, sees);
  });
}

Habits find_habits(const launch::Program& program) {
  Habits habits{!program.traits().prints};
  std::vector<ir::Expr> pointers;
  for (const ir::Function& function : program.module().functions) {
    ir::ExprSet used;
    ir::visit_nodes(function.body, [&](ir::Expr e) { used.insert(e); });
    habits.is_repeatable &= !sees_order_of_threads(function.body, used);
    ir::walk(function.body, [&](const ir::Stmt& stmt) {
      if (ir::effects_of(stmt).reads) pointers.push_back(ir::Access(stmt).pointer());
    });
  }
  for (const ir::Expr root : opt::DataFlow(program.module()).roots(pointers)) {
    if (root->op == ir::Op::Slot) habits.read.insert(static_cast<uint32_t>(root->payload));
  }
  return habits;
}

// A sum of many shares would stall: in float16, at 2048 ones.
bool needs_wide_adjoint(const ir::Input& input, const uint64_t* slots) {
  constexpr uint64_t kMostSharesInFloat32 = 1024;
  const Scalar type = input.type.element.scalar;
  if (input.type.element.record != nullptr || !is_float(type) || type == Scalar::Float64) return false;
  uint64_t elements = 1;
  for (int axis = 0; axis < input.type.rank; ++axis)
    elements *= slots[input.stride_slot(axis)] != 0 ? slots[input.extent_slot(axis)] : 1;
  const uint64_t* threads = slots + ir::kExtentSlot;
  return type != Scalar::Float32 || threads[0] * threads[1] * threads[2] / kMostSharesInFloat32 > elements;
}

// Says whether it changed the request.
bool widen_adjoints(const ir::Module& module, const gradient::Derivative& derived, const uint64_t* slots,
                    gradient::Request& request) {
  const auto input_of = [&](const gradient::ArrayUse& use) -> const ir::Input& {
    return *std::ranges::find(module.inputs, use.slot, &ir::Input::slot);
  };
  const auto walk = std::ranges::find(derived.steps, gradient::Step::Role::Walk, &gradient::Step::role);
  if (walk == derived.steps.end()) return false;
  bool has_changed = false;
  for (const uint32_t array : walk->writes) {
    const gradient::ArrayUse use = request.arrays[array];
    const auto differs = [&](const gradient::ArrayUse& other) {
      return other.memory == use.memory && input_of(other).type.element != input_of(use).type.element;
    };
    if (use.is_wide || !needs_wide_adjoint(input_of(use), slots) || std::ranges::any_of(request.arrays, differs) ||
        std::ranges::count(derived.claimed, array) != 0)
      continue;
    for (gradient::ArrayUse& other : request.arrays) other.is_wide |= other.memory == use.memory;
    has_changed = true;
  }
  return has_changed;
}

}  // namespace

Derivative::Derivative(gradient::Derivative derived, gradient::Request request, const KernelOptions& options)
    : derived_(std::move(derived)),
      request_(std::move(request)),
      layout_(request_),
      options_(options),
      steps_(derived_.steps.size()) {}

Specialisation& Derivative::prepared(std::unique_ptr<Specialisation>& made, const ir::Module& module) {
  if (made == nullptr) {
    made = std::make_unique<Specialisation>(std::make_unique<launch::Program>(module),
                                            Assumptions{.slot_count = layout_.count}, ExceptionClasses(), options_);
  }
  return *made;
}

Specialisation& Derivative::forward() { return prepared(forward_, derived_.forward.value()); }

Specialisation& Derivative::step(size_t number, bool overwriting) {
  const gradient::Step& step = derived_.steps.at(number);
  return prepared(steps_[number][overwriting ? 1 : 0], overwriting ? step.overwriting.value() : step.module);
}

std::vector<uint64_t> Derivative::slots_for(const std::vector<uint64_t>& forward_slots, int64_t log_words) const {
  std::vector<uint64_t> slots(layout_.count);
  const uint64_t* given = forward_slots.data();
  std::copy_n(given, request_.free_slot, slots.data());
  std::copy(given + ir::kFirstInputSlot, given + request_.free_slot,
            slots.end() - (request_.free_slot - ir::kFirstInputSlot));
  std::copy_n(given + ir::kExtentSlot, 3, &slots[layout_.extents]);
  std::copy_n(given + ir::kBlockSlot, 3, &slots[layout_.block]);
  const uint64_t* threads = given + ir::kExtentSlot;
  const std::array<uint64_t, 8> extents_and_strides = {
      static_cast<uint64_t>(log_words), threads[2], threads[1], threads[0], threads[2] * threads[1] * threads[0],
      threads[1] * threads[0],          threads[0], 1};
  std::ranges::copy(extents_and_strides, &slots[layout_.log + 1]);
  return slots;
}

bool Derivative::may_meet(const std::vector<uint64_t>& slots) {
  if (derived_.ordered_updates.empty()) return false;
  const launch::Program& program = forward().program();
  const launch::Classifier classifier(program.module(), program.traits());
  launch::FormKey key;
  classifier.classify(slots.data(), launch::Optimize::Off, launch::DeviceKind::Cpu, key);
  const uint32_t meeting = classifier.decode(key).failed_separations | ir::kThreadsMeet;
  const auto meets = [&](const ir::Stmt& stmt) {
    return (stmt.update & meeting) != 0 && std::ranges::count(derived_.ordered_updates, stmt.span) != 0;
  };
  return with_stack(ir::stack_bytes_for(program.module()), [&] { return ir::contains(program.module(), meets); });
}

gradient::Request request_for(const Specialisation& specialisation, const uint64_t* slots) {
  const launch::Program& program = specialisation.program();
  gradient::Request request{.free_slot = specialisation.assumptions().slot_count};
  for (uint32_t axis = 0; axis < 3; ++axis) request.has_axis[axis] = slots[ir::kExtentSlot + axis] > 1;
  std::vector<const ir::Input*> inputs;
  std::vector<Reach> reaches;
  for (const ir::Input& input : program.module().inputs) {
    if (input.type.kind == DataType::Kind::Void || !program.traits().accesses(input.slot)) continue;
    const auto place = static_cast<uint32_t>(inputs.size());
    const Reach reach = reaches.emplace_back(reach_of(input, slots));
    inputs.push_back(&input);
    gradient::ArrayUse& use = request.arrays.emplace_back(gradient::ArrayUse{
        .slot = input.slot, .memory = place, .same_as = place, .overlaps_itself = reach.overlaps_itself});
    for (uint32_t other = place; other-- > 0;) {
      if (reach.begin >= reaches[other].end || reaches[other].begin >= reach.end) continue;
      const uint64_t* own = slots + input.slot;
      if (inputs[other]->type == input.type &&
          std::equal(own, own + ir::slot_count(input.type), slots + inputs[other]->slot))
        use.same_as = other;
      const auto [first, second] = std::minmax({use.memory, request.arrays[other].memory});
      for (gradient::ArrayUse& each : request.arrays) each.memory = each.memory == second ? first : each.memory;
    }
  }
  return request;
}

std::shared_ptr<Derivative> Derivatives::of(const Specialisation& specialisation, gradient::Request request,
                                            const std::vector<uint64_t>& slots) {
  for (;;) {
    auto found = known_.find({&specialisation, request});
    if (found == known_.end()) {
      gradient::Derivative derived = [&] {
        const ReleaseGil released;
        return gradient::differentiate(specialisation.program().module(), request);
      }();
      found = known_
                  .try_emplace({&specialisation, request},
                               std::make_shared<Derivative>(std::move(derived), request, options_))
                  .first;
    }
    const std::vector<uint64_t> all_slots = found->second->slots_for(slots, 0);
    bool all_pay = true;
    for (const gradient::Step& step : found->second->derived().steps) {
      if (step.pays == nullptr || ir::evaluate(step.pays, all_slots.data()) != 0) continue;
      for (const uint32_t array : step.writes) request.arrays[array].may_gather = all_pay = false;
    }
    if (!all_pay) continue;
    if (!request.claims && found->second->may_meet(all_slots)) {
      request.claims = true;
    } else if (!widen_adjoints(specialisation.program().module(), found->second->derived(), slots.data(), request)) {
      return found->second;
    }
  }
}

const Habits& Derivatives::habits_of(const Specialisation& specialisation) {
  if (const auto found = habits_.find(&specialisation); found != habits_.end()) return found->second;
  const launch::Program& program = specialisation.program();
  Habits habits = with_stack(ir::stack_bytes_for(program.module()), [&] { return find_habits(program); });
  return habits_[&specialisation] = std::move(habits);
}

}  // namespace cudapy::bindings
