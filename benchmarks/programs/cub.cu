// CUB's reduce, scan and filter on the default stream. Each returns CUDA's error code.

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

struct AboveHalf {
  __device__ bool operator()(float x) const { return x > 0.5f; }
};

extern "C" int cub_reduce(void* scratch, size_t scratch_bytes, const float* in, float* out, int n) {
  return cub::DeviceReduce::Sum(scratch, scratch_bytes, in, out, n);
}

extern "C" int cub_scan_int32(void* scratch, size_t scratch_bytes, const int* in, int* out, int n) {
  return cub::DeviceScan::InclusiveSum(scratch, scratch_bytes, in, out, n);
}

extern "C" int cub_scan_float32(void* scratch, size_t scratch_bytes, const float* in, float* out, int n) {
  return cub::DeviceScan::InclusiveSum(scratch, scratch_bytes, in, out, n);
}

// Fetches the count, as `cp.filter` must to give its result a length. `out` has room for it after `n` elements.
extern "C" int cub_filter(void* scratch, size_t scratch_bytes, const float* in, float* out, int n) {
  int* count = reinterpret_cast<int*>(out + n);
  if (const int error = cub::DeviceSelect::If(scratch, scratch_bytes, in, out, count, n, AboveHalf{})) return error;
  int fetched = 0;
  return cudaMemcpy(&fetched, count, sizeof fetched, cudaMemcpyDeviceToHost);
}
