"""Stencils and windows."""

import math

import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


def edge_stopping_flow(gradient, kappa):
    return gradient * math.exp(-((gradient / kappa) ** 2))


@case((6400, 7600), (16, 20))
def anisotropic_diffusion(t, height, width):
    def kernel(image, kappa, smoothed):  # a step of Perona and Malik's
        x, y = cuda.grid(2)
        if x == 0 or y == 0 or x >= image.shape[1] - 1 or y >= image.shape[0] - 1:
            return
        flow = float32(0)
        for dy, dx in ((-1, 0), (1, 0), (0, -1), (0, 1)):
            flow += edge_stopping_flow(image[y + dy, x + dx] - image[y, x], kappa)
        smoothed[y, x] = image[y, x] + 0.2 * flow

    def rolled():
        gradients = (image.roll(step, axis) - image for step in (1, -1) for axis in (0, 1))
        return image + 0.2 * sum(g * (-4 * g * g).exp_() for g in gradients)

    image, smoothed = t.rand(height, width), t.out(height, width)
    point = (
        "EACH(q, 4) { float g = (q < 2 ? AT(0, q % 2 * 2 - 1, 0) : AT(0, 0, q % 2 * 2 - 1)) - AT(0,0,0);"
        "s += g * exp2f(-5.77078016f * g * g); } s = AT(0,0,0) + 0.2f * s"  # exp(-4 g^2)
    )
    return Job(
        kernel,
        (image, 0.5, smoothed),
        (width, height),
        26 * height * width,
        {"roll": rolled, **hand.window(image, image, smoothed, 1, 0, point)},
        compared=lambda result: result[1:-1, 1:-1],
    )


@case((255,), (7,))
def restrict_residual(t, n):
    def kernel(fine, coarse):  # to the next grid of a multigrid solver, by full weighting
        k, j, i = cuda.grid(3)
        if max(i, j, k) < len(coarse):
            total = float32(0)
            for a in (-1, 0, 1):
                for b in (-1, 0, 1):
                    for c in (-1, 0, 1):
                        weight = (2 - abs(a)) * (2 - abs(b)) * (2 - abs(c))
                        total += weight * fine[2 * i + 1 + a, 2 * j + 1 + b, 2 * k + 1 + c]
            coarse[i, j, k] = total / 64

    def by_axis():
        part = fine
        for _ in range(3):
            part = (part[:-2:2] + part[2::2]).add_(part[1::2], alpha=2).permute(1, 2, 0)
        return part / 64

    fine, coarse = t.randn(*[2 * n + 1] * 3), t.out(n, n, n)
    marching = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN fine, OUT coarse) {  // A thread makes four points, from nine planes.
  int k = blockIdx.x * 32 + threadIdx.x, j = blockIdx.y * 4 + threadIdx.y, i = blockIdx.z * 4;
  if (k >= N || j >= N) return;
  float plane[9] = {};
  EACH(a, 9) if (2 * i + a < M) EACH(b, 3) EACH(c, 3)
    plane[a] += (1 + b % 2) * (1 + c % 2) * fine[((2 * i + a) * M + 2 * j + b) * M + 2 * k + c];
  EACH(a, 4) if (i + a < N)
    coarse[((i + a) * N + j) * N + k] = (plane[2 * a] + 2 * plane[2 * a + 1] + plane[2 * a + 2]) / 64;
}""",
        (fine, coarse),
        (-(-n // 32), -(-n // 4), -(-n // 4)),
        (32, 4),
        N=n,
        M=2 * n + 1,
    )
    return Job(kernel, (fine, coarse), (n, n, n), 54 * n**3, {"slices": by_axis, "hand": marching})


def is_brightest(sky, row, col, reach):
    for r in range(row - reach, row + reach + 1):
        for c in range(col - reach, col + reach + 1):
            if sky[r, c] > sky[row, col]:
                return False
    return True


@case((7000, 7000), (16, 20))
def find_stars(t, height, width):
    def kernel(sky, threshold, peaks):  # keeps the local maxima that stand above the noise
        col, row = cuda.grid(2)
        if 2 <= row < sky.shape[0] - 2 and 2 <= col < sky.shape[1] - 2:
            if sky[row, col] > threshold and is_brightest(sky, row, col, 2):
                peaks[row, col] = sky[row, col]
            else:
                peaks[row, col] = 0

    sky, peaks = t.randn(height, width), t.out(height, width)
    point = (
        "EACH(q, 5) { float top = 0; EACH(p, 5) top = fmaxf(top, AT(0, p - 2, q - 2)); s = fmaxf(s, top); }"
        "if (s <= 1.5f || s > AT(0,0,0)) s = 0"
    )
    return Job(
        kernel,
        (sky, 1.5, peaks),
        (width, height),
        0,
        {
            "max_pool2d": lambda: sky * ((sky > 1.5) & (sky == F.max_pool2d(sky[None], 5, 1, 2)[0])),
            **hand.window(sky, sky, peaks, 2, 0, point),
        },
        tolerance=0,
        compared=lambda result: result[2:-2, 2:-2],
    )


@case((730, 180 * 360), (40, 12))
def monthly_running_mean(t, days, cells):
    def kernel(temperature, half, smooth):  # along the slow axis, with a window that shrinks at the ends
        cell, day = cuda.grid(2)
        if day < temperature.shape[0] and cell < temperature.shape[1]:
            first, last = max(0, day - half), min(temperature.shape[0], day + half + 1)
            total = float32(0)
            for other in range(first, last):
                total += temperature[other, cell]
            smooth[day, cell] = total / (last - first)

    temperature, smooth = t.randn(days, cells), t.out(days, cells)
    sliding = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN temperature, OUT smooth) {  // A thread slides along 64 days, in registers.
  int cell = blockIdx.x * 128 + threadIdx.x, start = blockIdx.y * 64;
  if (cell >= CELLS) return;
  float v[94], s = 0;
  EACH(i, 94) v[i] = unsigned(start + i - 15) < DAYS ? temperature[(start + i - 15) * CELLS + cell] : 0;
  EACH(i, 30) s += v[i];
  EACH(i, 64) {
    int day = start + i;
    s += v[i + 30];
    if (day < DAYS) smooth[day * CELLS + cell] = s / ((day + 16 < DAYS ? day + 16 : DAYS) - (day > 15 ? day - 15 : 0));
    s -= v[i];
  }
}""",
        (temperature, smooth),
        (-(-cells // 128), -(-days // 64)),
        (128,),
        DAYS=days,
        CELLS=cells,
    )
    return Job(
        kernel,
        (temperature, 15, smooth),
        (cells, days),
        31 * days * cells,
        {
            "avg_pool2d": lambda: F.avg_pool2d(temperature[None], (31, 1), 1, (15, 0), count_include_pad=False)[0],
            "hand": sliding,
        },
    )
