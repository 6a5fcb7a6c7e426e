#include "runtime/registry.h"

#include <fmt/core.h>

#include <array>
#include <atomic>

#include "runtime/cpu/cpu_device.h"
#include "runtime/cuda/cuda_device.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/gpu_facts.h"
#include "runtime/system.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

constexpr int kMaxGpus = 64;

// The CPU device, then the GPUs. They are never destroyed: the driver may be gone by the time statics are.
std::array<std::atomic<Device*>, 1 + kMaxGpus> devices;
std::atomic<Device*> chosen_default = nullptr;
// In the place of that, where there are several GPUs and CUDAPY_DEVICE names none.
std::atomic<bool> default_follows_context = false;

template <typename Make>
Device& start_once(std::atomic<Device*>& slot, Make make) {
  if (!slot) {
    const SetupLock lock;
    if (!slot) slot = make().release();
  }
  return *slot;
}

Device& cpu() { return start_once(devices[0], make_cpu_device); }

Device& gpu(std::size_t ordinal) {
  if (ordinal < kMaxGpus && devices[1 + ordinal]) return *devices[1 + ordinal];
  const Driver& driver = system_driver();
  if (ordinal >= static_cast<std::size_t>(std::min(driver.gpu_count, kMaxGpus))) {
    throw Error(ErrorKind::kEnvironment,
                fmt::format("there is no gpu:{}: this process sees {} GPU(s), numbered from 0. Check "
                            "CUDA_VISIBLE_DEVICES and nvidia-smi",
                            ordinal, driver.gpu_count));
  }
  return start_once(devices[1 + ordinal], [&] { return make_cuda_device(driver, static_cast<int>(ordinal)); });
}

Device& gpu_of_this_thread() { return gpu(gpu_of_current_context(system_driver()).value_or(0)); }

std::optional<std::size_t> gpu_ordinal(std::string_view name) {
  if (name == "gpu") return 0;
  if (!name.starts_with("gpu:") || name.find_first_not_of("0123456789", 4) != std::string_view::npos) return {};
  return leading_number(name.substr(4));
}

// `origin` says in a message where the name came from.
Device& named_device(std::string_view name, std::string_view origin) {
  if (name == "cpu") return cpu();
  const auto ordinal = gpu_ordinal(name);
  if (!ordinal) {
    throw Error(ErrorKind::kBadRequest,
                fmt::format("unknown device '{}'{}; use 'cpu', 'gpu' or a numbered GPU such as 'gpu:1'", name, origin));
  }
  try {
    return gpu(*ordinal);
  } catch (const Error& error) {
    throw Error(error.kind(),
                fmt::format("device '{}' was asked for{}, but {}. Device 'cpu' runs kernels without a GPU", name,
                            origin, error.what()));
  }
}

}  // namespace

Device& find_device(std::string_view name) { return named_device(name, ""); }

Device& default_device() {
  if (Device* device = chosen_default) return *device;
  if (default_follows_context) return gpu_of_this_thread();
  if (const std::string name = environment("CUDAPY_DEVICE"); !name.empty()) {
    return *(chosen_default = &named_device(name, " in CUDAPY_DEVICE"));
  }
  const GpuSurvey survey = survey_gpus();
  if (survey.count > 1) {
    default_follows_context = true;
    return gpu_of_this_thread();
  }
  // A child forked from a process that had a GPU gets the error, not a device that is silently much slower.
  if (survey.count > 0 || driver_was_lost_to_fork()) return *(chosen_default = &gpu(0));
  Device& device = cpu();
  if (!chosen_default.exchange(&device)) {
    warn(fmt::format(
        "kernels will run on the CPU, because {}. Set CUDAPY_DEVICE=cpu to choose that without this warning.",
        survey.why_none));
  }
  return device;
}

bool default_is_cpu() {
  if (const Device* device = chosen_default) return !device->is_gpu();
  return !default_follows_context && environment("CUDAPY_DEVICE") == "cpu";
}

std::vector<Device*> started_devices() {
  std::vector<Device*> started;
  for (Device* device : devices) {
    if (device) started.push_back(device);
  }
  return started;
}

GpuSurvey survey_gpus() {
  try {
    return {.count = system_driver().gpu_count};
  } catch (const Error& error) {
    return {.why_none = error.what()};
  }
}

Properties properties_of_gpu(int ordinal) { return gpu_properties(system_driver(), ordinal); }

int attribute_of_gpu(int ordinal, int which) { return gpu_attribute(system_driver(), ordinal, which); }

Device& device_of_stream_handle(std::uintptr_t handle, Device& presumed) {
  if (!presumed.is_gpu() || handle < kFirstStreamHandle || system_driver().gpu_count == 1) return presumed;
  const auto ordinal = gpu_of_stream(system_driver(), handle);
  return ordinal ? gpu(*ordinal) : presumed;
}

Device* gpu_of_pointer(const void* data) {
  const auto ordinal = locate_pointer(system_driver(), data).ordinal;
  return ordinal ? &gpu(*ordinal) : nullptr;
}

}  // namespace cudapy::runtime
