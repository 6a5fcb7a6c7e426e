"""Kernels whose threads cooperate. numba-cuda runs this same text."""

from numpy import float32

from cudapy import cuda

TILE = 16


def tiled_matmul(a, b, c):
    tile_a = cuda.shared.array((TILE, TILE), float32)
    tile_b = cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    n = c.shape[0]
    total = float32(0)
    for start in range(0, n, TILE):
        tile_a[ty, tx] = a[y, start + tx] if y < n and start + tx < n else float32(0)
        tile_b[ty, tx] = b[start + ty, x] if x < n and start + ty < n else float32(0)
        cuda.syncthreads()
        for k in range(TILE):
            total += tile_a[ty, k] * tile_b[k, tx]
        cuda.syncthreads()
    if y < n and x < n:
        c[y, x] = total


def shuffle_sum(values, total):
    partial = float32(0)
    for i in range(cuda.grid(1), len(values), cuda.gridsize(1)):
        partial += values[i]
    offset = 16
    while offset > 0:
        partial += cuda.shfl_down_sync(0xFFFFFFFF, partial, offset)
        offset //= 2
    if cuda.laneid == 0:
        cuda.atomic.add(total, 0, partial)
