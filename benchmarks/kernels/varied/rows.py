"""Loops along the rows or columns of a matrix, as in linear algebra and statistics."""

import math

from numpy import float32, float64, int32, uint32

from cudapy import cuda
from kernels.varied.setup import integers, program, reals, zeros


@program(16384, lambda n: (n, [reals(n, 4096), reals(4096), zeros(n)]))
def matrix_times_vector(a, x, y):
    i = cuda.grid(1)
    if i < a.shape[0]:
        s = float32(0)
        for j in range(a.shape[1]):
            s += a[i, j] * x[j]
        y[i] = s


@program(16384, lambda n: (n, [reals(4096, n), reals(4096), zeros(n)]))
def vector_times_matrix(a, x, y):
    j = cuda.grid(1)
    if j < a.shape[1]:
        s = float32(0)
        for i in range(a.shape[0]):
            s += a[i, j] * x[i]
        y[j] = s


@program(2**18, lambda n: (n, [reals(n, 128), zeros(n, 128)]))
def softmax(a, out):
    i = cuda.grid(1)
    if i >= a.shape[0]:
        return
    m = a[i, 0]
    for j in range(1, a.shape[1]):
        m = max(m, a[i, j])
    s = float32(0)
    for j in range(a.shape[1]):
        s += math.exp(a[i, j] - m)
    for j in range(a.shape[1]):
        out[i, j] = math.exp(a[i, j] - m) / s


@program(32768, lambda n: (n, [reals(n, 768), reals(768), zeros(n, 768)]))
def layer_norm(a, g, out):
    i = cuda.grid(1)
    n = a.shape[1]
    if i < a.shape[0]:
        m = float32(0)
        for j in range(n):
            m += a[i, j]
        m /= float32(n)
        v = float32(0)
        for j in range(n):
            v += (a[i, j] - m) ** 2
        inv = float32(1) / math.sqrt(v / float32(n) + float32(1e-5))
        for j in range(n):
            out[i, j] = (a[i, j] - m) * inv * g[j]


@program(65536, lambda n: (n, [reals(n, 1000), zeros(n, of=int32)]))
def row_argmax(a, out):
    i = cuda.grid(1)
    if i < a.shape[0]:
        best = 0
        for j in range(1, a.shape[1]):
            if a[i, j] > a[i, best]:
                best = j
        out[i] = best


@program(65536, lambda n: (n, [reals(500, n), zeros(n), zeros(n), zeros(n, of=int32)]))
def column_extremes(a, lo, hi, count):
    j = cuda.grid(1)
    if j < a.shape[1]:
        low = high = a[0, j]
        c = 0
        for i in range(1, a.shape[0]):
            v = a[i, j]
            if not math.isnan(v):
                low = min(low, v)
                high = max(high, v)
                c += 1
        lo[j], hi[j], count[j] = low, high, c


@program(32768, lambda n: (n, [reals(n, 1024), zeros(n, 1024)]))
def row_prefix_sums(a, out):
    i = cuda.grid(1)
    if i < a.shape[0]:
        s = float32(0)
        for j in range(a.shape[1]):
            s += a[i, j]
            out[i, j] = s


@program(32768, lambda n: (n, [reals(1024, n), zeros(1024, n)]))
def column_prefix_sums(a, out):
    j = cuda.grid(1)
    if j < a.shape[1]:
        s = float32(0)
        for i in range(a.shape[0]):
            s += a[i, j]
            out[i, j] = s


@program(8192, lambda n: ((n, 2048), [reals(n, 2048), zeros(n)]))
def atomic_row_sums(a, out):
    i, j = cuda.grid(2)
    if i < a.shape[0] and j < a.shape[1]:
        cuda.atomic.add(out, i, a[i, j])


@program(16384, lambda n: (n, [reals(n, 1000, of=float64), zeros(n, 1000, of=float64)]))
def exponential_average(x, out):
    i = cuda.grid(1)
    if i < x.shape[0]:
        out[i, 0] = x[i, 0]
        for t in range(1, x.shape[1]):
            out[i, t] = 0.9 * out[i, t - 1] + 0.1 * x[i, t]


@program(65536, lambda n: (n, [*(reals(128, n, of=float64) for _ in range(5))]))
def tridiagonal_systems(lower, diag, rhs, work, out):
    s = cuda.grid(1)
    n = diag.shape[0]
    if s < diag.shape[1]:
        work[0, s] = 0.0
        out[0, s] = rhs[0, s]
        for i in range(1, n):
            m = diag[i, s] + 4.0 - lower[i, s] * work[i - 1, s]
            work[i, s] = 1.0 / m
            out[i, s] = (rhs[i, s] - lower[i, s] * out[i - 1, s]) / m
        for i in range(n - 2, -1, -1):
            out[i, s] -= work[i, s] * out[i + 1, s]


@program(2**20, lambda n: (n, [reals(n, 16), reals(64, 16), zeros(n, of=int32)]))
def nearest_centre(points, centres, label):
    i = cuda.grid(1)
    if i < points.shape[0]:
        best = float32(1e30)
        which = 0
        for c in range(centres.shape[0]):
            d = float32(0)
            for k in range(points.shape[1]):
                t = points[i, k] - centres[c, k]
                d += t * t
            if d < best:
                best = d
                which = c
        label[i] = which


@program(2**20, lambda n: (n, [reals(n, 16), integers(64, n), zeros(64, 16), zeros(64, of=int32)]))
def centroid_sums(points, label, sums, counts):
    i = cuda.grid(1)
    if i < len(label):
        for k in range(points.shape[1]):
            cuda.atomic.add(sums, (label[i], k), points[i, k])
        cuda.atomic.add(counts, label[i], 1)


@program(4096, lambda n: ((n, n), [reals(n, 32), reals(n, 32), zeros(n, n)]))
def pairwise_distances(a, b, out):
    i, j = cuda.grid(2)
    if i < out.shape[0] and j < out.shape[1]:
        d = float32(0)
        for k in range(a.shape[1]):
            d += (a[i, k] - b[j, k]) ** 2
        out[i, j] = math.sqrt(d)


@program(
    4096,
    lambda n: ((n, n), [*integers(2**32, 2, n, 8, of=uint32), zeros(n, n, of=int32)]),
)
def hamming_distances(a, b, out):
    j, i = cuda.grid(2)
    if i < a.shape[0] and j < b.shape[0]:
        d = 0
        for k in range(a.shape[1]):
            d += cuda.popc(a[i, k] ^ b[j, k])
        out[i, j] = d


@program(8192, lambda n: ((32, 32, n), [reals(n, 32, 32), reals(n, 32, 32), zeros(n, 32, 32)]))
def batched_products(a, b, c):
    j, i, n = cuda.grid(3)
    if n < c.shape[0] and i < c.shape[1] and j < c.shape[2]:
        s = float32(0)
        for k in range(a.shape[2]):
            s += a[n, i, k] * b[n, k, j]
        c[n, i, j] = s


@program(4096, lambda n: ((n, n), [reals(n, n), zeros(n, n), 77]))
def shortest_paths_step(d, out, k):
    j, i = cuda.grid(2)
    if i < d.shape[0] and j < d.shape[1]:
        out[i, j] = min(d[i, j], d[i, k] + d[k, j])


@program(4096, lambda n: ((n, n), [reals(n, n, of=float64), reals(n, n, of=float64), zeros(1, of=float64)]))
def largest_difference(a, b, out):
    j, i = cuda.grid(2)
    if i < a.shape[0] and j < a.shape[1]:
        cuda.atomic.max(out, 0, abs(a[i, j] - b[i, j]))
