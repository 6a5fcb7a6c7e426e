"""Kernels that are written for a given grid and block."""

from numpy import float32, int32, uint8

from cudapy import cuda
from kernels.varied.setup import integers, program, reals, zeros


@program(2**25, lambda n: (n, [reals(n), zeros(n // 256)]), block=256)
def block_sums(x, out):
    s = cuda.shared.array(256, float32)
    t = cuda.threadIdx.x
    i = cuda.grid(1)
    s[t] = x[i] if i < len(x) else float32(0)
    cuda.syncthreads()
    step = cuda.blockDim.x // 2
    while step > 0:
        if t < step:
            s[t] += s[t + step]
        cuda.syncthreads()
        step //= 2
    if t == 0:
        out[cuda.blockIdx.x] = s[0]


@program(2**24, lambda n: (n, [reals(n), zeros(n)]), block=256)
def block_prefix_sums(x, out):
    s = cuda.shared.array(256, float32)
    t = cuda.threadIdx.x
    i = cuda.grid(1)
    s[t] = x[i]
    d = 1
    while d < 256:
        cuda.syncthreads()
        v = s[t - d] if t >= d else float32(0)
        cuda.syncthreads()
        s[t] += v
        d *= 2
    out[i] = s[t]


@program(4096, lambda n: ((n, n // 4), [reals(n, n), zeros(n, n)]), block=(32, 8))
def tiled_transpose(a, out):
    tile = cuda.shared.array((32, 33), float32)
    x = cuda.blockIdx.x * 32 + cuda.threadIdx.x
    y = cuda.blockIdx.y * 32 + cuda.threadIdx.y
    for j in range(0, 32, 8):
        tile[cuda.threadIdx.y + j, cuda.threadIdx.x] = a[y + j, x]
    cuda.syncthreads()
    x = cuda.blockIdx.y * 32 + cuda.threadIdx.x
    y = cuda.blockIdx.x * 32 + cuda.threadIdx.y
    for j in range(0, 32, 8):
        out[y + j, x] = tile[cuda.threadIdx.x, cuda.threadIdx.y + j]


@program(2**25, lambda n: (max(n // 128, 256), [reals(n), reals(n), zeros(1)]), block=256)
def strided_dot_product(x, y, out):
    s = float32(0)
    for i in range(cuda.grid(1), len(x), cuda.gridsize(1)):
        s += x[i] * y[i]
    cuda.atomic.add(out, 0, s)


@program(2**26, lambda n: (max(n // 256, 256), [integers(256, n, of=uint8), zeros(256, of=int32)]), block=256)
def shared_histogram(x, bins):
    s = cuda.shared.array(256, int32)
    s[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), len(x), cuda.gridsize(1)):
        cuda.atomic.add(s, x[i], 1)
    cuda.syncthreads()
    cuda.atomic.add(bins, cuda.threadIdx.x, s[cuda.threadIdx.x])


@program(16384, lambda n: (128 * n, [reals(n, 4096), reals(4096), zeros(n)]), block=128)
def block_for_each_row(a, x, y):
    s = cuda.shared.array(128, float32)
    t, row = cuda.threadIdx.x, cuda.blockIdx.x
    p = float32(0)
    for j in range(t, a.shape[1], cuda.blockDim.x):
        p += a[row, j] * x[j]
    s[t] = p
    cuda.syncthreads()
    if t == 0:
        p = float32(0)
        for j in range(128):
            p += s[j]
        y[row] = p
