#pragma once

#include <memory>

#include "bindings/kernel/describe.h"
#include "bindings/kernel/origin.h"
#include "bindings/kernel/parameters.h"
#include "bindings/kernel/specialisation.h"

namespace cudapy::bindings {

/// Checks the kernel for `frame.arguments`, of which a null one stands for any value of its declared type. Raises for
/// an argument that does not fit. Captured numbers that have changed become inputs, unless the checker needs constants.
std::unique_ptr<Specialisation> specialise(const Origin& origin, const KernelOptions& options,
                                           const Parameters& parameters, History& history, Frame& frame);

}  // namespace cudapy::bindings
