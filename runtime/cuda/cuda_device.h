// A GPU, through the driver API.
#pragma once

#include <memory>

#include "runtime/device.h"

namespace cudapy::runtime {

struct Driver;

// `driver` must outlive the device.
std::unique_ptr<Device> make_cuda_device(const Driver& driver, int ordinal);
// `which` is a CUlimit. The stack only grows, since kernels that are loaded count on it.
void set_context_limit(Device& gpu, int which, std::size_t value);

}  // namespace cudapy::runtime
