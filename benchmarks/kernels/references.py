"""What each kernel computes, in NumPy. Each writes its results into its arguments, as the kernel does."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def neighbourhoods(a):
    return sliding_window_view(a.astype(int), (3, 3))


def saxpy(a, x, y):
    y += a * x


def threshold(a, b, out):
    out[:] = 255 * (a.astype(int) - b > 20)


def grey(rgb, out):
    out[:] = rgb @ np.array([77, 150, 29]) >> 8


def stencil(u, out):
    out[1:-1, 1:-1] = 0.2 * (u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


def erosion(a, out):
    out[1:-1, 1:-1] = neighbourhoods(a).min(axis=(2, 3))


def transpose(a, out):
    out[:] = a.T


def swapped(a, b, c):
    c[:] = a + b


def mandelbrot(step, out):
    y, x = np.indices(out.shape)
    c = (-2 + x * step) + 1j * (-1.5 + y * step)
    z = np.zeros_like(c)
    out[:] = 0
    for _ in range(256):
        inside = abs(z) <= 2
        z[inside] = z[inside] ** 2 + c[inside]
        out += inside


def matmul(a, b, c):
    c[:] = a.astype(float) @ b


def options(spot, strike, years, out):
    def cdf(x):
        return (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2

    spread = 0.3 * np.sqrt(years)
    d1 = (np.log(spot / strike) + 0.065 * years) / spread
    out[:] = spot * cdf(d1) - strike * np.exp(-0.02 * years) * cdf(d1 - spread)


def nbody(x, y, z, mass, out):
    out[:] = (mass / np.sqrt(sum((p - p[:, None]) ** 2 for p in (x, y, z)) + 0.01)).sum(axis=1)


def histogram(values, bins):
    bins += np.bincount(values, minlength=256)


def atomic_sum(values, total):
    total += values.sum()


def adam(rate, gradient, mean, variance, weight):
    mean[:] = 0.9 * mean + 0.1 * gradient
    variance[:] = 0.999 * variance + 0.001 * gradient**2
    weight -= rate * mean / (np.sqrt(variance) + 0.001)


def heat3d(u, out):
    around = sum(np.roll(u, shift, axis) for shift in (-1, 1) for axis in range(3))
    out[1:-1, 1:-1, 1:-1] = (0.4 * u + 0.1 * around)[1:-1, 1:-1, 1:-1]


def sobel(image, out, h, w):
    weights = np.outer([1, 2, 1], [-1, 0, 1])
    windows = neighbourhoods(image.reshape(h, w))
    strength = sum(abs((windows * mask).sum(axis=(2, 3))) for mask in (weights, weights.T))
    out.reshape(h, w)[1:-1, 1:-1] = np.minimum(strength, 255)


def downmix(stereo, mono):
    mono[:] = np.clip(3 * stereo.reshape(-1, 2).sum(axis=1) // 4, -32768, 32767)


def dequantize(codes, scales, out):
    out[:] = codes * scales.repeat(64)[: len(codes)]


def life(cells, out):
    centre = cells[1:-1, 1:-1]
    alive = neighbourhoods(cells).sum(axis=(2, 3)) - centre
    out[1:-1, 1:-1] = (alive == 3) | ((alive == 2) & (centre == 1))


def reverse_complement(bases, out):
    out[:] = 3 - bases[::-1]


def max_pool(a, out):
    out[:] = a.reshape(len(out), 2, -1, 2).max(axis=(1, 3))


def particles(dt, velocity, position):
    position += dt * velocity


def moving_average(prices, out, window):
    out[: len(prices) - window + 1] = sliding_window_view(prices, window).mean(axis=1)


tiled_matmul = matmul
shuffle_sum = atomic_sum
