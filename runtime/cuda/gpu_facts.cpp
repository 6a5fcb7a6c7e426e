#include "runtime/cuda/gpu_facts.h"

#include <algorithm>
#include <array>

#include "runtime/cuda/context.h"

namespace cudapy::runtime {

Properties gpu_properties(const Driver& driver, int ordinal) {
  const CUdevice device = device_handle(driver, ordinal);
  const auto attribute = [&](CUdevice_attribute which) { return gpu_attribute(driver, ordinal, which); };
  std::array<char, 256> model{};
  driver.check(driver.device_get_name, model.data(), static_cast<int>(model.size() - 1), device);
  Properties properties{
      .model = model.data(),
      .architecture = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                      attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      .processors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .max_threads_per_processor = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
      .max_shared_bytes =
          std::max<std::size_t>(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN), kPlainSharedBytes),
      .driver_version = driver.version,
  };
  driver.check(driver.device_total_mem, &properties.memory_bytes, device);
  return properties;
}

int gpu_attribute(const Driver& driver, int ordinal, int which) {
  int value = 0;
  driver.check(driver.device_get_attribute, &value, static_cast<CUdevice_attribute>(which),
               device_handle(driver, ordinal));
  return value;
}

std::optional<int> gpu_of_current_context(const Driver& driver) {
  CUdevice device = 0;
  if (!driver.ctx_get_device.call || driver.ctx_get_device.call(&device) != CUDA_SUCCESS) return std::nullopt;
  for (int ordinal = 0; ordinal < driver.gpu_count; ++ordinal) {
    if (device_handle(driver, ordinal) == device) return ordinal;
  }
  return std::nullopt;
}

std::optional<int> gpu_of_stream(const Driver& driver, std::uintptr_t handle) {
  Context context{&driver, nullptr};
  const auto ask = driver.stream_get_ctx.call;
  if (!ask || ask(reinterpret_cast<CUstream>(handle), &context.handle) != CUDA_SUCCESS) return std::nullopt;
  const CurrentContext current(context);
  return gpu_of_current_context(driver);
}

}  // namespace cudapy::runtime
