// saxpy and Mandelbrot as threaded C++ loops, for comparison with the CPU device.

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace {

// Threads take chunks of [0, count) as they become free.
template <class Body>
void parallel_for(int threads, int count, int chunk, Body body) {
  std::atomic<int> next = 0;
  auto work = [&] {
    for (int start = next.fetch_add(chunk); start < count; start = next.fetch_add(chunk)) {
      body(start, std::min(start + chunk, count));
    }
  };
  std::vector<std::thread> others;
  for (int i = 1; i < threads; ++i) others.emplace_back(work);
  work();
  for (std::thread& thread : others) thread.join();
}

int escape_time(float cr, float ci) {
  float zr = 0, zi = 0;
  int n = 0;
  for (; n < 256 && zr * zr + zi * zi <= 4.0f; ++n) {
    float following = zr * zr - zi * zi + cr;
    zi = 2.0f * zr * zi + ci;
    zr = following;
  }
  return n;
}

}  // namespace

extern "C" void saxpy(int threads, float a, const float* x, float* y, int n) {
  parallel_for(threads, n, 1 << 16, [=](int start, int stop) {
    for (int i = start; i < stop; ++i) y[i] = a * x[i] + y[i];
  });
}

extern "C" void mandelbrot(int threads, float step, int* out, int h, int w) {
  parallel_for(threads, h, 1, [=](int y, int) {
    for (int x = 0; x < w; ++x) out[y * w + x] = escape_time(-2.0f + x * step, -1.5f + y * step);
  });
}
