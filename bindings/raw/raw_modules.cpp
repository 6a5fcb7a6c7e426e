#include "bindings/raw/raw_modules.h"

#include <algorithm>
#include <limits>

#include "bindings/array/cuda_array.h"
#include "bindings/device/accesses.h"
#include "bindings/device/devices.h"
#include "bindings/support/buffer.h"
#include "bindings/support/capsule.h"
#include "bindings/support/function.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/graph.h"

namespace cudapy::bindings {
namespace {

struct RawModule {
  runtime::Device* device;
  runtime::Module module;
};

struct RawKernel {
  std::shared_ptr<RawModule> owner;
  runtime::Function function;
};

// The text is the user's, so a refusal is no bug of ours: its log is the result.
Ref build_module(PyObject* text, PyObject* flags, PyObject* cooperative) {
  runtime::BuildOptions options{.cooperative = truth_of(cooperative)};
  for (PyObject* flag : items_of(flags)) options.extra_flags.emplace_back(text_of(flag));
  runtime::Device& device = current_device();
  try {
    return make_capsule(std::make_shared<RawModule>(RawModule{&device, device.build(text_of(text), {}, options)}));
  } catch (const runtime::Error& error) {
    if (error.kind() != runtime::ErrorKind::kRejected) throw;
    return make_text(error.what());
  }
}

Ref find_kernel(PyObject* module, PyObject* name) {
  const std::shared_ptr<RawModule>& raw = from_capsule<RawModule>(module);
  const auto function = raw->device->find_kernel(raw->module, std::string(text_of(name)));
  if (!function) return none();
  const runtime::FunctionAttributes& uses = function->attributes;
  return make_tuple({make_capsule(std::make_shared<RawKernel>(RawKernel{raw, *function})).get(),
                     make_int(uses.registers).get(), make_int(uses.max_threads_per_block).get(),
                     make_int(static_cast<int64_t>(uses.local_bytes)).get(),
                     make_int(static_cast<int64_t>(uses.static_shared_bytes)).get()});
}

Ref find_variable(PyObject* module, PyObject* name) {
  const RawModule& raw = *from_capsule<RawModule>(module);
  const auto memory = raw.device->find_variable(raw.module, std::string(text_of(name)));
  if (memory.empty()) return none();
  return make_tuple(
      {checked(PyLong_FromVoidPtr(memory.data())).get(), make_int(static_cast<int64_t>(memory.size())).get()});
}

// An extent past 32 bits stays past the device's limit.
runtime::Dim3 dim3_of(PyObject* extents) {
  const std::vector<int64_t> values = ints_of(extents);
  const auto at = [&](size_t axis) {
    return static_cast<unsigned>(std::min<int64_t>(values.at(axis), std::numeric_limits<unsigned>::max()));
  };
  return {at(0), at(1), at(2)};
}

void launch_raw(PyObject* capsule, PyObject* grid, PyObject* block, PyObject* shared_bytes, PyObject* stream,
                PyObject* values, PyObject* arrays) {
  const RawKernel& kernel = *from_capsule<RawKernel>(capsule);
  runtime::Device& device = *kernel.owner->device;
  const std::shared_ptr<runtime::Stream> queue = stream_argument(stream, device);
  std::vector<Access> accesses;
  for (PyObject* array : items_of(arrays)) {
    accesses.push_back({array_argument(array).allocation.get(), true});
    accesses.back().memory->use_on(*queue);
  }
  std::vector<Buffer> buffers;
  std::vector<void*> pointers;
  std::vector<uint32_t> sizes;
  for (PyObject* value : items_of(values)) {
    const Buffer& buffer = buffers.emplace_back(value, PyBUF_SIMPLE);
    pointers.push_back(buffer.data());
    sizes.push_back(static_cast<uint32_t>(buffer.size_bytes()));
  }
  if (runtime::as_recording(*queue) != nullptr) queue->keep_alive(kernel.owner);
  device.launch(kernel.function, dim3_of(grid), dim3_of(block), int_of(shared_bytes), *queue,
                {pointers.data(), sizes.data(), sizes.size()});
  finish_call(accesses, *queue);
}

Ref nvrtc_info() {
  const runtime::NvrtcInfo info = runtime::nvrtc_info();
  return make_tuple({make_text(info.path).get(), make_int(info.version).get()});
}

Ref driver_version(PyObject* device) { return make_int(device_argument(device).properties().driver_version); }

}  // namespace

void add_raw_module_functions(PyObject* module) {
  add_functions(module, {module_function<build_module>("build_module"), module_function<find_kernel>("find_kernel"),
                         module_function<find_variable>("find_variable"), module_function<launch_raw>("launch_raw"),
                         module_function<nvrtc_info>("nvrtc_info"), module_function<driver_version>("driver_version")});
}

}  // namespace cudapy::bindings
