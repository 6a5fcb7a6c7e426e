"""The kernels that caller.cpp launches."""

import math

import cudapy as cp
from cudapy import cuda

BLOCK = 64


def norm(a, b):
    return math.sqrt(a * a + b * b)


# lengths : void (float other, float* x, float* out)
def lengths(other, x, out):
    out[idx] = norm(x[idx], other)


def transpose(a: cp.Array[cp.int32, 2], out: cp.Array[cp.int32, 2]) -> None:
    out[idy, idx] = a[idx, idy]


# row_sums : void (int** rows, int* out)
def row_sums(rows, out):
    out[idx] = norm(sum(rows[idx]), 0)


# reverse : void (int* x)
def reverse(x):
    tile = cuda.shared.array(BLOCK, cp.int32)
    tile[threadIdx.x] = x[idx]
    cuda.syncthreads()
    x[idx] = tile[BLOCK - 1 - threadIdx.x]


# new : void (int nx, int* class_, double größe, bool template)
def new(nx, class_, größe, template):
    class_[idx] = nx + größe + template
