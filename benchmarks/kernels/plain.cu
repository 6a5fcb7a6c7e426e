// Every benchmark kernel in plain CUDA C: no checks, no __restrict__, 32-bit indices.
// Each takes its case's arrays and floats, and then the case's size.

#define KERNEL extern "C" __global__ void
#define GRID_X int(blockIdx.x * blockDim.x + threadIdx.x)
#define GRID_Y int(blockIdx.y * blockDim.y + threadIdx.y)
#define GRID_Z int(blockIdx.z * blockDim.z + threadIdx.z)
using byte = unsigned char;

KERNEL saxpy(float a, const float* x, float* y, int n) {
  int i = GRID_X;
  if (i < n) y[i] = a * x[i] + y[i];
}

KERNEL threshold(const byte* a, const byte* b, byte* out, int n) {
  int i = GRID_X;
  if (i < n) out[i] = a[i] - b[i] > 20 ? 255 : 0;
}

KERNEL grey(const byte* rgb, byte* out, int h, int w) {
  int x = GRID_X, y = GRID_Y, i = y * w + x;
  if (y < h && x < w) out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

KERNEL stencil(const float* u, float* out, int h, int w) {
  int x = GRID_X, y = GRID_Y, i = y * w + x;
  if (0 < y && y < h - 1 && 0 < x && x < w - 1) out[i] = 0.2f * (u[i] + u[i - w] + u[i + w] + u[i - 1] + u[i + 1]);
}

KERNEL erosion(const byte* a, byte* out, int h, int w) {
  int x = GRID_X, y = GRID_Y;
  if (0 < y && y < h - 1 && 0 < x && x < w - 1) {
    int least = 255;
    for (int dy = -1; dy < 2; ++dy) {
      for (int dx = -1; dx < 2; ++dx) least = min(least, int(a[(y + dy) * w + x + dx]));
    }
    out[y * w + x] = least;
  }
}

KERNEL transpose(const float* a, float* out, int h, int w) {
  int x = GRID_X, y = GRID_Y;
  if (y < h && x < w) out[x * h + y] = a[y * w + x];
}

KERNEL swapped(const float* a, const float* b, float* c, int h, int w) {
  int x = GRID_X, y = GRID_Y;
  if (x < h && y < w) c[x * w + y] = a[x * w + y] + b[x * w + y];
}

KERNEL mandelbrot(float step, int* out, int h, int w) {
  int x = GRID_X, y = GRID_Y;
  if (y < h && x < w) {
    float cr = -2.0f + x * step, ci = -1.5f + y * step, zr = 0, zi = 0;
    int n = 0;
    while (n < 256 && zr * zr + zi * zi <= 4.0f) {
      float following = zr * zr - zi * zi + cr;
      zi = 2.0f * zr * zi + ci;
      zr = following;
      ++n;
    }
    out[y * w + x] = n;
  }
}

KERNEL matmul(const float* a, const float* b, float* c, int n) {
  int x = GRID_X, y = GRID_Y;
  if (y < n && x < n) {
    float total = 0;
    for (int k = 0; k < n; ++k) total += a[y * n + k] * b[k * n + x];
    c[y * n + x] = total;
  }
}

__device__ float normal_cdf(float x) { return 0.5f * (1.0f + tanhf(0.7978845608f * (x + 0.044715f * x * x * x))); }

KERNEL options(const float* spot, const float* strike, const float* years, float* out, int n) {
  int i = GRID_X;
  if (i < n) {
    float spread = 0.3f * sqrtf(years[i]);
    float d1 = (logf(spot[i] / strike[i]) + 0.065f * years[i]) / spread;
    out[i] = spot[i] * normal_cdf(d1) - strike[i] * expf(-0.02f * years[i]) * normal_cdf(d1 - spread);
  }
}

KERNEL nbody(const float* x, const float* y, const float* z, const float* mass, float* out, int n) {
  int i = GRID_X;
  if (i < n) {
    float total = 0;
    for (int j = 0; j < n; ++j) {
      float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
      total += mass[j] / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    }
    out[i] = total;
  }
}

KERNEL histogram(const byte* values, int* bins, int n) {
  int i = GRID_X;
  if (i < n) atomicAdd(&bins[values[i]], 1);
}

KERNEL atomic_sum(const float* values, float* total, int n) {
  int i = GRID_X;
  if (i < n) atomicAdd(total, values[i]);
}

KERNEL adam(float rate, const float* gradient, float* mean, float* variance, float* weight, int n) {
  int i = GRID_X;
  if (i >= n) return;
  float g = gradient[i];
  mean[i] = 0.9f * mean[i] + 0.1f * g;
  variance[i] = 0.999f * variance[i] + 0.001f * g * g;
  weight[i] -= rate * mean[i] / (sqrtf(variance[i]) + 0.001f);
}

KERNEL heat3d(const float* u, float* out, int d, int h, int w) {
  int x = GRID_X, y = GRID_Y, z = GRID_Z, i = (z * h + y) * w + x;
  if (0 < z && z < d - 1 && 0 < y && y < h - 1 && 0 < x && x < w - 1) {
    float around = u[i - h * w] + u[i + h * w] + u[i - w] + u[i + w];
    around += u[i - 1] + u[i + 1];
    out[i] = 0.4f * u[i] + 0.1f * around;
  }
}

KERNEL sobel(const byte* image, byte* out, int h, int w) {
  int x = GRID_X, y = GRID_Y;
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  int here = y * w + x, above = here - w, below = here + w;
  int gx = image[above + 1] + 2 * image[here + 1] + image[below + 1];
  gx -= image[above - 1] + 2 * image[here - 1] + image[below - 1];
  int gy = image[below - 1] + 2 * image[below] + image[below + 1];
  gy -= image[above - 1] + 2 * image[above] + image[above + 1];
  out[here] = min(abs(gx) + abs(gy), 255);
}

KERNEL downmix(const short* stereo, short* mono, int n) {
  int i = GRID_X;
  if (i < n) mono[i] = max(-32768, min((3 * stereo[2 * i] + 3 * stereo[2 * i + 1]) >> 2, 32767));
}

KERNEL dequantize(const signed char* codes, const float* scales, float* out, int n) {
  for (int i = GRID_X; i < n; i += gridDim.x * blockDim.x) out[i] = codes[i] * scales[i / 64];
}

KERNEL life(const byte* cells, byte* out, int h, int w) {
  int x = GRID_X, y = GRID_Y;
  if (1 <= y && y < h - 1 && 1 <= x && x < w - 1) {
    int alive = -cells[y * w + x];
    for (int row = y - 1; row < y + 2; ++row) {
      for (int column = x - 1; column < x + 2; ++column) alive += cells[row * w + column];
    }
    out[y * w + x] = alive == 3 || (alive == 2 && cells[y * w + x] == 1);
  }
}

KERNEL reverse_complement(const byte* bases, byte* out, int n) {
  int i = GRID_X;
  if (i < n) out[i] = 3 - bases[n - 1 - i];
}

KERNEL max_pool(const float* a, float* out, int h, int w) {
  int x = GRID_X, y = GRID_Y, top = 2 * y * 2 * w + 2 * x, bottom = top + 2 * w;
  if (y < h && x < w) out[y * w + x] = fmaxf(fmaxf(a[top], a[top + 1]), fmaxf(a[bottom], a[bottom + 1]));
}

KERNEL particles(float dt, const float* velocity, float* position, int n) {
  int i = GRID_X;
  if (i < n) {
    for (int axis = 0; axis < 3; ++axis) position[3 * i + axis] += dt * velocity[3 * i + axis];
  }
}

KERNEL moving_average(const float* prices, float* out, int n, int window) {
  int i = GRID_X;
  if (i + window <= n) {
    float total = 0;
    for (int k = 0; k < window; ++k) total += prices[i + k];
    out[i] = total / window;
  }
}

constexpr int kTile = 16;

KERNEL tiled_matmul(const float* a, const float* b, float* c, int n) {
  __shared__ float tile_a[kTile][kTile], tile_b[kTile][kTile];
  int x = GRID_X, y = GRID_Y, tx = threadIdx.x, ty = threadIdx.y;
  float total = 0;
  for (int start = 0; start < n; start += kTile) {
    tile_a[ty][tx] = y < n && start + tx < n ? a[y * n + start + tx] : 0.0f;
    tile_b[ty][tx] = x < n && start + ty < n ? b[(start + ty) * n + x] : 0.0f;
    __syncthreads();
    for (int k = 0; k < kTile; ++k) total += tile_a[ty][k] * tile_b[k][tx];
    __syncthreads();
  }
  if (y < n && x < n) c[y * n + x] = total;
}

KERNEL shuffle_sum(const float* values, float* total, int n) {
  float partial = 0;
  for (int i = GRID_X; i < n; i += gridDim.x * blockDim.x) partial += values[i];
  for (int offset = 16; offset > 0; offset /= 2) partial += __shfl_down_sync(0xffffffff, partial, offset);
  if (threadIdx.x % 32 == 0) atomicAdd(total, partial);
}
