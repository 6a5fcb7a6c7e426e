#include "compiler/launch/program.h"

#include <utility>

#include "common/stack.h"
#include "compiler/ir/module.h"
#include "compiler/passes/bind_facts.h"
#include "compiler/passes/lowering.h"
#include "compiler/pipeline/pipeline.h"

namespace cudapy::launch {

Program::Program(ir::Module checked)
    : module_(std::move(checked)),
      stack_bytes_(ir::stack_bytes_for(module_)),
      traits_(with_stack(stack_bytes_,
                         [this] {
                           opt::prepare(module_);
                           return opt::traits_of(module_);
                         })),
      classifier_(module_, traits_) {}

void Program::set_threads(uint64_t* slots, const Extents& threads, const std::optional<Extents>& block) const {
  const Extents dims = block.value_or(default_block(threads));
  for (int axis = 0; axis < 3; ++axis) {
    const auto count = static_cast<uint64_t>(threads[axis]);
    const auto dim = static_cast<uint64_t>(dims[axis]);
    slots[ir::kExtentSlot + axis] = traits_.whole_blocks ? (count + dim - 1) / dim * dim : count;
    slots[ir::kBlockSlot + axis] = dim;
  }
}

Form Program::specialise(const FormKey& key, const emit::Options& options, const opt::Switches& switches,
                         const opt::Target& target) const {
  const std::lock_guard lock(pool_mutex_);
  return with_stack(stack_bytes_, [&] {
    opt::Facts facts = classifier_.decode(key);
    facts.target = target;
    opt::Lowered form = opt::lower(module_, traits_, facts, switches);
    return Form{emit::emit_kernel(form.module, options),
                form.mapping,
                form.cooperates,
                std::move(form.report),
                form.is_for_one_architecture,
                std::move(form.schedules)};
  });
}

Form Program::general() const { return specialise({}); }

emit::StandaloneKernel Program::standalone() const {
  const std::lock_guard lock(pool_mutex_);
  return with_stack(stack_bytes_, [&] {
    ir::Module contiguous = module_;
    opt::test_separations_in_kernel(contiguous, traits_);
    opt::bind_contiguous_strides(contiguous);
    return emit::StandaloneKernel{opt::lower(std::move(contiguous), traits_, {}).module, traits_.cooperates,
                                  traits_.whole_blocks};
  });
}

}  // namespace cudapy::launch
