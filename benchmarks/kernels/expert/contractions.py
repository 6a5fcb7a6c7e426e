"""Loops that contract two arrays along an axis."""

import math

import torch
import torch.nn.functional as F

from cudapy import cuda, float32, float64
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


def matmul(a, b, c):
    j, i = cuda.grid(2)
    if i < c.shape[0] and j < c.shape[1]:
        s = float32(0)
        for k in range(a.shape[1]):
            s += float32(a[i, k]) * float32(b[k, j])
        c[i, j] = s


def gemm(t, m, n, k, dtype=torch.float32, kernel=matmul, tolerance=1e-4):
    a, b, c = t.randn(m, k, dtype=dtype), t.randn(k, n, dtype=dtype), t.out(m, n, dtype=dtype)
    return Job(kernel, (a, b, c), (n, m), 2 * m * n * k, {"mm": lambda: torch.mm(a, b, out=c)}, tolerance=tolerance)


@case((4096, 4096, 4096), (40, 24, 20))
def gemm_f32(t, m, n, k):
    return gemm(t, m, n, k)


@case((3001, 2999, 3003), (31, 29, 33))
def gemm_odd(t, m, n, k):
    return gemm(t, m, n, k)


@case((4096, 4096, 4096), (40, 24, 20))
def gemm_f16(t, m, n, k):
    return gemm(t, m, n, k, torch.float16, tolerance=1e-3)


@case((3072, 3072, 3072), (40, 24, 20))
def gemm_f64(t, m, n, k):
    def kernel(a, b, c):
        j, i = cuda.grid(2)
        if i < c.shape[0] and j < c.shape[1]:
            s = float64(0)
            for k in range(a.shape[1]):
                s += a[i, k] * b[k, j]
            c[i, j] = s

    return gemm(t, m, n, k, torch.float64, kernel, 1e-12)


@case((3072, 3072, 3072), (40, 24, 20))
def gemm_a_bt(t, m, n, k):
    def kernel(a, b, c):
        j, i = cuda.grid(2)
        if i < c.shape[0] and j < c.shape[1]:
            s = float32(0)
            for k in range(a.shape[1]):
                s += a[i, k] * b[j, k]
            c[i, j] = s

    a, b, c = t.randn(m, k), t.randn(n, k), t.out(m, n)
    return Job(kernel, (a, b, c), (n, m), 2 * m * n * k, {"mm": lambda: torch.mm(a, b.T, out=c)})


@case((4096, 4096, 4096), (40, 24, 20))
def gemm_f16_a_bt(t, m, n, k):
    def kernel(a, b, c):
        j, i = cuda.grid(2)
        if i < c.shape[0] and j < c.shape[1]:
            s = float32(0)
            for k in range(a.shape[1]):
                s += float32(a[i, k]) * float32(b[j, k])
            c[i, j] = s

    half = torch.float16
    a, b, c = t.randn(m, k, dtype=half), t.randn(n, k, dtype=half), t.out(m, n, dtype=half)
    return Job(kernel, (a, b, c), (n, m), 2 * m * n * k, {"mm": lambda: torch.mm(a, b.T, out=c)}, tolerance=1e-3)


@case((64, 512), (3, 20))
def gemm_batched(t, batch, n):
    def kernel(a, b, c):
        j, i, p = cuda.grid(3)
        if p < c.shape[0] and i < c.shape[1] and j < c.shape[2]:
            s = float32(0)
            for k in range(a.shape[2]):
                s += a[p, i, k] * b[p, k, j]
            c[p, i, j] = s

    a, b, c = t.randn(batch, n, n), t.randn(batch, n, n), t.out(batch, n, n)
    return Job(kernel, (a, b, c), (n, n, batch), 2 * batch * n**3, {"bmm": lambda: torch.bmm(a, b, out=c)})


@case((8192, 2048, 1024), (40, 24, 20))
def gemm_bias_relu(t, m, n, k):
    def kernel(x, w, bias, y):
        j, i = cuda.grid(2)
        if i < y.shape[0] and j < y.shape[1]:
            s = bias[j]
            for k in range(x.shape[1]):
                s += x[i, k] * w[k, j]
            y[i, j] = max(s, float32(0))

    x, w, bias, y = t.randn(m, k), t.randn(k, n), t.randn(n), t.out(m, n)
    return Job(
        kernel,
        (x, w, bias, y),
        (n, m),
        2 * m * n * k,
        {"addmm": lambda: torch.addmm(bias, x, w).relu_(), "epilogue": lambda: torch._addmm_activation(bias, x, w)},
    )


@case((64, 64, 56), (2, 5, 9))
def conv3x3(t, batch, channels, size):
    def kernel(x, w, y):
        col, row, plane = cuda.grid(3)
        n, k = plane // y.shape[1], plane % y.shape[1]
        if n < y.shape[0] and row < y.shape[2] and col < y.shape[3]:
            s = float32(0)
            for c in range(x.shape[1]):
                for p in range(3):
                    for q in range(3):
                        i, j = row + p - 1, col + q - 1
                        if 0 <= i < x.shape[2] and 0 <= j < x.shape[3]:
                            s += x[n, c, i, j] * w[k, c, p, q]
            y[n, k, row, col] = s

    shape = batch, channels, size, size
    x, w, y = t.randn(*shape), t.randn(channels, channels, 3, 3), t.out(*shape)
    return Job(
        kernel,
        (x, w, y),
        (size, size, batch * channels),
        18 * channels * y.numel(),
        {"conv2d": lambda: F.conv2d(x, w, padding=1)},
        tolerance=1e-3,
    )  # cuDNN may take Winograd or an FFT


@case((8192, 2048), (50, 21))
def covariance(t, samples, n):
    def kernel(x, c):  # the lower triangle, of columns that are already centred
        j, i = cuda.grid(2)
        if i < c.shape[0] and j <= i:
            s = float32(0)
            for k in range(x.shape[0]):
                s += x[k, i] * x[k, j]
            c[i, j] = s / float32(x.shape[0] - 1)

    def syrk():
        import cupy
        import cupy.cublas

        cupy.cublas.syrk("T", cupy.asarray(x), out=cupy.asarray(c), alpha=scale, lower=True)

    x, c, scale = t.randn(samples, n), t.out(n, n), 1 / (samples - 1)
    return Job(
        kernel,
        (x, c),
        (n, n),
        samples * n * (n + 1),
        {"addmm": lambda: c.addmm_(x.T, x, beta=0, alpha=scale)},
        {"syrk": syrk},
        bytes=x.nbytes + c.nbytes // 2,
        compared=torch.tril,
    )


@case((8192, 8192, 128), (128, 256, 16))
def distances_l2(t, m, n, k):
    def kernel(x, y, d):
        i, j = cuda.grid(2)
        if i < x.shape[0] and j < y.shape[0]:
            s = float32(0)
            for k in range(x.shape[1]):
                diff = x[i, k] - y[j, k]
                s += diff * diff
            d[i, j] = math.sqrt(s)

    x, y, d = t.randn(m, k), t.randn(n, k), t.out(m, n)
    return Job(
        kernel,
        (x, y, d),
        (m, n),
        3 * m * n * k,
        {
            "cdist": lambda: torch.cdist(x, y),
            "hand": hand.product(x, y, d, True, "0", "fmaf(x - y, x - y, s)", "sqrtf(s)"),
        },
    )


@case((2048, 2048, 2048), (256, 128, 24))
def min_plus(t, m, n, k):
    def kernel(a, b, c):
        j, i = cuda.grid(2)
        if i < c.shape[0] and j < c.shape[1]:
            best = float32(math.inf)
            for k in range(a.shape[1]):
                best = min(best, a[i, k] + b[k, j])
            c[i, j] = best

    a, b, c = t.rand(m, k), t.rand(k, n), t.out(m, n)
    return Job(
        kernel,
        (a, b, c),
        (n, m),
        2 * m * n * k,
        {
            "chunks": lambda: torch.cat([(rows[:, :, None] + b).amin(1) for rows in a.split(32)]),
            "hand": hand.product(a, b, c, False, "HUGE_FLOAT", "fminf(s, x + y)"),
        },
        tolerance=0,
    )
