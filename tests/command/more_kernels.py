"""The rest of the kernels that caller.cpp launches: each needs something else of the host code."""

import math

import cudapy as cp
from cudapy import cuda
from shapes import Box, volume


def volumes(boxes: cp.Array[Box], extra: Box, out: cp.Array[cp.float64]):
    out[idx] = volume(boxes[idx]) + volume(extra)


def talk(x: cp.Array[cp.float32], z: cp.complex64):
    print(f"{idx} {x[idx]:.1f} {z}")


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def factorials(out: cp.Array[cp.int64]):
    out[idx] = factorial(idx + 3)


# add_rows : void (int** rows, int* out)
def add_rows(rows, out):
    for j in range(len(rows[idx])):
        rows[idx][j] += 1
        out[idx] += rows[idx][j]


def rotate(x: cp.Array[cp.int32]):
    tile = cuda.shared.array(0, cp.int32)
    tile[threadIdx.x] = x[idx]
    cuda.syncthreads()
    x[idx] = tile[(threadIdx.x + 1) % blockDim.x]


def draw(seed: int, out: cp.Array[cp.int64]):
    out[idx] = cp.random.generator(seed, idx).integers(0, 1000)


def linux(errno: cp.float64, EOF: cp.Array[cp.float64], stream: int, launch: int):
    exp = t1 = M_PI = errno * stream
    cudaStreamDefault = math.exp(exp - t1) + M_PI
    EOF[idx] = cudaStreamDefault + launch


@cp.kernel(checked=False)
def unchecked(out: cp.Array[cp.float16]):
    out[idx] = idx
