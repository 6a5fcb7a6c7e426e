// A separable filter of radius 8 with clamped borders, as an expert writes it: a block stages its pixels in shared
// memory, and each thread makes STEPS of the results. Sizes must be multiples of the tiles.

#define RADIUS 8
#define STEPS 8
#define KERNEL extern "C" __global__ void

__device__ int clamped(int index, int length) { return min(max(index, 0), length - 1); }

// Blocks of 32 x 4 threads, for 256 x 4 pixels.
KERNEL filter_rows(const float* __restrict__ image, const float* __restrict__ weights, float* __restrict__ out, int n) {
  __shared__ float tile[4][32 * STEPS + 2 * RADIUS];
  int x = threadIdx.x, left = blockIdx.x * 32 * STEPS, row = (blockIdx.y * 4 + threadIdx.y) * n;
  float* line = tile[threadIdx.y] + RADIUS;
#pragma unroll
  for (int s = 0; s < STEPS; ++s) line[x + 32 * s] = image[row + left + x + 32 * s];
  int halo = x < RADIUS ? x - RADIUS : 32 * STEPS + x - RADIUS;
  if (x < 2 * RADIUS) line[halo] = image[row + clamped(left + halo, n)];
  __syncthreads();
#pragma unroll
  for (int s = 0; s < STEPS; ++s) {
    float total = 0;
#pragma unroll
    for (int k = -RADIUS; k <= RADIUS; ++k) total += weights[k + RADIUS] * line[x + 32 * s + k];
    out[row + left + x + 32 * s] = total;
  }
}

// Blocks of 32 x 8 threads, for 32 x 64 pixels. A thread's results are neighbours, so they share their loads.
KERNEL filter_columns(const float* __restrict__ image, const float* __restrict__ weights, float* __restrict__ out,
                      int n) {
  __shared__ float tile[8 * STEPS + 2 * RADIUS][32];
  int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 32 + x, top = blockIdx.y * 8 * STEPS;
#pragma unroll
  for (int s = 0; s < 8 * STEPS + 2 * RADIUS; s += 8) {
    tile[y + s][x] = image[clamped(top + y + s - RADIUS, n) * n + column];
  }
  __syncthreads();
#pragma unroll
  for (int s = 0; s < STEPS; ++s) {
    float total = 0;
#pragma unroll
    for (int k = 0; k <= 2 * RADIUS; ++k) total += weights[k] * tile[y * STEPS + s + k][x];
    out[(top + y * STEPS + s) * n + column] = total;
  }
}
