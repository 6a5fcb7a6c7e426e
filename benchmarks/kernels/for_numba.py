"""The core kernels for numba-cuda."""

import math

from numba import cuda

from kernels.cases import DESIGN


def make_kernels(real):
    """The kernels by name. `real` wraps each float literal: float64 is what a bare literal means to Numba."""

    @cuda.jit
    def saxpy(a, x, y):
        i = cuda.grid(1)
        if i < len(y):
            y[i] = a * x[i] + y[i]

    @cuda.jit
    def threshold(a, b, out):
        i = cuda.grid(1)
        if i < len(out):
            out[i] = 255 if a[i] > b[i] + 20 else 0

    @cuda.jit
    def grey(rgb, out):
        x, y = cuda.grid(2)
        if y < out.shape[0] and x < out.shape[1]:
            out[y, x] = (77 * rgb[y, x, 0] + 150 * rgb[y, x, 1] + 29 * rgb[y, x, 2]) >> 8

    @cuda.jit
    def stencil(u, out):
        x, y = cuda.grid(2)
        if 0 < y < u.shape[0] - 1 and 0 < x < u.shape[1] - 1:
            out[y, x] = real(0.2) * (u[y, x] + u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1])

    @cuda.jit
    def erosion(a, out):
        x, y = cuda.grid(2)
        if 0 < y < a.shape[0] - 1 and 0 < x < a.shape[1] - 1:
            least = 255
            for dy in range(-1, 2):
                for dx in range(-1, 2):
                    least = min(least, a[y + dy, x + dx])
            out[y, x] = least

    @cuda.jit
    def transpose(a, out):
        x, y = cuda.grid(2)
        if y < a.shape[0] and x < a.shape[1]:
            out[x, y] = a[y, x]

    @cuda.jit
    def swapped(a, b, c):
        x, y = cuda.grid(2)
        if x < c.shape[0] and y < c.shape[1]:
            c[x, y] = a[x, y] + b[x, y]

    @cuda.jit
    def mandelbrot(step, out):
        x, y = cuda.grid(2)
        if y < out.shape[0] and x < out.shape[1]:
            cr = real(-2.0) + real(x) * step
            ci = real(-1.5) + real(y) * step
            zr = real(0.0)
            zi = real(0.0)
            n = 0
            while n < 256 and zr * zr + zi * zi <= real(4.0):
                zr, zi = zr * zr - zi * zi + cr, real(2.0) * zr * zi + ci
                n += 1
            out[y, x] = n

    @cuda.jit
    def matmul(a, b, c):
        x, y = cuda.grid(2)
        if y < c.shape[0] and x < c.shape[1]:
            total = real(0.0)
            for k in range(a.shape[1]):
                total += a[y, k] * b[k, x]
            c[y, x] = total

    @cuda.jit(device=True)
    def normal_cdf(x):
        return real(0.5) * (real(1.0) + math.tanh(real(0.7978845608) * (x + real(0.044715) * x * x * x)))

    @cuda.jit
    def options(spot, strike, years, out):
        i = cuda.grid(1)
        if i < len(out):
            spread = real(0.3) * math.sqrt(years[i])
            d1 = (math.log(spot[i] / strike[i]) + real(0.065) * years[i]) / spread
            out[i] = spot[i] * normal_cdf(d1) - strike[i] * math.exp(real(-0.02) * years[i]) * normal_cdf(d1 - spread)

    @cuda.jit
    def nbody(x, y, z, mass, out):
        i = cuda.grid(1)
        if i < len(out):
            total = real(0.0)
            for j in range(len(mass)):
                dx = x[j] - x[i]
                dy = y[j] - y[i]
                dz = z[j] - z[i]
                total += mass[j] / math.sqrt(dx * dx + dy * dy + dz * dz + real(0.01))
            out[i] = total

    @cuda.jit
    def histogram(values, bins):
        i = cuda.grid(1)
        if i < len(values):
            cuda.atomic.add(bins, values[i], 1)

    @cuda.jit
    def atomic_sum(values, total):
        i = cuda.grid(1)
        if i < len(values):
            cuda.atomic.add(total, 0, values[i])

    return {name: kernel for name, kernel in locals().items() if name in DESIGN}
