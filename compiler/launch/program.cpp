#include "compiler/launch/program.h"

#include <utility>

#include "common/stack.h"
#include "compiler/ir/module.h"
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

Program::Program(ir::Module prepared, const Program& original)
    : module_(std::move(prepared)),
      stack_bytes_(ir::stack_bytes_for(module_)),
      traits_(original.traits_),
      classifier_(module_, traits_),
      pool_mutex_(original.pool_mutex_) {}

std::unique_ptr<Program> Program::instrumented(const instrument::Request& request, instrument::Shadows& shadows) const {
  const std::lock_guard lock(*pool_mutex_);
  return with_stack(stack_bytes_, [&] {
    ir::Module copy = module_;
    shadows = instrument::instrument(copy, request);
    return std::unique_ptr<Program>(new Program(std::move(copy), *this));
  });
}

void Program::set_threads(uint64_t* slots, const Extents& threads, const std::optional<Extents>& block) const {
  const Extents dims = block.value_or(default_block(threads));
  for (int axis = 0; axis < 3; ++axis) {
    slots[ir::kExtentSlot + axis] = traits_.whole_blocks ? whole_blocks(threads[axis], dims[axis]) : threads[axis];
    slots[ir::kBlockSlot + axis] = dims[axis];
  }
}

Form Program::specialise(const FormKey& key, const emit::Options& options, const opt::Switches& switches,
                         const opt::Target& target) const {
  const std::lock_guard lock(*pool_mutex_);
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

std::string Program::general() const {
  const std::lock_guard lock(*pool_mutex_);
  return with_stack(stack_bytes_, [&] { return emit::emit_for_reading(opt::lower_for_reading(module_, traits_)); });
}

}  // namespace cudapy::launch
