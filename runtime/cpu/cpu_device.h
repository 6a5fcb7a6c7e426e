// The host's cores as a device.
#pragma once

#include <memory>

#include "runtime/device.h"

namespace cudapy::runtime {

// For the registry, which calls it once and never destroys the result.
std::unique_ptr<Device> make_cpu_device();

}  // namespace cudapy::runtime
