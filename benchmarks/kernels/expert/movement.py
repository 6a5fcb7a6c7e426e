"""Kernels that move data and compute little."""

import torch
import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((96, 256, 56), (2, 64, 8))
def nchw_to_nhwc(t, batch, channels, size):
    def kernel(x, y):
        c, col, line = cuda.grid(3)
        n, row = line // y.shape[1], line % y.shape[1]
        if n < y.shape[0] and col < y.shape[2] and c < y.shape[3]:
            y[n, row, col, c] = x[n, c, row, col]

    x, y = t.randn(batch, channels, size, size), t.out(batch, size, size, channels)
    return Job(
        kernel,
        (x, y),
        (channels, size, batch * size),
        0,
        {"copy": lambda: y.copy_(x.permute(0, 2, 3, 1)), "hand": hand.transpose(x.flatten(2), y.flatten(1, 2))},
        tolerance=0,
    )


@case((32, 2048, 16, 64), (2, 7, 3, 8))
def permute_4d(t, batch, length, heads, width):
    def kernel(x, y):  # splits attention heads, with a flat index
        i = cuda.grid(1)
        if i < y.size:
            d, rest = i % y.shape[3], i // y.shape[3]
            s, rest = rest % y.shape[2], rest // y.shape[2]
            h, b = rest % y.shape[1], rest // y.shape[1]
            y[b, h, s, d] = x[b, s, h, d]

    x, y = t.randn(batch, length, heads, width), t.out(batch, heads, length, width)
    return Job(kernel, (x, y), (y.numel(),), 0, {"copy": lambda: y.copy_(x.permute(0, 2, 1, 3))}, tolerance=0)


@case((2**20, 2**18, 256), (50, 20, 12))
def gather_rows(t, rows, n, width):
    def kernel(table, picks, out):
        j, i = cuda.grid(2)
        if i < out.shape[0] and j < out.shape[1]:
            out[i, j] = table[picks[i], j]

    table, picks, out = t.randn(rows, width), t.ints(rows, n), t.out(n, width)
    return Job(
        kernel,
        (table, picks, out),
        (width, n),
        0,
        {"index_select": lambda: torch.index_select(table, 0, picks, out=out), "index": lambda: table[picks]},
        tolerance=0,
        bytes=picks.nbytes + 4 * width * len(picks.unique()) + out.nbytes,
    )


@case((24, 1080, 1920, 1440, 2560), (2, 9, 12, 12, 16))
def bilinear_resize(t, planes, height, width, new_height, new_width):
    def kernel(image, out):
        x, y, c = cuda.grid(3)
        if c < out.shape[0] and y < out.shape[1] and x < out.shape[2]:
            height, width = image.shape[1], image.shape[2]
            v = max((float32(y) + float32(0.5)) * (float32(height) / float32(out.shape[1])) - float32(0.5), float32(0))
            u = max((float32(x) + float32(0.5)) * (float32(width) / float32(out.shape[2])) - float32(0.5), float32(0))
            y0, x0 = int(v), int(u)
            y1, x1 = min(y0 + 1, height - 1), min(x0 + 1, width - 1)
            fy, fx = v - float32(y0), u - float32(x0)
            top = image[c, y0, x0] + fx * (image[c, y0, x1] - image[c, y0, x0])
            bottom = image[c, y1, x0] + fx * (image[c, y1, x1] - image[c, y1, x0])
            out[c, y, x] = top + fy * (bottom - top)

    image, out = t.randn(planes, height, width), t.out(planes, new_height, new_width)
    return Job(
        kernel,
        (image, out),
        (new_width, new_height, planes),
        9 * out.numel(),
        {
            "interpolate": lambda: F.interpolate(image[:, None], out.shape[1:], mode="bilinear")[:, 0],
            "channels": lambda: F.interpolate(image[None], out.shape[1:], mode="bilinear")[0],
        },
        tolerance=1e-3,
    )
