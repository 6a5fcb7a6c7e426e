"""The kernels that the suite `command` launches both from Python and through the command's host functions."""

import math

import cudapy as cp

Matrix = cp.Array[cp.float32, 2]


# saxpy : void (float a, float* x, float* y)
def saxpy(a, x, y):
    y[idx] = a * x[idx] + y[idx]


def stencil(u: Matrix, out: Matrix):
    if 0 < idy < u.shape[0] - 1 and 0 < idx < u.shape[1] - 1:
        out[idy, idx] = 0.2 * (u[idy, idx] + u[idy - 1, idx] + u[idy + 1, idx] + u[idy, idx - 1] + u[idy, idx + 1])


def softmax(x: Matrix, y: Matrix):
    top = x[idx, 0]
    for j in range(x.shape[1]):
        top = max(top, x[idx, j])
    total = 0.0
    for j in range(x.shape[1]):
        total += math.exp(x[idx, j] - top)
    for j in range(x.shape[1]):
        y[idx, j] = math.exp(x[idx, j] - top) / total


def matmul(a: Matrix, b: Matrix, c: Matrix):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[idy, k] * b[k, idx]
    c[idy, idx] = total
