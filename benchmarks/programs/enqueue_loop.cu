// Launches of saxpy, back to back: through the command's `enqueue_`, and of a kernel by hand. Each gives a CUDA status.

#include <stdint.h>

#include "saxpy.h"

static __global__ void bare_saxpy(int64_t n, float a, const float* x, float* y) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

static cudaStream_t own_stream() {
  static cudaStream_t stream = nullptr;
  if (stream == nullptr) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

extern "C" int enqueue_loop(int count, int64_t n, float* x, float* y) {
  const cudaStream_t stream = own_stream();
  for (int i = 0; i < count; ++i) {
    if (const int error = enqueue_saxpy(stream, n, 1, 1, 0.5f, x, n, y, n)) return error;
  }
  return finish_saxpy(stream);
}

extern "C" int bare_loop(int count, int64_t n, float* x, float* y) {
  const cudaStream_t stream = own_stream();
  float a = 0.5f;
  void* arguments[] = {&n, &a, &x, &y};
  for (int i = 0; i < count; ++i) {
    if (const int error =
            cudaLaunchKernel((const void*)bare_saxpy, dim3((n + 255) / 256), dim3(256), arguments, 0, stream))
      return error;
  }
  return cudaStreamSynchronize(stream);
}
