#include "bindings/kernel/loaded_form.h"

#include <sstream>

#include "runtime/system.h"

namespace cudapy::bindings {
namespace {

runtime::Dim3 to_dim3(const launch::Extents& extents) {
  return {static_cast<unsigned>(extents[0]), static_cast<unsigned>(extents[1]), static_cast<unsigned>(extents[2])};
}

}  // namespace

void LoadedForm::enqueue(Frame& frame, runtime::Stream& stream, runtime::Status& status, bool prints) const {
  uint64_t* slots = frame.slots.data();
  slots[ir::kStackBytesSlot] = stack_bytes;
  std::shared_ptr<runtime::Allocation> scratch;
  if (mapping.scratch_bytes != nullptr || syncs_grid) {
    scratch = device->allocate(syncs_grid ? sizeof(int64_t) : ir::evaluate(mapping.scratch_bytes, slots), stream);
    scratch->use_on(stream);
    if (syncs_grid) device->fill(scratch->data(), 0, sizeof(int64_t), stream);
    slots[ir::kScratchSlot] = reinterpret_cast<uint64_t>(scratch->data());
  }
  const size_t count = parameter_slots.size();
  frame.parameters.resize(count);
  for (size_t i = 0; i < count; ++i) frame.parameters[i] = slots + parameter_slots[i];
  const bool has_status = count != 0 && parameter_slots.front() == ir::kStatusSlot;
  const runtime::Arguments arguments{
      frame.parameters.data(), parameter_sizes.data(), count, has_status, prints, syncs_grid};
  const size_t shared_bytes = mapping.shared_bytes != 0 ? mapping.shared_bytes : slots[ir::kSharedBytesSlot];
  launch::for_each_grid(
      mapping, device->properties().processors, slots, [&](const launch::Extents& grid, const launch::Extents& block) {
        device->launch(module.functions.front(), to_dim3(grid), to_dim3(block), shared_bytes, stream, arguments);
        status.count_launch();
      });
}

opt::Target target_of(const runtime::Device* device) {
  opt::Target given;
  if (std::istringstream numbers(runtime::environment("_CUDAPY_TARGET"));
      numbers >> given.architecture >> given.processors >> given.shared_bytes)
    return given;
  if (device == nullptr || !device->is_gpu()) return {};
  const runtime::Properties& gpu = device->properties();
  return {gpu.architecture, gpu.processors, static_cast<int64_t>(gpu.max_shared_bytes)};
}

}  // namespace cudapy::bindings
