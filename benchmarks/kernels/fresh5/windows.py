"""Stencils and windows."""

import math

import torch
import torch.nn.functional as F

from cudapy import cuda
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((6336, 8256), (16, 20))
def demosaic_green(t, height, width):
    def kernel(raw, green):  # of a camera's Bayer pattern, along the direction in which the picture changes least
        x, y = cuda.grid(2)
        if x < 2 or y < 2 or x >= raw.shape[1] - 2 or y >= raw.shape[0] - 2:
            return
        if (x + y) % 2 == 1:
            green[y, x] = raw[y, x]
            return
        bend_x = 2 * raw[y, x] - raw[y, x - 2] - raw[y, x + 2]
        bend_y = 2 * raw[y, x] - raw[y - 2, x] - raw[y + 2, x]
        if abs(raw[y, x - 1] - raw[y, x + 1]) + abs(bend_x) < abs(raw[y - 1, x] - raw[y + 1, x]) + abs(bend_y):
            green[y, x] = (raw[y, x - 1] + raw[y, x + 1]) / 2 + bend_x / 4
        else:
            green[y, x] = (raw[y - 1, x] + raw[y + 1, x]) / 2 + bend_y / 4

    def along(axis):
        before, after, bend = raw.roll(1, axis), raw.roll(-1, axis), 2 * raw - raw.roll(2, axis) - raw.roll(-2, axis)
        return (before - after).abs_() + bend.abs(), (before + after) / 2 + bend / 4

    def rolled():
        (change_y, guess_y), (change_x, guess_x) = along(0), along(1)
        result = torch.where(change_x < change_y, guess_x, guess_y)
        result[::2, 1::2], result[1::2, ::2] = raw[::2, 1::2], raw[1::2, ::2]
        return result

    raw, green = t.rand(height, width).mul_(4096).floor_(), t.out(height, width)  # Whole numbers, so nothing rounds.
    point = (
        "s = AT(0,0,0); if ((r + c) % 2 == 0) {"
        "float bx = 2 * s - AT(0,0,-2) - AT(0,0,2), by = 2 * s - AT(0,-2,0) - AT(0,2,0);"
        "s = fabsf(AT(0,0,-1) - AT(0,0,1)) + fabsf(bx) < fabsf(AT(0,-1,0) - AT(0,1,0)) + fabsf(by)"
        "? 0.5f * (AT(0,0,-1) + AT(0,0,1)) + 0.25f * bx : 0.5f * (AT(0,-1,0) + AT(0,1,0)) + 0.25f * by; }"
    )
    return Job(
        kernel,
        (raw, green),
        (width, height),
        8 * height * width,
        {"roll": rolled, **hand.window(raw, raw, green, 2, 0, point)},
        compared=lambda result: result[2:-2, 2:-2],
    )


@case((90, 450, 501), (7, 6, 9))
def groundwater_step(t, layers, rows, columns):
    def kernel(head, conductivity, dt, new_head):  # Darcy flow through ground that differs from cell to cell
        k, j, i = cuda.grid(3)
        nz, ny, nx = head.shape
        if 0 < i < nz - 1 and 0 < j < ny - 1 and 0 < k < nx - 1:
            inflow = 0.0
            for di, dj, dk in ((-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1)):
                face = 0.5 * (conductivity[i, j, k] + conductivity[i + di, j + dj, k + dk])
                inflow += face * (head[i + di, j + dj, k + dk] - head[i, j, k])
            new_head[i, j, k] = head[i, j, k] + dt * inflow

    def rolled():
        result = head.clone()
        for axis in range(3):
            flux = (conductivity.roll(-1, axis) + conductivity) * (head.roll(-1, axis) - head)
            result.add_(flux - flux.roll(1, axis), alpha=0.0625)
        return result

    head, conductivity = t.randn(layers, rows, columns, dtype=torch.float64), t.rand(layers, rows, columns).double()
    new_head = t.out(layers, rows, columns, dtype=torch.float64)
    marching = hand.cuda_c(
        r"""
extern "C" __global__ void expert(const double* __restrict__ h, const double* __restrict__ c,
                                  double* __restrict__ out) {
  // A thread makes four layers. It treats the rows as one, which spoils only their ends.
  int cell = NX + blockIdx.x * 256 + threadIdx.x, first = 1 + 4 * blockIdx.y;
  if (cell >= PLANE - NX) return;
  double hs[6] = {}, cs[6] = {};
  EACH(d, 6) if (first + d - 1 < NZ) {
    hs[d] = h[(first + d - 1) * PLANE + cell];
    cs[d] = c[(first + d - 1) * PLANE + cell];
  }
  EACH(d, 4) if (first + d < NZ - 1) {
    int at = (first + d) * PLANE + cell, steps[4] = {-NX, NX, -1, 1};
    double s = 0;
    EACH(q, 2) s += (cs[d + 1] + cs[d + 2 * q]) * (hs[d + 2 * q] - hs[d + 1]);
    EACH(q, 4) s += (cs[d + 1] + c[at + steps[q]]) * (h[at + steps[q]] - hs[d + 1]);
    out[at] = hs[d + 1] + 0.0625 * s;
  }
}""",
        (head, conductivity, new_head),
        (-(-(rows - 2) * columns // 256), -(-(layers - 2) // 4)),
        (256,),
        NZ=layers,
        NX=columns,
        PLANE=rows * columns,
    )
    return Job(
        kernel,
        (head, conductivity, 0.125, new_head),
        (columns, rows, layers),
        32 * head.numel(),
        {"roll": rolled, "hand": marching},
        tolerance=1e-12,
        compared=lambda result: result[1:-1, 1:-1, 1:-1],
    )


@case((16, 2100, 1536), (2, 11, 12))
def causal_filter(t, sequences, length, channels):
    def kernel(x, taps, bias, y):  # of a state-space language model: each channel has its own taps, and then SiLU
        channel, time, s = cuda.grid(3)
        if s < x.shape[0] and time < x.shape[1] and channel < x.shape[2]:
            z = bias[channel]
            for lag in range(taps.shape[0]):
                if time - lag >= 0:
                    z += taps[lag, channel] * x[s, time - lag, channel]
            y[s, time, channel] = z / (1 + math.exp(-z))

    def shifted():
        z = torch.addcmul(bias, x, taps[0])
        for lag in range(1, 4):
            z[:, lag:].addcmul_(x[:, :-lag], taps[lag])
        return F.silu(z, inplace=True)

    assert channels % 4 == 0
    x, taps, bias = t.randn(sequences, length, channels), t.randn(4, channels), t.randn(channels)
    arrays = x, taps, bias, t.out(sequences, length, channels)
    sliding = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN x, IN taps, IN bias, OUT y) {  // A thread makes 8 times of 4 channels.
  int c = (blockIdx.x * 128 + threadIdx.x) * 4, first = blockIdx.y * 8, at = (blockIdx.z * T + first) * C + c;
  if (c >= C) return;
  float v[11][4] = {}, w[4][4], z[4];
  EACH(i, 11) if (unsigned(first + i - 3) < T) get4(v[i], x + at + (i - 3) * C);
  EACH(lag, 4) get4(w[lag], taps + lag * C + c);
  EACH(i, 8) if (first + i < T) {
    get4(z, bias + c);
    EACH(q, 4) { EACH(lag, 4) z[q] += w[lag][q] * v[i + 3 - lag][q]; z[q] /= 1 + __expf(-z[q]); }
    put4(y + at + i * C, z);
  }
}""",
        arrays,
        (-(-channels // 512), -(-length // 8), sequences),
        (128,),
        T=length,
        C=channels,
    )
    return Job(kernel, arrays, (channels, length, sequences), 12 * x.numel(), {"slices": shifted, "hand": sliding})
