// The whole order of differentiation.

#include "compiler/gradient/gradient.h"

#include <algorithm>
#include <map>
#include <utility>

#include "common/stack.h"
#include "compiler/gradient/backward.h"
#include "compiler/gradient/forward.h"
#include "compiler/gradient/modules.h"
#include "compiler/gradient/reverse.h"
#include "compiler/passes/cheapen_divisions.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

// Each jump that is removed nests the rest of its block one level deeper.
constexpr size_t kExtraStackBytes = size_t{64} << 20;
constexpr int kLogRank = 4;

// So that the updates of one array under two names are not taken for threads that meet.
void merge_same_views(Module& module, const Request& request) {
  std::map<uint64_t, uint32_t> merged;
  for (const ArrayUse& array : request.arrays) {
    const uint32_t first = request.arrays[array.same_as].slot;
    for (uint32_t part = 0; part < slot_count(input_at(module, array.slot).type); ++part)
      merged[array.slot + part] = first + part;
  }
  Pool& pool = *module.pool;
  ExprMap done;
  const auto rule = [&](Expr e) {
    return e->op == Op::Slot && merged.contains(e->payload) ? pool.slot(merged[e->payload], e->type) : e;
  };
  for (Function& function : module.functions)
    walk_uses(function.body, [&](Expr& e) { e = transform(pool, e, done, rule); });
}

void add_inputs(Module& module, const Request& request, const Slots& slots) {
  const auto add = [&](std::string name, DataType type, uint32_t slot) {
    module.inputs.push_back({std::move(name), std::move(type), slot});
  };
  const DataType count{DataType::Kind::Value, {Scalar::Int64}};
  const std::array<std::string, 3> axes = {"x", "y", "z"};
  for (uint32_t axis = 0; axis < 3; ++axis) add("forward_threads_" + axes[axis], count, slots.extents + axis);
  for (uint32_t axis = 0; axis < 3; ++axis) add("forward_block_" + axes[axis], count, slots.block + axis);
  add("is_first_try", {DataType::Kind::Value, {Scalar::Bool}}, slots.is_first_try);
  add("saved", {DataType::Kind::Array, {Scalar::UInt32}, kLogRank}, slots.log);
  add("words_needed", {DataType::Kind::Array, {Scalar::Int64}, 0}, slots.demand);
  for (size_t i = 0; i < request.arrays.size(); ++i) {
    const Input primal = input_at(module, request.arrays[i].slot);
    DataType type = primal.type;
    if (request.arrays[i].is_wide) type.element.scalar = widened(type.element.scalar);
    if (type.kind == DataType::Kind::Array) add("d_" + primal.name, type, slots.adjoints[i]);
  }
}

Derivative derive(const Module& prepared, const Request& request) {
  Module module = in_new_pool(prepared);
  // Once for all the derived kernels, since the way back must compute the very bits that the way forward did.
  if (std::exchange(module.fastmath, false)) opt::cheapen_divisions(module);
  merge_same_views(module, request);
  const Slots slots(request);
  add_inputs(module, request, slots);

  NormalForm form = normalise(std::move(module));
  const Memories memories(form.module, request);
  find_extremes(form, memories);
  const Activity activity(form, memories);
  Derivative derivative{.pool = form.module.pool};
  for (const OrderedUpdate& update : activity.ordered_updates()) derivative.ordered_updates.push_back(update.span);
  for (uint32_t array = 0; array < request.arrays.size() && request.claims; ++array) {
    const Expr memory = memories.memory_of(request.arrays[array]);
    if (std::ranges::count(activity.ordered_updates(), memory, &OrderedUpdate::memory) != 0)
      derivative.claimed.push_back(array);
  }
  for (const ArrayUse& array : request.arrays) derivative.is_active.push_back(activity.is_active(array));

  Log log(form, slots);
  Reversal reversal = reverse(form, memories, activity, slots, log);
  log.settle(reversal.body);
  derivative.log_words = log.least_words();
  derivative.log_grows = log.grows();
  if (!log.is_empty() || !derivative.ordered_updates.empty() || prepared.fastmath)
    derivative.forward = logging_kernel(form, memories, activity, slots, log);
  derivative.steps = backward_steps(form.module, memories, slots, std::move(reversal));
  return derivative;
}

}  // namespace

Slots::Slots(const Request& request)
    : extents(request.free_slot),
      block(extents + 3),
      is_first_try(block + 3),
      log(is_first_try + 1),
      demand(log + 1 + 2 * kLogRank),
      count(demand + 1) {
  // The adjoints lie as the inputs do.
  for (const ArrayUse& array : request.arrays) adjoints.push_back(count + array.slot - kFirstInputSlot);
  count += request.free_slot - kFirstInputSlot;
}

Derivative differentiate(const Module& prepared, const Request& request) {
  return with_stack(stack_bytes_for(prepared) + kExtraStackBytes, [&] { return derive(prepared, request); });
}

void refuse(Span span, std::string what, std::string fix) {
  if (fix.empty()) fix = "pass the kernel `cp.stop_gradient(x)`, or write its gradient with `@cp.custom_vjp`";
  throw CompileError({Problem::Unsupported, span, "cannot differentiate " + std::move(what), std::move(fix)});
}

}  // namespace cudapy::gradient
