"""Stencils and windows."""

import math

import torch
import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case, shifted_sum


@case((6000, 8000), (16, 20))
def grey_dilation(t, height, width):
    def kernel(image, dilated):
        col, row = cuda.grid(2)
        height, width = image.shape
        if row < height and col < width:
            brightest = image[row, col]
            for dr in range(-2, 3):
                r = min(max(row + dr, 0), height - 1)
                for dc in range(-2, 3):
                    c = min(max(col + dc, 0), width - 1)
                    brightest = max(brightest, image[r, c])
            dilated[row, col] = brightest

    image, dilated = t.rand(height, width), t.out(height, width)
    point = "EACH(p, 5) EACH(q, 5) s = fmaxf(s, AT(0, p - 2, q - 2))"  # No pixel is below the zeros past the edges.
    return Job(
        kernel,
        (image, dilated),
        (width, height),
        25 * height * width,
        {
            "max_pool2d": lambda: F.max_pool2d(image[None], 5, 1, 2)[0],
            **hand.window(image, image, dilated, 2, 0, point),
        },
        tolerance=0,
    )


@case((320, 400, 480), (8, 8, 12))
def seismic_laplacian(t, nz, ny, nx):
    def kernel(pressure, coefficients, laplacian):  # of the fourth order
        k, j, i = cuda.grid(3)
        nz, ny, nx = pressure.shape
        if i < 2 or j < 2 or k < 2 or i >= nz - 2 or j >= ny - 2 or k >= nx - 2:
            return
        total = 3 * coefficients[0] * pressure[i, j, k]
        for r in range(1, 3):
            total += coefficients[r] * (pressure[i + r, j, k] + pressure[i - r, j, k])
            total += coefficients[r] * (pressure[i, j + r, k] + pressure[i, j - r, k])
            total += coefficients[r] * (pressure[i, j, k + r] + pressure[i, j, k - r])
        laplacian[i, j, k] = total

    pressure, laplacian = t.randn(nz, ny, nx), t.out(nz, ny, nx)
    coefficients = torch.tensor([-5 / 2, 4 / 3, -1 / 12], device=t.device)
    star = torch.zeros(5, 5, 5, device=t.device)
    for line in (star[:, 2, 2], star[2, :, 2], star[2, 2, :]):
        line.add_(coefficients[[2, 1, 0, 1, 2]])
    point = (
        "s = 3 * w[0] * AT(0,0,0); EACH(q, 2) s += w[q + 1] * "
        "(AT(q+1,0,0) + AT(-q-1,0,0) + AT(0,q+1,0) + AT(0,-q-1,0) + AT(0,0,q+1) + AT(0,0,-q-1))"
    )
    return Job(
        kernel,
        (pressure, coefficients, laplacian),
        (nx, ny, nz),
        20 * pressure.numel(),
        {"slices": lambda: shifted_sum(pressure, star), **hand.window(pressure, coefficients, laplacian, 2, 2, point)},
        compared=lambda result: result[2:-2, 2:-2, 2:-2],
    )


@case((5000, 7000), (16, 20))
def template_match(t, height, width):
    def kernel(frame, template, mismatch):
        x, y = cuda.grid(2)
        half = template.shape[0] // 2
        if half <= y < frame.shape[0] - half and half <= x < frame.shape[1] - half:
            ssd = float32(0)
            for v in range(template.shape[0]):
                for u in range(template.shape[1]):
                    ssd += (frame[y - half + v, x - half + u] - template[v, u]) ** 2
            mismatch[y, x] = ssd

    def slices():
        padded, total = F.pad(frame, [4] * 4), torch.zeros_like(frame)
        for v in range(9):
            for u in range(9):
                difference = padded[v : v + height, u : u + width] - template[v, u]
                total.addcmul_(difference, difference)
        return total

    frame, template, mismatch = t.rand(height, width), t.rand(9, 9), t.out(height, width)
    point = "EACH(p, 9) EACH(q, 9) { float e = AT(0, p - 4, q - 4) - w[9 * p + q]; s += e * e; }"
    return Job(
        kernel,
        (frame, template, mismatch),
        (width, height),
        243 * height * width,
        {"slices": slices, **hand.window(frame, template, mismatch, 4, 0, point)},
        compared=lambda result: result[4:-4, 4:-4],
    )


@case((6000, 8192), (3, 1024))
def realised_volatility(t, stocks, minutes):
    def kernel(returns, window, volatility):
        minute, stock = cuda.grid(2)
        if stock < volatility.shape[0] and minute < volatility.shape[1]:
            squares = float32(0)
            for past in range(minute, minute + window):
                squares += returns[stock, past] * returns[stock, past]
            volatility[stock, minute] = math.sqrt(squares / window)

    window = 60
    returns, volatility = t.randn(stocks, minutes + window), t.out(stocks, minutes)
    sliding = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN returns, OUT volatility) {  // Sums of four squares are shared by the block.
  __shared__ float quads[256 + WINDOW / 4];
  int t = threadIdx.x;
  returns += blockIdx.y * (N + WINDOW) + blockIdx.x * 1024;
  float head[4], tail[4], out[4], s = 0;
  get4(head, returns + 4 * t); get4(tail, returns + 4 * t + WINDOW);
  EACH(q, 4) { head[q] *= head[q]; tail[q] *= tail[q]; }
  quads[t + WINDOW / 4] = tail[0] + tail[1] + tail[2] + tail[3];
  if (t < WINDOW / 4) quads[t] = head[0] + head[1] + head[2] + head[3];
  __syncthreads();
  EACH(q, WINDOW / 4) s += quads[t + q];
  EACH(q, 4) { out[q] = sqrtf(s / WINDOW); s += tail[q] - head[q]; }
  put4(volatility + blockIdx.y * N + blockIdx.x * 1024 + 4 * t, out);
}""",
        (returns, volatility),
        (minutes // 1024, stocks),
        (256,),
        N=minutes,
        WINDOW=window,
    )
    return Job(
        kernel,
        (returns, window, volatility),
        (minutes, stocks),
        2 * window * volatility.numel(),
        {"avg_pool1d": lambda: F.avg_pool1d(returns.square()[None], window, 1)[0, :, :minutes].sqrt(), "hand": sliding},
    )
