#include "bindings/kernel/inspect.h"

#include <fmt/core.h>

#include <algorithm>

#include "bindings/kernel/launch.h"
#include "bindings/support/errors.h"
#include "bindings/support/objects.h"
#include "compiler/ir/evaluate.h"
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

struct Inspected {
  std::string cuda;
  std::string ptx;
  std::string report;

  void add(const Specialisation& specialisation, const std::vector<uint64_t>& slots) {
    launch::FormKey key;
    specialisation.program().classify(slots.data(), optimize_mode(), launch::DeviceKind::Gpu, key);
    const runtime::Device* gpu = inspected_gpu();
    const int architecture = target_of(gpu).architecture;
    const launch::Form form = specialisation.chosen_form(key, gpu);
    const runtime::GpuCode code =
        runtime::compile_for_gpu(form.text.cuda, architecture, specialisation.build_options(form),
                                 gpu != nullptr ? gpu->properties().driver_version : 0);
    cuda += form.text.cuda;
    ptx += code.ptx;
    report += form.report + (form.report.ends_with('\n') ? "" : "\n") + describe_resources(code, architecture);
  }

  void add_title(const std::string& title) {
    cuda += "// " + title + "\n";
    ptx += "// " + title + "\n";
    report += title + "\n";
  }
};

/// Takes the keyword `grad` out of a call, unless the kernel has a parameter of that name.
class GradKeyword {
 public:
  GradKeyword(Kernel& kernel, const CallArguments& call) : values_(call.values, call.values + call.positional_count) {
    const auto& parameters = kernel.parameters()->overloads().front().parameters;
    const bool is_free = std::ranges::count(parameters, "grad", &check::Parameter::name) == 0;
    const Ref others = checked(PyList_New(0));
    for (Py_ssize_t i = 0; call.keywords != nullptr && i < PyTuple_GET_SIZE(call.keywords); ++i) {
      PyObject* name = PyTuple_GET_ITEM(call.keywords, i);
      PyObject* value = call.values[call.positional_count + i];
      if (is_free && text_of(name) == "grad") {
        if (value != Py_None) names = PyUnicode_Check(value) ? python_tuple(value) : checked(PySequence_Tuple(value));
      } else {
        append(others, Ref::borrow(name));
        values_.push_back(value);
      }
    }
    keywords_ = checked(PyList_AsTuple(others.get()));
    rest = {values_.data(), call.positional_count, keywords_.get()};
  }

  /// Of the differentiated arrays; null if it was not given.
  Ref names;
  CallArguments rest;

 private:
  std::vector<PyObject*> values_;
  Ref keywords_;
};

gradient::Request request_naming(PyObject* names, const Specialisation& specialisation, const Frame& frame) {
  gradient::Request request = request_for(specialisation, frame.slots.data());
  for (PyObject* name : items_of(names)) {
    const auto has_name = [&](const BoundArray& array) { return array.pattern->name == text_of(name); };
    const auto array = std::ranges::find_if(frame.arrays, has_name);
    if (array == frame.arrays.end())
      raise_error(PyExc_ValueError,
                  fmt::format("`grad` names `{}`, which is not one of the kernel's arrays", text_of(name)));
    for (gradient::ArrayUse& use : request.arrays) use.is_active |= use.slot == array->pattern->slot;
  }
  return request;
}

void add_derivative(Inspected& inspected, Derivative& derivative, const Specialisation& original, const Frame& frame) {
  constexpr std::array kRoles = {"a thread for each element of the gradient", "the launch's own threads",
                                 "zeroes the gradient of what was overwritten"};  // As `Step::Role` lists them.
  const gradient::Derivative& derived = derivative.derived();
  const int64_t words = ir::evaluate(derived.log_words, frame.slots.data());
  std::vector<uint64_t> slots = derivative.slots_for(frame.slots, words);
  // The log and the adjoints lie far from all else, and overlap each other as their arrays do.
  slots[derivative.layout().log] = uint64_t{1} << 57U;
  for (const uint32_t adjoint : derivative.layout().adjoints) slots[adjoint] += uint64_t{1} << 58U;
  inspected.add_title(fmt::format("forward: saves {} bytes for each thread{}", 4 * words,
                                  derived.log_grows ? ", and more as its loops go on" : ""));
  inspected.add(derived.forward ? derivative.forward() : original, slots);
  for (size_t number = 0; number < derived.steps.size(); ++number) {
    const gradient::Step& step = derived.steps[number];
    const Specialisation& kernel = derivative.step(number, step.overwriting.has_value());
    launch::Extents threads;
    for (size_t axis = 0; axis < 3; ++axis) threads[axis] = ir::evaluate(step.threads[axis], slots.data());
    kernel.program().set_threads(slots.data(), threads, std::nullopt);
    inspected.add_title(
        fmt::format("backward: {}, {}", step.module.kernel().name, kRoles[static_cast<size_t>(step.role)]));
    inspected.add(kernel, slots);
  }
}

}  // namespace

Ref inspect_kernel(Kernel& kernel, const std::optional<launch::Extents>& threads,
                   const std::optional<launch::Extents>& block, const CallArguments& call) {
  const GradKeyword grad(kernel, call);
  const BorrowedFrame frame = borrow_frame();
  Specialisation& resolved = kernel.resolve(grad.rest, *frame);
  Specialisation& specialisation =
      check_arrays(*frame) ? lay_out_host_arrays(kernel, resolved, grad.rest, *frame) : resolved;
  const std::vector<ArrayView> views = pretend_arrays(*frame);
  launch::Extents extents = threads ? *threads : extents_of_largest(views);
  for (int64_t& extent : extents) extent = std::max<int64_t>(extent, 1);
  specialisation.program().set_threads(frame->slots.data(), extents, block);

  Inspected inspected;
  if (grad.names) {
    const gradient::Request request = request_naming(grad.names.get(), specialisation, *frame);
    add_derivative(inspected, *kernel.derivatives().of(specialisation, request, frame->slots), specialisation, *frame);
  } else {
    inspected.add(specialisation, frame->slots);
  }
  return call_back("Inspection", inspected.cuda, inspected.ptx, inspected.report);
}

}  // namespace cudapy::bindings
