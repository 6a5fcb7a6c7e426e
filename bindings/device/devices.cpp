#include "bindings/device/devices.h"

#include "bindings/device/graphs.h"
#include "bindings/support/function.h"
#include "bindings/support/gil.h"
#include "runtime/cache.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/process.h"
#include "runtime/registry.h"

namespace cudapy::bindings {
namespace {

thread_local runtime::Device* chosen_device = nullptr;
thread_local runtime::Writers queued_reads;
ReportHook report_hook = nullptr;

Ref name_or_none(const runtime::Device* device) { return device != nullptr ? to_python(device->name()) : none(); }

Ref choose_device(PyObject* name) {
  return name_or_none(std::exchange(chosen_device, name == Py_None ? nullptr : &from_python<runtime::Device&>(name)));
}

Ref started_devices() {
  Ref names = checked(PyList_New(0));
  for (const runtime::Device* device : runtime::started_devices()) append(names, to_python(device->name()));
  return names;
}

Ref device_of_pointer(int64_t address) {
  return name_or_none(runtime::gpu_of_pointer(reinterpret_cast<void*>(address)));  // NOLINT(performance-no-int-to-ptr)
}

void synchronize(PyObject* name) {
  refuse_if_recording("a wait");
  auto& device = from_python<runtime::Device&>(name);
  device.synchronize();
  report_after_wait(device);
}

void trim(runtime::Device& device) {
  device.trim();
  report_after_wait(device);
}

bool finish_for_exit(PyObject* name, bool hurried) {
  try {
    return from_python<runtime::Device&>(name).finish_for_exit(hurried);
  } catch (const runtime::Error&) {
    if (!has_raised_cuda_error()) throw;
    return false;  // A GPU that has failed repeats its error at every call.
  }
}

Ref described_properties(const runtime::Properties& it) {
  return python_tuple(it.model, it.architecture, it.processors, it.max_threads_per_processor, it.max_shared_bytes);
}

Ref device_properties(runtime::Device& device) { return described_properties(device.properties()); }

Ref gpu_properties(int64_t ordinal) {
  const runtime::Properties properties = runtime::properties_of_gpu(static_cast<int>(ordinal));
  return python_tuple(described_properties(properties), properties.memory_bytes);
}

int gpu_attribute(int64_t ordinal, int64_t which) {
  return runtime::attribute_of_gpu(static_cast<int>(ordinal), static_cast<int>(which));
}

bool cpu_is_chosen() { return chosen_device != nullptr ? !chosen_device->is_gpu() : runtime::default_is_cpu(); }

Ref memory_info(runtime::Device& device) {
  const runtime::MemoryInfo info = device.memory_info();
  return python_tuple(info.free_bytes, info.total_bytes, info.allocated_bytes);
}

Ref cache_info() {
  const runtime::CacheInfo info = runtime::cache_info();
  return python_tuple(info.hits, info.misses, info.entries, info.bytes, info.folder);
}

void add_nvrtc_folder(PyObject* path_bytes) {
  const char* path = PyBytes_AsString(path_bytes);
  if (path == nullptr) throw PythonError();
  runtime::add_nvrtc_folder(path);
}

const Exports kDeviceExports{{"device_name", [](runtime::Device& device) { return device.name(); }},
                             {"gpu_count", [] { return runtime::survey_gpus().count; }},
                             {"why_no_gpu", [] { return runtime::survey_gpus().why_none; }},
                             {"fail_at_exit", [](int64_t status) { runtime::fail_at_exit(static_cast<int>(status)); }},
                             {"shut_down", runtime::shut_down},
                             {"clear_cache", runtime::clear_cache},
                             {"choose_device", choose_device},
                             {"started_devices", started_devices},
                             {"device_of_pointer", device_of_pointer},
                             {"synchronize", synchronize},
                             {"trim", trim},
                             {"finish_for_exit", finish_for_exit},
                             {"device_properties", device_properties},
                             {"gpu_properties", gpu_properties},
                             {"gpu_attribute", gpu_attribute},
                             {"cpu_is_chosen", cpu_is_chosen},
                             {"memory_info", memory_info},
                             {"cache_info", cache_info},
                             {"add_nvrtc_folder", add_nvrtc_folder}};

}  // namespace

runtime::Device& current_device() { return chosen_device != nullptr ? *chosen_device : runtime::default_device(); }

template <>
runtime::Device& from_python(PyObject* name) {
  return name == Py_None ? current_device() : runtime::find_device(text_of(name));
}

void set_report_hook(ReportHook hook) { report_hook = hook; }

void report_after_wait(runtime::Device& device) { report_hook(device, queued_reads); }

void report_after_read(runtime::Allocation& memory) {
  runtime::Writers read = queued_reads;
  read.add(memory.writers());
  report_hook(memory.device(), read);
}

void report_read_later(runtime::Allocation& memory) { queued_reads.add(memory.writers()); }

void set_runtime_hooks() {
  runtime::Hooks hooks;
  hooks.begin_blocking = []() -> void* {
    // Once Python has ended, PyGILState_Check says yes to every thread, and a daemon thread may still be compiling.
    return Py_IsInitialized() != 0 && PyGILState_Check() != 0 ? PyEval_SaveThread() : nullptr;
  };
  hooks.end_blocking = [](void* state) {
    if (state != nullptr) ReleaseGil::restore_thread(static_cast<PyThreadState*>(state));
  };
  hooks.interrupted = [] {
    const HoldGil gil;
    return PyErr_CheckSignals() < 0;
  };
  hooks.warn = [](const std::string& message) {
    const HoldGil gil;
    call_back("warn", message);
  };
  hooks.collect_garbage = [] {
    const HoldGil gil;
    call_back("collect");  // PyGC_Collect would do nothing while the collector is switched off.
  };
  runtime::set_hooks(std::move(hooks));
}

}  // namespace cudapy::bindings
