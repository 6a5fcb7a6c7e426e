"""Kernels whose best forms depend on the launch."""

import cudapy as cp
from cudapy import cuda

Matrix = cp.Array[cp.float32, 2]


def saxpy(a: cp.float32, x: cp.Array[cp.float32], y: cp.Array[cp.float32]):
    y[idx] = a * x[idx] + y[idx]


def blur(u: Matrix, out: Matrix):
    if 0 < idx < u.shape[1] - 1:
        out[idy, idx] = 0.3 * u[idy, idx - 1] + u[idy, idx + 1]


def row_peaks(x: Matrix, out: cp.Array[cp.float32]):
    top = x[idx, 0]
    for j in range(x.shape[1]):
        top = max(top, x[idx, j])
    out[idx] = top


def matmul(a: Matrix, b: Matrix, c: Matrix):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[idy, k] * b[k, idx]
    c[idy, idx] = total


def histogram(x: cp.Array[cp.float32], counts: cp.Array[cp.int32]):
    counts[int(x[idx] * 64)] += 1


def strided(n: int, x: cp.Array[cp.float32], out: cp.Array[cp.float32]):
    for i in range(cuda.grid(1), n, cuda.gridsize(1)):
        out[i] += x[i]
