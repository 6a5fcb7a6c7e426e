// What the driver tells of its GPUs without making a context, which takes memory and fails on a GPU that is busy.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/device.h"

namespace cudapy::runtime {

struct Driver;

Properties gpu_properties(const Driver& driver, int ordinal);
// `which` is a CUdevice_attribute.
int gpu_attribute(const Driver& driver, int ordinal, int which);
// The GPU of the calling thread's current context, whichever library made that current.
std::optional<int> gpu_of_current_context(const Driver& driver);
// The GPU of a stream that any library has made.
std::optional<int> gpu_of_stream(const Driver& driver, std::uintptr_t handle);

}  // namespace cudapy::runtime
