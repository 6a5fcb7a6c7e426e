"""Stencils and windows."""

import math

import torch
import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case, shifted_sum


@case((7200, 7200), (16, 20))
def phase_field_step(t, ny, nx):
    def kernel(phi, dt, new):  # of the Allen-Cahn equation, on a periodic grid
        j, i = cuda.grid(2)
        n, m = phi.shape
        if i < n and j < m:
            here = phi[i, j]
            around = phi[(i + 1) % n, j] + phi[i - 1, j] + phi[i, (j + 1) % m] + phi[i, j - 1]
            new[i, j] = here + dt * (around - 4 * here + here - here**3)

    def rolled():
        around = phi.roll(1, 0) + phi.roll(-1, 0) + phi.roll(1, 1) + phi.roll(-1, 1)
        return phi + 0.1 * (around - 3 * phi - phi**3)

    phi, new = t.randn(ny, nx), t.out(ny, nx)
    point = "float e = AT(0,0,0); s = e + 0.1f * (AT(0,1,0) + AT(0,-1,0) + AT(0,0,1) + AT(0,0,-1) - e * (3 + e * e))"
    return Job(
        kernel,
        (phi, 0.1, new),
        (nx, ny),
        11 * ny * nx,
        {"roll": rolled, **hand.window(phi, phi, new, 1, 0, point)},
        compared=lambda result: result[1:-1, 1:-1],  # The CUDA C does not wrap around.
    )


@case((7208, 7204), (16, 20))
def terrain_slope(t, rows, columns):
    def kernel(dem, rows, columns, cell, slope):  # by Horn's method, on flat arrays
        at = cuda.grid(1)
        row = at // columns
        column = at - row * columns
        if row < 1 or row > rows - 2 or column < 1 or column > columns - 2:
            return
        north, south = at - columns, at + columns
        east = dem[north + 1] + 2 * dem[at + 1] + dem[south + 1]
        west = dem[north - 1] + 2 * dem[at - 1] + dem[south - 1]
        above = dem[north - 1] + 2 * dem[north] + dem[north + 1]
        below = dem[south - 1] + 2 * dem[south] + dem[south + 1]
        slope[at] = math.sqrt((east - west) ** 2 + (below - above) ** 2) / (8 * cell)

    dem, slope = t.randn(rows, columns), t.out(rows, columns)
    across = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]], device=t.device)
    point = (
        "float e = 0, n = 0; EACH(q, 3) { e += (q == 1 ? 2 : 1) * (AT(0,q-1,1) - AT(0,q-1,-1));"
        "n += (q == 1 ? 2 : 1) * (AT(0,1,q-1) - AT(0,-1,q-1)); } s = sqrtf(e * e + n * n) / 240"
    )
    return Job(
        kernel,
        (dem.view(-1), rows, columns, 30.0, slope.view(-1)),
        (rows * columns,),
        19 * rows * columns,
        {
            "slices": lambda: torch.hypot(shifted_sum(dem, across), shifted_sum(dem, across.T)) / 240,
            **hand.window(dem, dem, slope, 1, 0, point),
        },
        compared=lambda result: result[1:-1, 1:-1],
    )


@case((6000, 7000), (16, 20))
def speckle_contrast(t, height, width):
    def kernel(frame, contrast):  # the deviation over the mean of each 7 x 7 patch, which shows the flow of blood
        x, y = cuda.grid(2)
        if 3 <= y < frame.shape[0] - 3 and 3 <= x < frame.shape[1] - 3:
            patch = frame[y - 3 : y + 4, x - 3 : x + 4]
            total = squares = float32(0)
            for i in range(patch.shape[0]):
                for j in range(patch.shape[1]):
                    total += patch[i, j]
                    squares += patch[i, j] * patch[i, j]
            mean = total / patch.size
            contrast[y, x] = math.sqrt(squares / patch.size - mean * mean) / mean

    def pooled():
        mean, squares = F.avg_pool2d(torch.stack([frame, frame * frame]), 7, 1, 3)
        return (squares - mean * mean).sqrt_().div_(mean)

    frame, contrast = t.rand(height, width), t.out(height, width)
    point = (  # Neighbouring points have the sums of columns in common.
        "float m = 0; EACH(q, 7) { float one = 0, two = 0;"
        "EACH(p, 7) { float e = AT(0, p - 3, q - 3); one += e; two += e * e; } m += one; s += two; }"
        "s = sqrtf(49 * s - m * m) / m"
    )
    return Job(
        kernel,
        (frame, contrast),
        (width, height),
        147 * height * width,
        {"avg_pool2d": pooled, **hand.window(frame, frame, contrast, 3, 0, point)},
        compared=lambda result: result[3:-3, 3:-3],
    )


@case((256, 384 * 256), (3, 768))
def decimate(t, channels, kept):
    def kernel(signal, taps, factor, slow):  # a low-pass filter, of which every fourth output is kept
        n, channel = cuda.grid(2)
        if channel < slow.shape[0] and n < slow.shape[1]:
            newest = n * factor + len(taps) - 1
            acc = float32(0)
            for lag, tap in enumerate(taps):
                acc += tap * signal[channel, newest - lag]
            slow[channel, n] = acc

    def slices():
        total = torch.zeros_like(slow)
        for lag in range(32):
            total.addcmul_(signal[:, 31 - lag :: 4][:, :kept], taps[lag])
        return total

    signal, taps, slow = t.randn(channels, 4 * kept + 28), t.randn(32), t.out(channels, kept)
    staged = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN signal, IN taps, OUT slow) {
  __shared__ float4 quads[384 + 7];  // Three outputs a thread keep its wide reads free of conflicts.
  int t = threadIdx.x;
  const float4* from = (const float4*)signal + blockIdx.y * (N + 7) + blockIdx.x * 384;
  EACH(i, 4) if (t + 128 * i < 384 + 7) quads[t + 128 * i] = from[t + 128 * i];
  __syncthreads();
  float v[40], w[32];
  EACH(i, 10) get4(v + 4 * i, (float*)(quads + 3 * t + i));
  EACH(i, 8) get4(w + 4 * i, taps + 4 * i);
  EACH(i, 3) {
    float s = 0;
    EACH(lag, 32) s += w[lag] * v[4 * i + 31 - lag];
    slow[blockIdx.y * N + blockIdx.x * 384 + 3 * t + i] = s;
  }
}""",
        (signal, taps, slow),
        (kept // 384, channels),
        (128,),
        N=kept,
    )
    return Job(kernel, (signal, taps, 4, slow), (kept, channels), 64 * slow.numel(), {"slices": slices, "hand": staged})
