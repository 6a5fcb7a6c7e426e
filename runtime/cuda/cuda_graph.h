// Recorded work as a CUDA graph.
#pragma once

#include "runtime/cuda/context.h"
#include "runtime/graph.h"

namespace cudapy::runtime {

// As `Device::compile_graph`.
Step compile_cuda_graph(Device& device, const Context& context, const Step& work);

}  // namespace cudapy::runtime
