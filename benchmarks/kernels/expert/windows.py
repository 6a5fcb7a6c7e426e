"""Stencils and windows."""

import math

import torch
import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case, ndimage, shifted_sum


@case((512, 512, 512), (4, 8, 12))
def stencil7(t, nz, ny, nx):
    def kernel(u, v):
        x, y, z = cuda.grid(3)
        if 0 < z < u.shape[0] - 1 and 0 < y < u.shape[1] - 1 and 0 < x < u.shape[2] - 1:
            v[z, y, x] = float32(0.4) * u[z, y, x] + float32(0.1) * (
                u[z - 1, y, x] + u[z + 1, y, x] + u[z, y - 1, x] + u[z, y + 1, x] + u[z, y, x - 1] + u[z, y, x + 1]
            )

    u, v = t.randn(nz, ny, nx), t.out(nz, ny, nx)
    w = torch.zeros(3, 3, 3, device=t.device)
    w[1, 1, :] = w[1, :, 1] = w[:, 1, 1] = 0.1
    w[1, 1, 1] = 0.4
    point = "s = 0.4f * AT(0,0,0) + 0.1f * (AT(-1,0,0) + AT(1,0,0) + AT(0,-1,0) + AT(0,1,0) + AT(0,0,-1) + AT(0,0,1))"
    return Job(
        kernel,
        (u, v),
        (nx, ny, nz),
        8 * u.numel(),
        {
            "slices": lambda: shifted_sum(u, w),
            "ndimage": ndimage("correlate", u, w, v),
            **hand.window(u, w, v, 1, 1, point),
        },
        compared=lambda result: result[1:-1, 1:-1, 1:-1],
    )


@case((8192, 8192), (16, 20))
def filter7x7(t, ny, nx):
    def kernel(image, w, out):
        x, y = cuda.grid(2)
        if 3 <= y < image.shape[0] - 3 and 3 <= x < image.shape[1] - 3:
            s = float32(0)
            for p in range(7):
                for q in range(7):
                    s += w[p, q] * image[y + p - 3, x + q - 3]
            out[y, x] = s

    image, w, out = t.randn(ny, nx), t.randn(7, 7), t.out(ny, nx)
    point = "EACH(p, 7) EACH(q, 7) s += w[7 * p + q] * AT(0, p - 3, q - 3)"
    return Job(
        kernel,
        (image, w, out),
        (nx, ny),
        98 * ny * nx,
        {
            "slices": lambda: shifted_sum(image, w),
            "ndimage": ndimage("correlate", image, w, out),
            **hand.window(image, w, out, 3, 0, point),
        },
        compared=lambda result: result[3:-3, 3:-3],
    )


@case((8192, 8192), (9, 512))
def fdtd_step(t, ny, nx):
    def kernel(ez, hx, hy):  # the magnetic half of a step on a Yee grid
        j, i = cuda.grid(2)
        if i < ez.shape[0] - 1 and j < ez.shape[1] - 1:
            hx[i, j] -= float32(0.5) * (ez[i + 1, j] - ez[i, j])
            hy[i, j] += float32(0.5) * (ez[i, j + 1] - ez[i, j])

    def slices():
        hx[:-1, :-1].sub_(ez[1:, :-1] - ez[:-1, :-1], alpha=0.5)
        hy[:-1, :-1].add_(ez[:-1, 1:] - ez[:-1, :-1], alpha=0.5)

    ez, hx, hy = t.randn(ny, nx), t.updated(ny, nx), t.updated(ny, nx)
    wide = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN ez, OUT hx, OUT hy) {
  int j = (blockIdx.x * 128 + threadIdx.x) * 4, at = blockIdx.y * NX + j;
  float e[5], below[4], x[4], y[4];
  get4(e, ez + at); get4(below, ez + at + NX); get4(x, hx + at); get4(y, hy + at);
  e[4] = ez[at + 4];
  EACH(q, 4) if (j + q < NX - 1) { x[q] -= 0.5f * (below[q] - e[q]); y[q] += 0.5f * (e[q + 1] - e[q]); }
  put4(hx + at, x); put4(hy + at, y);
}""",
        (ez, hx, hy),
        (nx // 512, ny - 1),
        (128,),
        NX=nx,
    )
    return Job(kernel, (ez, hx, hy), (nx, ny), 6 * ny * nx, {"slices": slices, "hand": wide})


@case((128, 64, 112), (2, 3, 10))
def max_pool(t, batch, channels, size):
    def kernel(x, y):  # 3 x 3 with a stride of 2, as in ResNet
        col, row, plane = cuda.grid(3)
        n, c = plane // y.shape[1], plane % y.shape[1]
        if n < y.shape[0] and row < y.shape[2] and col < y.shape[3]:
            best = float32(-math.inf)
            for p in range(3):
                for q in range(3):
                    i, j = 2 * row + p - 1, 2 * col + q - 1
                    if 0 <= i < x.shape[2] and 0 <= j < x.shape[3]:
                        best = max(best, x[n, c, i, j])
            y[n, c, row, col] = best

    half = size // 2
    x, y = t.randn(batch, channels, size, size), t.out(batch, channels, half, half)
    return Job(
        kernel,
        (x, y),
        (half, half, batch * channels),
        8 * y.numel(),
        {"max_pool2d": lambda: F.max_pool2d(x, 3, 2, 1)},
        tolerance=0,
    )


@case((1536 * 2**14, 256), (3072, 16))
def fir(t, n, taps):
    def kernel(x, h, y):
        i = cuda.grid(1)
        if i < y.shape[0]:
            s = float32(0)
            for k in range(h.shape[0]):
                s += h[k] * x[i + k]
            y[i] = s

    def overlap_save():
        size = 1536 + taps
        spectrum = torch.fft.rfft(x.unfold(0, size, 1536)) * torch.fft.rfft(h, size).conj()
        return torch.fft.irfft(spectrum, size)[:, :1536].flatten()

    x, h, y = t.randn(n + taps), t.randn(taps), t.out(n)
    sliding = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN x, IN h, OUT y) {
  // Twelve outputs a thread, which keeps wide reads of shared memory free of conflicts.
  __shared__ float4 xs[(1536 + TAPS) / 4], hs[TAPS / 4];
  int t = threadIdx.x;
  for (int i = t; i < (1536 + TAPS) / 4; i += 128) xs[i] = ((const float4*)x)[blockIdx.x * 384 + i];
  for (int i = t; i < TAPS / 4; i += 128) hs[i] = ((const float4*)h)[i];
  __syncthreads();
  float s[12] = {}, v[16], w[4];
  EACH(q, 3) get4(v + 4 * q, (float*)(xs + 3 * t + q));
  _Pragma("unroll 16") for (int k = 0; k < TAPS / 4; k++) {
    get4(v + 12, (float*)(xs + 3 * t + k + 3)); get4(w, (float*)(hs + k));
    EACH(q, 4) EACH(i, 12) s[i] += w[q] * v[i + q];
    EACH(i, 12) v[i] = v[i + 4];
  }
  EACH(q, 3) put4(y + blockIdx.x * 1536 + 12 * t + 4 * q, s + 4 * q);
}""",
        (x, h, y),
        (n // 1536,),
        (128,),
        TAPS=taps,
    )
    return Job(kernel, (x, h, y), (n,), 2 * n * taps, {"fft": overlap_save, "hand": sliding})
