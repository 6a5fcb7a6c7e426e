"""A thread for each row or column."""

import math

import torch
import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


def softmax(t, rows, n):
    def kernel(x, y):
        i = cuda.grid(1)
        if i < x.shape[0]:
            top = x[i, 0]
            for j in range(1, x.shape[1]):
                top = max(top, x[i, j])
            total = float32(0)
            for j in range(x.shape[1]):
                total += math.exp(x[i, j] - top)
            for j in range(x.shape[1]):
                y[i, j] = math.exp(x[i, j] - top) / total

    x, y = t.randn(rows, n), t.out(rows, n)
    return Job(kernel, (x, y), (rows,), 5 * rows * n, {"softmax": lambda: torch.softmax(x, 1)})


@case((2**19, 128), (300, 16))
def softmax_128(t, rows, n):
    return softmax(t, rows, n)


@case((16384, 4096), (30, 100))
def softmax_4096(t, rows, n):
    return softmax(t, rows, n)


@case((32768, 4096), (9, 600))
def log_sum_exp(t, rows, n):
    def kernel(x, y):
        i = cuda.grid(1)
        if i < x.shape[0]:
            top = x[i, 0]
            for j in range(1, x.shape[1]):
                top = max(top, x[i, j])
            total = float32(0)
            for j in range(x.shape[1]):
                total += math.exp(x[i, j] - top)
            y[i] = top + math.log(total)

    x, y = t.randn(rows, n), t.out(rows)
    return Job(
        kernel,
        (x, y),
        (rows,),
        4 * rows * n,
        {"logsumexp": lambda: torch.logsumexp(x, 1), "hand": hand.log_sum_exp(x, x, y)},
    )


@case((65536, 1024), (30, 100))
def layer_norm(t, rows, n):
    def kernel(x, gain, bias, y):
        i = cuda.grid(1)
        if i < x.shape[0]:
            n = x.shape[1]
            mean = float32(0)
            for j in range(n):
                mean += x[i, j]
            mean /= float32(n)
            variance = float32(0)
            for j in range(n):
                variance += (x[i, j] - mean) * (x[i, j] - mean)
            scale = float32(1) / math.sqrt(variance / float32(n) + float32(1e-5))
            for j in range(n):
                y[i, j] = (x[i, j] - mean) * scale * gain[j] + bias[j]

    x, gain, bias, y = t.randn(rows, n), t.randn(n), t.randn(n), t.out(rows, n)
    return Job(
        kernel, (x, gain, bias, y), (rows,), 8 * rows * n, {"layer_norm": lambda: F.layer_norm(x, (n,), gain, bias)}
    )


@case((65536, 2048), (30, 100))
def row_argmax(t, rows, n):
    def kernel(x, where):
        i = cuda.grid(1)
        if i < x.shape[0]:
            best, at = x[i, 0], 0
            for j in range(1, x.shape[1]):
                if x[i, j] > best:
                    best, at = x[i, j], j
            where[i] = at

    x, where = t.randn(rows, n), t.out(rows, dtype=torch.int64)
    return Job(kernel, (x, where), (rows,), rows * n, {"argmax": lambda: x.argmax(1)}, tolerance=0)


@case((16384, 4096), (30, 100))
def row_cumsum(t, rows, n):
    def kernel(x, y):
        i = cuda.grid(1)
        if i < x.shape[0]:
            total = float32(0)
            for j in range(x.shape[1]):
                total += x[i, j]
                y[i, j] = total

    x, y = t.randn(rows, n), t.out(rows, n)
    return Job(kernel, (x, y), (rows,), rows * n, {"cumsum": lambda: torch.cumsum(x, 1, out=y)})


@case((16384, 8192), (30, 100))
def matvec(t, m, n):
    def kernel(a, x, y):
        i = cuda.grid(1)
        if i < a.shape[0]:
            s = float32(0)
            for j in range(a.shape[1]):
                s += a[i, j] * x[j]
            y[i] = s

    a, x, y = t.randn(m, n), t.randn(n), t.out(m)
    return Job(kernel, (a, x, y), (m,), 2 * m * n, {"mv": lambda: torch.mv(a, x, out=y)})


@case((64, 2**21), (4, 1000))
def few_long_rows(t, rows, n):
    def kernel(x, y):
        i = cuda.grid(1)
        if i < x.shape[0]:
            s = float32(0)
            for j in range(x.shape[1]):
                s += x[i, j]
            y[i] = s

    x, y = t.randn(rows, n), t.out(rows)
    return Job(kernel, (x, y), (rows,), rows * n, {"sum": lambda: x.sum(1)}, tolerance=1e-3)


@case((65536, 2048), (100, 30))
def batch_norm_stats(t, rows, n):
    def kernel(x, means, scales):  # column sums of x and its square
        j = cuda.grid(1)
        if j < x.shape[1]:
            total, squares = float32(0), float32(0)
            for i in range(x.shape[0]):
                total += x[i, j]
                squares += x[i, j] * x[i, j]
            mean = total / float32(x.shape[0])
            means[j] = mean
            scales[j] = float32(1) / math.sqrt(squares / float32(x.shape[0]) - mean * mean + float32(1e-5))

    def var_mean():
        variance, mean = torch.var_mean(x, 0, correction=0)
        return mean, (variance + 1e-5).rsqrt()

    x = t.randn(rows, n)
    return Job(
        kernel,
        (x, t.out(n), t.out(n)),
        (n,),
        3 * rows * n,
        {"var_mean": var_mean},
        {"batch_norm_stats": lambda: torch.batch_norm_stats(x, 1e-5)},
        tolerance=1e-3,
    )


@case((2**20, 16384), (300, 100))
def spmv_skewed(t, n, longest):
    def kernel(starts, columns, values, x, y):
        i = cuda.grid(1)
        if i < y.shape[0]:
            s = float32(0)
            for p in range(starts[i], starts[i + 1]):
                s += values[p] * x[columns[p]]
            y[i] = s

    # Pareto lengths, with a median of 17 and a mean of about 40. A row's columns are spread out, and ascend.
    lengths = (10 * torch.rand(n, device=t.device) ** -0.8).clamp(max=longest).int()
    starts = F.pad(lengths.cumsum(0), (1, 0)).int()
    row = torch.repeat_interleave(lengths)
    count, gap = len(row), (n // lengths)[row]
    place = torch.arange(count, dtype=torch.int32, device=t.device) - starts[row]
    columns = place * gap + t.ints(n, count, dtype=torch.int32) % gap
    values, x, y = t.randn(count), t.randn(n), t.out(n)
    matrix = torch.sparse_csr_tensor(starts, columns, values, (n, n))
    return Job(kernel, (starts, columns, values, x, y), (n,), 2 * count, {"cusparse": lambda: torch.mv(matrix, x)})
