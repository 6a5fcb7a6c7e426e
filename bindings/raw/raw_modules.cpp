// What cudapy.driver is built from: hand-written CUDA, built, looked into and launched.

#include <algorithm>
#include <limits>

#include "bindings/array/cuda_array.h"
#include "bindings/array/uses.h"
#include "bindings/device/accesses.h"
#include "bindings/device/devices.h"
#include "bindings/support/buffer.h"
#include "bindings/support/capsule.h"
#include "bindings/support/function.h"
#include "runtime/cuda/cuda_device.h"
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
Ref build_module(std::string_view text, PyObject* flags, bool cooperative) {
  runtime::BuildOptions options{.cooperative = cooperative};
  for (PyObject* flag : items_of(flags)) options.extra_flags.emplace_back(text_of(flag));
  runtime::Device& device = current_device();
  try {
    return make_capsule(std::make_shared<RawModule>(RawModule{&device, device.build(text, {}, options)}));
  } catch (const runtime::Error& error) {
    if (error.kind() != runtime::ErrorKind::kRejected) throw;
    return make_text(error.what());
  }
}

Ref find_kernel(Capsule<RawModule> raw, std::string_view name) {
  const auto function = raw->device->find_kernel(raw->module, std::string(name));
  if (!function) return none();
  const runtime::FunctionAttributes& uses = function->attributes;
  return python_tuple(std::make_shared<RawKernel>(RawKernel{raw, *function}), uses.registers,
                      uses.max_threads_per_block, uses.local_bytes, uses.static_shared_bytes);
}

Ref find_variable(Capsule<RawModule> raw, std::string_view name) {
  const auto memory = raw->device->find_variable(raw->module, std::string(name));
  return memory.empty() ? none() : python_tuple(memory.data(), memory.size());
}

// An extent past 32 bits stays past the device's limit.
runtime::Dim3 dim3_of(PyObject* extents) {
  const std::vector<int64_t> values = ints_of(extents);
  const auto at = [&](size_t axis) {
    return static_cast<unsigned>(std::min<int64_t>(values.at(axis), std::numeric_limits<unsigned>::max()));
  };
  return {at(0), at(1), at(2)};
}

void launch_raw(Capsule<RawKernel> kernel, PyObject* grid, PyObject* block, int64_t shared_bytes, PyObject* stream,
                PyObject* values, PyObject* arrays) {
  runtime::Device& device = *kernel->owner->device;
  const std::shared_ptr<runtime::Stream> queue = stream_argument(stream, device);
  std::vector<Access> accesses;
  for (PyObject* array : items_of(arrays)) {
    report_use(Use::Escape, from_python<const ArrayView&>(array), stream);
    accesses.push_back({from_python<const ArrayView&>(array).allocation.get(), true});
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
  if (runtime::as_recording(*queue) != nullptr) queue->keep_alive(kernel->owner);
  device.launch(kernel->function, dim3_of(grid), dim3_of(block), shared_bytes, *queue,
                {pointers.data(), sizes.data(), sizes.size()});
  finish_call(accesses, *queue);
}

Ref nvrtc_info() {
  const runtime::NvrtcInfo info = runtime::nvrtc_info();
  return python_tuple(info.path, info.version);
}

void set_context_limit(runtime::Device& device, int64_t which, int64_t value) {
  if (device.is_gpu()) runtime::set_context_limit(device, static_cast<int>(which), value);
}

const Exports kRawExports{
    {"build_module", build_module},
    {"find_kernel", find_kernel},
    {"find_variable", find_variable},
    {"launch_raw", launch_raw},
    {"set_context_limit", set_context_limit},
    {"nvrtc_info", nvrtc_info},
    {"driver_version", [](runtime::Device& device) { return device.properties().driver_version; }}};

}  // namespace

}  // namespace cudapy::bindings
