"""The core kernels, written the plain way: one thread for each output, and a guard."""

import math

from cudapy import cuda


def saxpy(a, x, y):
    if idx < len(y):
        y[idx] = a * x[idx] + y[idx]


def threshold(a, b, out):
    if idx < len(out):
        out[idx] = 255 if a[idx] - b[idx] > 20 else 0


def grey(rgb, out):
    if idy < out.shape[0] and idx < out.shape[1]:
        out[idy, idx] = (77 * rgb[idy, idx, 0] + 150 * rgb[idy, idx, 1] + 29 * rgb[idy, idx, 2]) >> 8


def stencil(u, out):
    if 0 < idy < u.shape[0] - 1 and 0 < idx < u.shape[1] - 1:
        out[idy, idx] = 0.2 * (u[idy, idx] + u[idy - 1, idx] + u[idy + 1, idx] + u[idy, idx - 1] + u[idy, idx + 1])


def erosion(a, out):
    if 0 < idy < a.shape[0] - 1 and 0 < idx < a.shape[1] - 1:
        least = 255
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                least = min(least, a[idy + dy, idx + dx])
        out[idy, idx] = least


def transpose(a, out):
    if idy < a.shape[0] and idx < a.shape[1]:
        out[idx, idy] = a[idy, idx]


def swapped(a, b, c):
    if idx < c.shape[0] and idy < c.shape[1]:
        c[idx, idy] = a[idx, idy] + b[idx, idy]


def mandelbrot(step, out):
    if idy < out.shape[0] and idx < out.shape[1]:
        cr = -2.0 + idx * step
        ci = -1.5 + idy * step
        zr = 0.0
        zi = 0.0
        n = 0
        while n < 256 and zr * zr + zi * zi <= 4.0:
            zr, zi = zr * zr - zi * zi + cr, 2.0 * zr * zi + ci
            n += 1
        out[idy, idx] = n


def matmul(a, b, c):
    if idy < c.shape[0] and idx < c.shape[1]:
        total = 0.0
        for k in range(a.shape[1]):
            total += a[idy, k] * b[k, idx]
        c[idy, idx] = total


def normal_cdf(x):
    return 0.5 * (1.0 + math.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


def options(spot, strike, years, out):
    if idx < len(out):
        spread = 0.3 * math.sqrt(years[idx])
        d1 = (math.log(spot[idx] / strike[idx]) + 0.065 * years[idx]) / spread
        out[idx] = spot[idx] * normal_cdf(d1) - strike[idx] * math.exp(-0.02 * years[idx]) * normal_cdf(d1 - spread)


def nbody(x, y, z, mass, out):
    if idx < len(out):
        total = 0.0
        for j in range(len(mass)):
            dx = x[j] - x[idx]
            dy = y[j] - y[idx]
            dz = z[j] - z[idx]
            total += mass[j] / math.sqrt(dx * dx + dy * dy + dz * dz + 0.01)
        out[idx] = total


def histogram(values, bins):
    if idx < len(values):
        cuda.atomic.add(bins, values[idx], 1)


def histogram_by_update(values, bins):
    if idx < len(values):
        bins[values[idx]] += 1


def atomic_sum(values, total):
    if idx < len(values):
        cuda.atomic.add(total, 0, values[idx])
