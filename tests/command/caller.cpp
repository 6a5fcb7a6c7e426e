// Calls the launch functions of kernels.py as a user's program would, and prints each status and result.

#include <cuda_runtime.h>

#include <cstdint>
#include <iostream>
#include <numeric>
#include <vector>

extern "C" {
int launch_lengths(int64_t nx, int64_t ny, int64_t nz, float other, const float* x, int64_t x_size, float* out,
                   int64_t out_size);
int launch_transpose(int64_t nx, int64_t ny, int64_t nz, const int32_t* a, int64_t a_rows, int64_t a_columns,
                     int32_t* out, int64_t out_rows, int64_t out_columns);
int launch_row_sums(int64_t nx, int64_t ny, int64_t nz, const int32_t* data, const int64_t* offsets, int64_t rows,
                    int32_t* out, int64_t out_size);
int launch_reverse(int64_t nx, int64_t ny, int64_t nz, int64_t block_x, int64_t block_y, int64_t block_z,
                   int64_t shared_bytes, int32_t* x, int64_t x_size);
int launch_new(int64_t nx, int64_t ny, int64_t nz, int32_t a, int32_t* out, int64_t out_size, double b, bool c);
}

namespace {

template <class T>
T* on_device(const std::vector<T>& values) {
  T* data = nullptr;
  cudaMalloc(&data, values.size() * sizeof(T));
  cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return data;
}

template <class T>
void report(const char* name, int status, const T* data, size_t count) {
  std::vector<T> values(count);
  cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost);
  std::cout << "> " << name << " " << status << ":";
  for (const T value : values) std::cout << " " << value;
  std::cout << std::endl;
}

}  // namespace

int main() {
  float* x = on_device<float>({5, 9, 16});
  float* y = on_device<float>({0, 0, 0});
  report("nothing", launch_lengths(0, 1, 1, 12, x, 3, y, 3), y, 3);
  report("fault", launch_lengths(4, 1, 1, 12, x, 3, y, 3), y, 0);
  report("lengths", launch_lengths(3, 1, 1, 12, x, 3, y, 3), y, 3);

  std::vector<int32_t> numbers(128);
  std::iota(numbers.begin(), numbers.end(), 0);
  int32_t* in = on_device(numbers);
  int32_t* out = on_device(numbers);
  report("transpose", launch_transpose(2, 3, 1, in, 2, 3, out, 3, 2), out, 6);
  report("row_sums", launch_row_sums(3, 1, 1, in, on_device<int64_t>({0, 3, 3, 5}), 3, out, 3), out, 3);
  report("reverse", launch_reverse(128, 1, 1, 64, 1, 1, 0, in, 128), in + 62, 4);
  report("new", launch_new(2, 1, 1, 40, out, 2, 1.5, true), out, 2);
}
