// Drops a million particles: on a stream of its own, and then from a graph. Checks them against the same steps in C++.

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "particles.h"

namespace {

constexpr int64_t kCount = 1 << 20;
constexpr int kSteps = 50;
constexpr float kDt = 0.01F;

void check(int status, const char* what) {
  if (status == 0) return;
  std::fprintf(stderr, "%s: %s\n", what, status < 0 ? "a fault" : cudaGetErrorString(static_cast<cudaError_t>(status)));
  std::exit(1);
}

Particle fallen(Particle p, int steps) {
  for (int i = 0; i < steps; ++i) {
    // `volatile` keeps the compiler from fusing these products, which Python rounds.
    const volatile float gained = 9.81F * kDt;
    p.speed -= gained;
    const volatile float moved = p.speed * kDt;
    p.height += moved;
    if (p.height < 0) p = {-p.height, -p.speed};
  }
  return p;
}

void compare(const char* way, const std::vector<Particle>& start, const Particle* on_device, int steps) {
  std::vector<Particle> now(start.size());
  check(cudaMemcpy(now.data(), on_device, now.size() * sizeof(Particle), cudaMemcpyDeviceToHost), "cudaMemcpy");
  for (size_t i = 0; i < now.size(); ++i) {
    const Particle expected = fallen(start[i], steps);
    if (now[i].height == expected.height && now[i].speed == expected.speed) continue;
    std::fprintf(stderr, "%s: particle %zu is at %g, not at %g\n", way, i, now[i].height, expected.height);
    std::exit(1);
  }
  std::printf("%s: correct\n", way);
}

}  // namespace

int main() {
  std::vector<Particle> start(kCount);
  for (int64_t i = 0; i < kCount; ++i) start[i] = {static_cast<float>(i % 1000) / 500, 0};

  cudaStream_t stream = nullptr;
  Particle* particles = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
  check(cudaMalloc(&particles, kCount * sizeof(Particle)), "cudaMalloc");
  check(cudaMemcpyAsync(particles, start.data(), kCount * sizeof(Particle), cudaMemcpyHostToDevice, stream), "copy");

  for (int i = 0; i < kSteps; ++i) check(enqueue_step(stream, kCount, 1, 1, particles, kCount, kDt), "enqueue_step");
  check(finish_step(stream), "finish_step");
  compare("on a stream", start, particles, kSteps);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "cudaStreamBeginCapture");
  for (int i = 0; i < kSteps; ++i) check(enqueue_step(stream, kCount, 1, 1, particles, kCount, kDt), "enqueue_step");
  check(cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture");
  check(cudaGraphInstantiateWithFlags(&ready, graph, 0), "cudaGraphInstantiate");
  check(cudaGraphLaunch(ready, stream), "cudaGraphLaunch");
  check(finish_step(stream), "finish_step");
  compare("in a graph", start, particles, 2 * kSteps);

  cudaGraphExecDestroy(ready);
  cudaGraphDestroy(graph);
  cudaFree(particles);
  cudaStreamDestroy(stream);
}
