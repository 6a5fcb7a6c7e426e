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

runtime::Hooks python_hooks() {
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
    call_back("warn", {make_text(message).get()});
  };
  hooks.collect_garbage = [] {
    const HoldGil gil;
    call_back("collect", {});  // PyGC_Collect would do nothing while the collector is switched off.
  };
  return hooks;
}

Ref make_size(size_t value) { return checked(PyLong_FromSize_t(value)); }

Ref device_name(PyObject* name) { return make_text(device_argument(name).name()); }

Ref choose_device(PyObject* name) {
  const runtime::Device* previous = std::exchange(chosen_device, name == Py_None ? nullptr : &device_argument(name));
  return previous != nullptr ? make_text(previous->name()) : none();
}

Ref started_devices() {
  Ref names = checked(PyList_New(0));
  for (const runtime::Device* device : runtime::started_devices()) {
    append(names, make_text(device->name()));
  }
  return names;
}

Ref device_of_pointer(PyObject* address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const runtime::Device* device = runtime::gpu_of_pointer(reinterpret_cast<void*>(int_of(address)));
  return device != nullptr ? make_text(device->name()) : none();
}

Ref gpu_count() { return make_int(runtime::survey_gpus().count); }

Ref why_no_gpu() { return make_text(runtime::survey_gpus().why_none); }

void synchronize(PyObject* name) {
  refuse_if_recording("a wait");
  runtime::Device& device = device_argument(name);
  device.synchronize();
  report_after_wait(device);
}

void trim(PyObject* name) {
  runtime::Device& device = device_argument(name);
  device.trim();
  report_after_wait(device);
}

Ref finish_for_exit(PyObject* name, PyObject* hurried) {
  try {
    return make_bool(device_argument(name).finish_for_exit(truth_of(hurried)));
  } catch (const runtime::Error&) {
    if (!has_raised_cuda_error()) throw;
    return make_bool(false);  // A GPU that has failed repeats its error at every call.
  }
}

void fail_at_exit(PyObject* status) { runtime::fail_at_exit(static_cast<int>(int_of(status))); }

void shut_down() { runtime::shut_down(); }

Ref device_properties(PyObject* name) {
  const runtime::Properties& properties = device_argument(name).properties();
  return make_tuple({make_text(properties.model).get(), make_int(properties.architecture).get(),
                     make_int(properties.processors).get(), make_int(properties.max_threads_per_processor).get(),
                     make_size(properties.max_shared_bytes).get()});
}

Ref memory_info(PyObject* name) {
  const runtime::MemoryInfo info = device_argument(name).memory_info();
  return make_tuple(
      {make_size(info.free_bytes).get(), make_size(info.total_bytes).get(), make_size(info.allocated_bytes).get()});
}

Ref cache_info() {
  const runtime::CacheInfo info = runtime::cache_info();
  return make_tuple({make_size(info.hits).get(), make_size(info.misses).get(), make_size(info.entries).get(),
                     make_size(info.bytes).get(), make_text(info.folder).get()});
}

void clear_cache() { runtime::clear_cache(); }

void add_nvrtc_folder(PyObject* path_bytes) {
  const char* path = PyBytes_AsString(path_bytes);
  if (path == nullptr) throw PythonError();
  runtime::add_nvrtc_folder(path);
}

}  // namespace

runtime::Device& current_device() { return chosen_device != nullptr ? *chosen_device : runtime::default_device(); }

runtime::Device& device_argument(PyObject* name) {
  return name == Py_None ? current_device() : runtime::find_device(text_of(name));
}

void set_report_hook(ReportHook hook) { report_hook = hook; }

void report_after_wait(runtime::Device& device) {
  if (report_hook != nullptr) report_hook(device, queued_reads);
}

void report_after_read(runtime::Allocation& memory) {
  if (report_hook == nullptr) return;
  runtime::Writers read = queued_reads;
  read.add(memory.writers());
  report_hook(memory.device(), read);
}

void report_read_later(runtime::Allocation& memory) { queued_reads.add(memory.writers()); }

void add_device_functions(PyObject* module) {
  runtime::set_hooks(python_hooks());
  add_functions(
      module,
      {module_function<device_name>("device_name"), module_function<choose_device>("choose_device"),
       module_function<started_devices>("started_devices"), module_function<device_of_pointer>("device_of_pointer"),
       module_function<gpu_count>("gpu_count"), module_function<why_no_gpu>("why_no_gpu"),
       module_function<synchronize>("synchronize"), module_function<trim>("trim"),
       module_function<finish_for_exit>("finish_for_exit"), module_function<fail_at_exit>("fail_at_exit"),
       module_function<shut_down>("shut_down"), module_function<device_properties>("device_properties"),
       module_function<memory_info>("memory_info"), module_function<cache_info>("cache_info"),
       module_function<clear_cache>("clear_cache"), module_function<add_nvrtc_folder>("add_nvrtc_folder")});
}

}  // namespace cudapy::bindings
