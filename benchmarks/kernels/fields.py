"""Memory-bound kernels from other fields, each spelled in a different way."""

import math

from cudapy import cuda


def adam(rate, gradient, mean, variance, weight):
    """Machine learning: an early return, and three arrays updated in place."""
    if idx >= len(weight):
        return
    g = gradient[idx]
    mean[idx] = 0.9 * mean[idx] + 0.1 * g
    variance[idx] = 0.999 * variance[idx] + 0.001 * g * g
    weight[idx] -= rate * mean[idx] / (math.sqrt(variance[idx]) + 0.001)


def heat3d(u, out):
    """Physics: three dimensions."""
    depth, height, width = u.shape
    if 0 < idz < depth - 1 and 0 < idy < height - 1 and 0 < idx < width - 1:
        around = u[idz - 1, idy, idx] + u[idz + 1, idy, idx] + u[idz, idy - 1, idx] + u[idz, idy + 1, idx]
        around += u[idz, idy, idx - 1] + u[idz, idy, idx + 1]
        out[idz, idy, idx] = 0.4 * u[idz, idy, idx] + 0.1 * around


def sobel(image, out, h, w):
    """Vision: flat indices."""
    x, y = idx, idy
    if x < 1 or y < 1 or x >= w - 1 or y >= h - 1:
        return
    above, here, below = (y - 1) * w + x, y * w + x, (y + 1) * w + x
    gx = image[above + 1] + 2 * image[here + 1] + image[below + 1]
    gx -= image[above - 1] + 2 * image[here - 1] + image[below - 1]
    gy = image[below - 1] + 2 * image[below] + image[below + 1]
    gy -= image[above - 1] + 2 * image[above] + image[above + 1]
    out[y * w + x] = min(abs(gx) + abs(gy), 255)


def clip(value, low, high):
    return max(low, min(value, high))


def downmix(stereo, mono):
    """Audio: a helper, and interleaved channels."""
    if idx < len(mono):
        mono[idx] = clip((3 * stereo[2 * idx] + 3 * stereo[2 * idx + 1]) // 4, -32768, 32767)


def dequantize(codes, scales, out):
    """Inference: a grid-stride loop, with one scale for each 64 weights."""
    for i in range(cuda.grid(1), len(out), cuda.gridsize(1)):
        out[i] = codes[i] * scales[i // 64]


def life(cells, out):
    """Cellular automata: cuda.grid(2) under kernel[blocks, threads]."""
    x, y = cuda.grid(2)
    if 1 <= y < cells.shape[0] - 1 and 1 <= x < cells.shape[1] - 1:
        alive = -cells[y, x]
        for row in range(y - 1, y + 2):
            for column in range(x - 1, x + 2):
                alive += cells[row, column]
        out[y, x] = 1 if alive == 3 or (alive == 2 and cells[y, x] == 1) else 0


def reverse_complement(bases, out):
    """Genomics: the index from threadIdx and blockIdx, and a backward read."""
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    if i < bases.size:
        out[i] = 3 - bases[bases.size - 1 - i]


def max_pool(a, out):
    """Neural networks: a[i][j], with a stride of two."""
    if idy < len(out) and idx < len(out[0]):
        top = max(a[2 * idy][2 * idx], a[2 * idy][2 * idx + 1])
        out[idy][idx] = max(top, a[2 * idy + 1][2 * idx], a[2 * idy + 1][2 * idx + 1])


def particles(dt, velocity, position):
    """Games: rows of three."""
    i = cuda.grid(1)
    if i < position.shape[0]:
        for axis in range(3):
            position[i, axis] += dt * velocity[i, axis]


def moving_average(prices, out, window):
    """Finance: a loop whose length is an argument."""
    if idx + window <= len(prices):
        total = 0.0
        for k in range(window):
            total += prices[idx + k]
        out[idx] = total / window
