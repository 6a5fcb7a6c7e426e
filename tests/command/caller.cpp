// Calls the launch functions of kernels.py as a user's program would, and prints each status and result.

#include <cuda_runtime.h>

#include <cstdint>
#include <iostream>
#include <numeric>
#include <vector>

#include "kernels.h"
#include "more_kernels.h"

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

void launch_more(float* x) {
  double* reals = on_device<double>({0, 0});
  int64_t* wide = on_device<int64_t>({0, 0});
  const Box extra = {{false, 3}, 1};
  report("volumes", launch_volumes(2, 1, 1, on_device<Box>({{{false, 2}, 3}, {{true, 5}, 5}}), 2, &extra, reals, 2),
         reals, 2);
  report("talk", launch_talk(1, 1, 1, x, 1, {1, 2}), x, 0);
  report("talk_again", launch_talk(2, 1, 1, x, 1, {1, 2}), x, 0);
  report("factorials", launch_factorials(2, 1, 1, wide, 2), wide, 2);
  int32_t* sums = on_device<int32_t>({0, 0, 0});
  int32_t* items = on_device<int32_t>({0, 1, 2, 3, 4});
  report("add_rows", launch_add_rows(3, 1, 1, items, on_device<int64_t>({0, 3, 3, 5}), 3, sums, 3), sums, 3);
  report("rotate", launch_rotate(3, 1, 1, 3, 1, 1, 12, items, 5), items, 3);
  report("draw", launch_draw(2, 1, 1, 7, wide, 2), wide, 2);
  report("linux", launch_linux(1, 1, 1, 2, reals, 1, 3, 4), reals, 1);
  uint16_t* halves = on_device<uint16_t>({9, 9});
  report("unchecked", launch_unchecked(2, 1, 1, halves, 2), halves, 2);
}

void enqueue_faults(float* x, float* y) {
  cudaStream_t first = nullptr;
  cudaStream_t second = nullptr;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  enqueue_lengths(first, 4, 1, 1, 12, x, 3, y, 3);
  enqueue_lengths(second, 3, 1, 1, 12, x, 3, y, 3);
  cudaDeviceSynchronize();
  report("other_stream", finish_lengths(second), y, 0);
  report("own_stream", finish_lengths(first), y, 0);
  report("reported_once", finish_lengths(first), y, 0);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  enqueue_lengths(first, 4, 1, 1, 12, x, 3, y, 3);
  cudaStreamEndCapture(first, &graph);
  cudaGraphInstantiateWithFlags(&ready, graph, 0);
  cudaGraphLaunch(ready, second);
  report("graph_elsewhere", finish_lengths(second), y, 0);
  report("after_graph", launch_lengths(3, 1, 1, 12, x, 3, y, 3), y, 3);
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
  report("negative", launch_lengths(3, 1, 1, 12, x, -1, y, 3), y, 0);
  launch_more(x);
  enqueue_faults(x, y);
}
