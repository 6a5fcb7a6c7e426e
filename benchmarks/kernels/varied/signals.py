"""Signals, images and grids."""

import math

from numpy import complex64, float32, float64, uint8

from cudapy import cuda
from kernels.varied.setup import integers, program, reals, zeros


@program(2**24, lambda n: (n, [reals(n + 63), reals(64), zeros(n)]))
def fir_filter(x, taps, out):
    i = cuda.grid(1)
    if i < len(out):
        s = float32(0)
        for k in range(len(taps)):
            s += taps[k] * x[i + k]
        out[i] = s


@program(2**25, lambda n: (n, [reals(12), reals(n), zeros(n)]))
def polynomial(c, x, out):
    i = cuda.grid(1)
    if i < len(x):
        s = float32(0)
        for k in range(len(c) - 1, -1, -1):
            s = s * x[i] + c[k]
        out[i] = s


@program(2**24, lambda n: (n, [reals(n), 50, zeros(n)]))
def rolling_maximum(x, w, out):
    i = cuda.grid(1)
    if i < len(x):
        m = x[i]
        for j in range(max(0, i - w + 1), i):
            if x[j] > m:
                m = x[j]
        out[i] = m


@program(8192, lambda n: (n, [reals(8 * n, of=float64), zeros(n, of=float64)]))
def autocorrelation(x, out):
    lag = cuda.grid(1)
    if lag < len(out):
        s = 0.0
        for t in range(len(x) - lag):
            s += x[t] * x[t + lag]
        out[lag] = s


@program(16384, lambda n: (n, [reals(n), zeros(n), zeros(n)]))
def fourier_sums(x, re, im):
    k = cuda.grid(1)
    n = len(x)
    if k < n:
        a = float32(0)
        b = float32(0)
        for t in range(n):
            w = float32(6.2831853) * float32((k * t) % n) / float32(n)
            a += x[t] * math.cos(w)
            b -= x[t] * math.sin(w)
        re[k] = a
        im[k] = b


@program(2**24, lambda n: (n, [*(reals(2 * n).view(complex64) for _ in range(3))]))
def cross_spectrum(a, b, out):
    i = cuda.grid(1)
    if i < len(out):
        out[i] = a[i] * b[i].conjugate()


@program(4096, lambda n: ((n, n), [reals(n, n), reals(7, 7), zeros(n, n)]))
def filter_2d(image, mask, out):
    x, y = cuda.grid(2)
    h, w = image.shape
    if x >= w or y >= h:
        return
    r = mask.shape[0] // 2
    s = float32(0)
    for dy in range(mask.shape[0]):
        for dx in range(mask.shape[1]):
            yy = y + dy - r
            xx = x + dx - r
            if 0 <= yy < h and 0 <= xx < w:
                s += mask[dy, dx] * image[yy, xx]
    out[y, x] = s


@program(224, lambda n: ((n, n, 64), [reals(32, n + 2, n + 2), reals(64, 32, 3, 3), zeros(64, n, n)]))
def convolution_layer(x, w, out):
    j, i, o = cuda.grid(3)
    if o < out.shape[0] and i < out.shape[1] and j < out.shape[2]:
        s = float32(0)
        for c in range(w.shape[1]):
            for a in range(w.shape[2]):
                for b in range(w.shape[3]):
                    s += x[c, i + a, j + b] * w[o, c, a, b]
        out[o, i, j] = max(s, float32(0))


@program(2048, lambda n: ((n, n), [reals(n, n), zeros(n, n)]))
def bilateral_filter(a, out):
    x, y = cuda.grid(2)
    h, w = a.shape
    if x < w and y < h:
        num = den = float32(0)
        for j in range(max(y - 3, 0), min(y + 4, h)):
            for i in range(max(x - 3, 0), min(x + 4, w)):
                k = math.exp(-((a[j, i] - a[y, x]) ** 2))
                num += k * a[j, i]
                den += k
        out[y, x] = num / den


@program(4096, lambda n: ((n, n), [integers(256, n, n, of=uint8), zeros(n, n, of=uint8)]))
def median_filter(image, out):
    x, y = cuda.grid(2)
    if 1 <= x < image.shape[1] - 1 and 1 <= y < image.shape[0] - 1:
        w = cuda.local.array(9, uint8)
        n = 0
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                w[n] = image[y + dy, x + dx]
                n += 1
        for i in range(9):
            for j in range(8 - i):
                if w[j] > w[j + 1]:
                    w[j], w[j + 1] = w[j + 1], w[j]
        out[y, x] = w[4]


@program(4096, lambda n: ((n, n), [reals(n, n), zeros(n, n)]))
def rotate_image(image, out):
    x, y = cuda.grid(2)
    h, w = image.shape
    if x < w and y < h:
        u = float32(0.875) * float32(x) - float32(0.25) * float32(y) + float32(300)
        v = float32(0.25) * float32(x) + float32(0.875) * float32(y) - float32(300)
        i, j = int(math.floor(v)), int(math.floor(u))  # noqa: RUF046
        if 0 <= i < h - 1 and 0 <= j < w - 1:
            a, b = v - float32(i), u - float32(j)
            one = float32(1)
            above = (one - b) * image[i, j] + b * image[i, j + 1]
            below = (one - b) * image[i + 1, j] + b * image[i + 1, j + 1]
            out[y, x] = (one - a) * above + a * below
        else:
            out[y, x] = 0


@program(4096, lambda n: ((n, n), [integers(256, n, n, 3, of=uint8), zeros(n, n, 3)]))
def rgb_to_hsv(rgb, out):
    i, j = cuda.grid(2)
    if i < rgb.shape[0] and j < rgb.shape[1]:
        r, g, b = float32(rgb[i, j, 0]), float32(rgb[i, j, 1]), float32(rgb[i, j, 2])
        hi, lo = max(r, g, b), min(r, g, b)
        if hi == lo:
            h = float32(0)
        elif hi == r:
            h = (g - b) / (hi - lo)
        elif hi == g:
            h = float32(2) + (b - r) / (hi - lo)
        else:
            h = float32(4) + (r - g) / (hi - lo)
        out[i, j, 0] = h
        out[i, j, 1] = (hi - lo) / hi if hi > 0 else float32(0)
        out[i, j, 2] = hi


@program(1024, lambda n: ((n, n), [reals(360, 1500), reals(360), reals(360), zeros(n, n)]))
def back_projection(sino, c, s, out):
    x, y = cuda.grid(2)
    if x < out.shape[1] and y < out.shape[0]:
        total = float32(0)
        for a in range(sino.shape[0]):
            t = int(float32(x) * c[a] + float32(y) * s[a])
            if 0 <= t < sino.shape[1]:
                total += sino[a, t]
        out[y, x] = total


@program(2048, lambda n: (n * 128 * 128, [reals(n // 64, 64, 128, 128), zeros(n // 64, 128, 128, 64)]))
def channels_last(a, out):
    i = cuda.grid(1)
    n, c, h, w = a.shape
    if i < n * c * h * w:
        x = i % w
        y = i // w % h
        k = i // (w * h) % c
        b = i // (w * h * c)
        out[b, y, x, k] = a[b, k, y, x]


@program(256, lambda n: ((n, n, n), [reals(n, n, n), zeros(n, n, n)]))
def box_filter_3d(a, out):
    i, j, k = cuda.grid(3)
    if 0 < i < a.shape[0] - 1 and 0 < j < a.shape[1] - 1 and 0 < k < a.shape[2] - 1:
        s = float32(0)
        for p in range(i - 1, i + 2):
            for q in range(j - 1, j + 2):
                for r in range(k - 1, k + 2):
                    s += a[p, q, r]
        out[i, j, k] = s
