#include "bindings/kernel/inspect.h"

#include <fmt/core.h>

#include <algorithm>

#include "bindings/kernel/launch.h"
#include "bindings/support/objects.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/registry.h"

namespace cudapy::bindings {
namespace {

/// Gives host arrays the layouts that they would have on a device, and the others their own.
std::vector<ArrayView> pretend_arrays(Frame& frame) {
  if (frame.staging) frame.staging->pretend();
  std::vector<ArrayView> views;
  for (const BoundArray& array : frame.arrays) {
    if (array.view != nullptr || array.staged) {
      views.push_back(array.staged ? array.staged->view : *array.view);
    } else {
      const Snapshot& snapshot = *array.pattern->snapshot;
      views.push_back(contiguous_view(snapshot.type.element, snapshot.shape));
      // Aligned, and far from all else.
      views.back().data = reinterpret_cast<std::byte*>((uintptr_t{1} << 56U) + (uintptr_t{views.size()} << 40U));
    }
    views.back().write_slots(&frame.slots[array.pattern->slot]);
  }
  return views;
}

launch::Extents extents_of_largest(const std::vector<ArrayView>& views) {
  launch::Extents threads = {1, 1, 1};
  int64_t most = 0;
  for (const ArrayView& view : views) {
    const int64_t count = view.is_ragged() ? view.shape[0] : element_count(view);
    if (count <= most) continue;
    most = count;
    threads = {1, 1, 1};
    const std::span<const int64_t> extents = view.extents();
    std::copy_n(extents.rbegin(), std::min<size_t>(extents.size(), 3), threads.begin());
  }
  return threads;
}

const runtime::Device* inspected_gpu() {
  for (const runtime::Device* device : runtime::started_devices()) {
    if (device->is_gpu()) return device;
  }
  return nullptr;
}

std::string describe_resources(const runtime::GpuCode& code, int architecture) {
  if (code.kernels.empty())
    return fmt::format("registers: not known, since this NVRTC is older than sm_{}\n", architecture);
  const runtime::KernelResources& used = code.kernels.front();
  return fmt::format(
      "registers: {} for each thread on sm_{}, with {} bytes of stack, {} spilled and {} of shared memory\n",
      used.registers, architecture, used.stack_bytes, used.spill_bytes, used.shared_bytes);
}

}  // namespace

Ref inspect_kernel(Kernel& kernel, const std::optional<launch::Extents>& threads,
                   const std::optional<launch::Extents>& block, const CallArguments& call) {
  const BorrowedFrame frame = borrow_frame();
  Specialisation& resolved = kernel.resolve(call, *frame);
  Specialisation& specialisation =
      check_arrays(*frame) ? lay_out_host_arrays(kernel, resolved, call, *frame) : resolved;
  const std::vector<ArrayView> views = pretend_arrays(*frame);
  launch::Extents extents = threads ? *threads : extents_of_largest(views);
  for (int64_t& extent : extents) extent = std::max<int64_t>(extent, 1);

  const launch::Program& program = specialisation.program();
  program.set_threads(frame->slots.data(), extents, block);
  program.classify(frame->slots.data(), optimize_mode(), launch::DeviceKind::Gpu, frame->key);
  const runtime::Device* gpu = inspected_gpu();
  const int architecture = target_of(gpu).architecture;
  launch::Form form = specialisation.chosen_form(frame->key, gpu);
  const runtime::GpuCode code =
      runtime::compile_for_gpu(form.text.cuda, architecture, specialisation.build_options(form),
                               gpu != nullptr ? gpu->properties().driver_version : 0);
  if (!form.report.ends_with('\n')) form.report += '\n';
  return call_back("Inspection", form.text.cuda, code.ptx, form.report + describe_resources(code, architecture));
}

}  // namespace cudapy::bindings
