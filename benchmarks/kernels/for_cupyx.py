"""The core kernels for cupyx.jit. It has no comparison chains, and `x - x` starts a variable at zero."""

import cupy
from cupyx import jit


@jit.rawkernel()
def saxpy(a, x, y):
    i = jit.grid(1)
    if i < len(y):
        y[i] = a * x[i] + y[i]


@jit.rawkernel()
def threshold(a, b, out):
    i = jit.grid(1)
    if i < len(out):
        out[i] = cupy.uint8(255 if cupy.int32(a[i]) - cupy.int32(b[i]) > 20 else 0)


@jit.rawkernel()
def grey(rgb, out):
    x, y = jit.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        out[y, x] = cupy.uint8((77 * rgb[y, x, 0] + 150 * rgb[y, x, 1] + 29 * rgb[y, x, 2]) >> 8)


@jit.rawkernel()
def stencil(u, out):
    x, y = jit.grid(2)
    if 0 < y and y < u.shape[0] - 1 and 0 < x and x < u.shape[1] - 1:
        out[y, x] = 0.2 * (u[y, x] + u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1])


@jit.rawkernel()
def erosion(a, out):
    x, y = jit.grid(2)
    if 0 < y and y < a.shape[0] - 1 and 0 < x and x < a.shape[1] - 1:
        least = a[y, x]
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                least = min(least, a[cupy.int32(y) + dy, cupy.int32(x) + dx])
        out[y, x] = least


@jit.rawkernel()
def transpose(a, out):
    x, y = jit.grid(2)
    if y < a.shape[0] and x < a.shape[1]:
        out[x, y] = a[y, x]


@jit.rawkernel()
def swapped(a, b, c):
    x, y = jit.grid(2)
    if x < c.shape[0] and y < c.shape[1]:
        c[x, y] = a[x, y] + b[x, y]


@jit.rawkernel()
def mandelbrot(step, out):
    x, y = jit.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        cr = -2.0 + x * step
        ci = -1.5 + y * step
        zr = cupy.float32(x - x)
        zi = zr
        n = cupy.int32(x - x)
        while n < 256 and zr * zr + zi * zi <= 4.0:
            following = zr * zr - zi * zi + cr
            zi = 2.0 * zr * zi + ci
            zr = following
            n += 1
        out[y, x] = n


@jit.rawkernel()
def matmul(a, b, c):
    x, y = jit.grid(2)
    if y < c.shape[0] and x < c.shape[1]:
        total = cupy.float32(x - x)
        for k in range(a.shape[1]):
            total += a[y, k] * b[k, x]
        c[y, x] = total


@jit.rawkernel(device=True)
def normal_cdf(x):
    return 0.5 * (1.0 + cupy.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


@jit.rawkernel()
def options(spot, strike, years, out):
    i = jit.grid(1)
    if i < len(out):
        spread = 0.3 * cupy.sqrt(years[i])
        d1 = (cupy.log(spot[i] / strike[i]) + 0.065 * years[i]) / spread
        out[i] = spot[i] * normal_cdf(d1) - strike[i] * cupy.exp(-0.02 * years[i]) * normal_cdf(d1 - spread)


@jit.rawkernel()
def nbody(x, y, z, mass, out):
    i = jit.grid(1)
    if i < len(out):
        total = cupy.float32(i - i)
        for j in range(len(mass)):
            dx = x[j] - x[i]
            dy = y[j] - y[i]
            dz = z[j] - z[i]
            total += mass[j] / cupy.sqrt(dx * dx + dy * dy + dz * dz + 0.01)
        out[i] = total


@jit.rawkernel()
def histogram(values, bins):
    i = jit.grid(1)
    if i < len(values):
        jit.atomic_add(bins, values[i], 1)


@jit.rawkernel()
def atomic_sum(values, total):
    i = jit.grid(1)
    if i < len(values):
        jit.atomic_add(total, 0, values[i])
