"""Kernels that move data and compute little."""

import torch
import torch.nn.functional as F

from cudapy import cuda
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((24, 540, 960), (3, 5, 6))
def pixel_shuffle(t, planes, height, width):
    def kernel(coarse, scale, fine):  # the last step of a super-resolution network
        x, y, plane = cuda.grid(3)
        if plane < fine.shape[0] and y < fine.shape[1] and x < fine.shape[2]:
            channel = plane * scale * scale + y % scale * scale + x % scale
            fine[plane, y, x] = coarse[channel, y // scale, x // scale]

    assert width % 2 == 0
    coarse, fine = t.randn(4 * planes, height, width), t.out(planes, 2 * height, 2 * width)
    interleaving = hand.cuda_c(
        r"""
extern "C" __global__ void expert(const float2* __restrict__ coarse, float4* __restrict__ fine) {
  int at = blockIdx.x * 128 + threadIdx.x, x = at % PAIRS, y = at / PAIRS;
  if (y >= H) return;
  float2 v[4];
  EACH(q, 4) v[q] = coarse[(4 * blockIdx.y + q) * H * PAIRS + at];
  EACH(r, 2) fine[((blockIdx.y * H + y) * 2 + r) * PAIRS + x] =
      make_float4(v[2 * r].x, v[2 * r + 1].x, v[2 * r].y, v[2 * r + 1].y);
}""",
        (coarse, fine),
        (-(-height * width // 256), planes),
        (128,),
        H=height,
        PAIRS=width // 2,
    )
    experts = {"pixel_shuffle": lambda: F.pixel_shuffle(coarse, 2), "hand": interleaving}
    return Job(kernel, (coarse, 2, fine), (2 * width, 2 * height, planes), 0, experts, tolerance=0)


@case((8500,), (45,))
def square_form(t, n):
    def kernel(condensed, square):  # SciPy's list of distances, as a symmetric matrix
        j, i = cuda.grid(2)
        n = square.shape[0]
        if i < n and j < n:
            if i == j:
                square[i, j] = 0
            else:
                low, high = min(i, j), max(i, j)
                square[i, j] = condensed[n * low - low * (low + 1) // 2 + high - low - 1]

    def masked():
        upper = torch.zeros_like(square).masked_scatter_(above, condensed)
        return upper + upper.T

    condensed, square = t.rand(n * (n - 1) // 2), t.out(n, n)
    above = torch.ones(n, n, dtype=torch.bool, device=t.device).triu_(1)
    mirroring = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN condensed, OUT square) {  // Reads each tile above the diagonal, and writes two.
  __shared__ float tile[32][33];
  int i0 = blockIdx.y * 32, j0 = blockIdx.x * 32, x = threadIdx.x;
  if (j0 < i0) return;
  EACH(h, 8) {
    int y = threadIdx.y + 4 * h, i = i0 + y, j = j0 + x;
    tile[y][x] = i < j && j < N ? condensed[N * i - i * (i + 1) / 2 + j - i - 1] : 0;
  }
  __syncthreads();
  EACH(h, 8) {
    int y = threadIdx.y + 4 * h;
    if (i0 + y <= j0 + x && j0 + x < N) square[(i0 + y) * N + j0 + x] = tile[y][x];
    if (i0 + x < j0 + y && j0 + y < N) square[(j0 + y) * N + i0 + x] = tile[x][y];
  }
}""",
        (condensed, square),
        (-(-n // 32), -(-n // 32)),
        (32, 4),
        N=n,
    )
    return Job(kernel, (condensed, square), (n, n), 0, {"masked_scatter": masked, "hand": mirroring}, tolerance=0)
