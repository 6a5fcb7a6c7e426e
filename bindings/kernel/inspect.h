#pragma once

#include <optional>

#include "bindings/kernel/kernel.h"

namespace cudapy::bindings {

/// A `cudapy._kernels.compiling.Inspection` of what a launch would run on a GPU. Without `threads`, they are the
/// extents of the largest array. With the keyword `grad`, which names arrays, it is of the launch's derivative.
Ref inspect_kernel(Kernel& kernel, const std::optional<launch::Extents>& threads,
                   const std::optional<launch::Extents>& block, const CallArguments& call);

}  // namespace cudapy::bindings
