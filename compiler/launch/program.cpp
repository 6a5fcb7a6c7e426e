#include "compiler/launch/program.h"

#include <utility>

#include "compiler/opt/passes/bind_facts.h"
#include "compiler/opt/pipeline.h"

namespace cudapy::launch {
namespace {

ir::Module prepared(ir::Module checked) {
  emit::add_sync_sites(checked);
  opt::prepare(checked);
  return checked;
}

}  // namespace

Program::Program(ir::Module checked)
    : module_(prepared(std::move(checked))), traits_(opt::traits_of(module_)), classifier_(module_, traits_) {}

void Program::set_threads(uint64_t* slots, const Extents& threads, const std::optional<Extents>& block) const {
  const Extents dims = block.value_or(default_block(threads));
  for (int axis = 0; axis < 3; ++axis) {
    const auto count = static_cast<uint64_t>(threads[axis]);
    const auto dim = static_cast<uint64_t>(dims[axis]);
    slots[ir::kExtentSlot + axis] = traits_.whole_blocks ? (count + dim - 1) / dim * dim : count;
    slots[ir::kBlockSlot + axis] = dim;
  }
}

Variant Program::specialise(const VariantKey& key, const emit::Options& options) const {
  const std::lock_guard lock(pool_mutex_);
  opt::Form form = opt::lower(module_, traits_, classifier_.decode(key));
  return {emit::emit_kernel(form.lowered, options), form.mapping, form.cooperates, std::move(form.report)};
}

Variant Program::general() const { return specialise({}); }

emit::StandaloneKernel Program::standalone() const {
  const std::lock_guard lock(pool_mutex_);
  ir::Module contiguous = module_;
  opt::bind_contiguous_strides(contiguous);
  return {opt::lower(std::move(contiguous), traits_, {}).lowered, traits_.cooperates, traits_.whole_blocks};
}

}  // namespace cudapy::launch
