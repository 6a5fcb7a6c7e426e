// Put ahead of a generated file, this stands in for the GPU: it records the launches, and runs none.

#include <cuda_runtime.h>

#include <string>

static std::string recorded;

// Defined after the generated file, which has the kernels.
static const char* name_of(const void* kernel);

static cudaError_t record_launch(const void* kernel, dim3 grid, dim3 block, void**, size_t, cudaStream_t) {
  recorded += name_of(kernel);
  for (const unsigned n : {grid.x, grid.y, grid.z, block.x, block.y, block.z}) recorded += " " + std::to_string(n);
  recorded += "\n";
  return cudaSuccess;
}

extern "C" const char* take_launches() {
  static std::string taken;
  taken = std::move(recorded);
  recorded.clear();
  return taken.c_str();
}

#define cudaLaunchKernel record_launch
#define cudaFuncSetAttribute(...) cudaSuccess
#define cudaGetDevice(device) cudaSuccess
#define cudaDeviceGetAttribute(value, which, device) \
  (*(value) = (which) == cudaDevAttrMultiProcessorCount ? 132 + (device) : 227 << 10)
