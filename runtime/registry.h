// Finds devices by name, and starts each one once.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/device.h"

namespace cudapy::runtime {

// "cpu", "gpu" or "gpu:N". Another name is a kBadRequest; a GPU that is missing, a kEnvironment error that says why.
Device& find_device(std::string_view name);
// The device that CUDAPY_DEVICE names; else the GPU of this thread's current context, or the first; else the CPU, with
// one warning that says why.
Device& default_device();
// Whether the default is the CPU by choice, or was found to be. Starts nothing.
bool default_is_cpu();
// The devices that have been used so far. Starts none.
std::vector<Device*> started_devices();

struct GpuSurvey {
  int count = 0;
  std::string why_none;  // With the fix, if `count` is 0.
};
// Loads the driver, but makes no context. Does not throw for want of a GPU.
GpuSurvey survey_gpus();
// These two make no context. `which` is a CUdevice_attribute.
Properties properties_of_gpu(int ordinal);
int attribute_of_gpu(int ordinal, int which);
// The device that another library's stream belongs to, which is `presumed` unless the driver knows better.
Device& device_of_stream_handle(std::uintptr_t handle, Device& presumed);
// The GPU that holds this memory, or null if it is not CUDA's.
Device* gpu_of_pointer(const void* data);

}  // namespace cudapy::runtime
