// A GPU, through the driver API.
#pragma once

#include <memory>

#include "runtime/device.h"

namespace cudapy::runtime {

struct Driver;

// `driver` must outlive the device.
std::unique_ptr<Device> make_cuda_device(const Driver& driver, int ordinal);

}  // namespace cudapy::runtime
