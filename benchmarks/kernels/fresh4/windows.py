"""Stencils and windows."""

import torch
import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((12500, 4000), (5, 44))
def radar_contrast(t, pulses, gates):
    def kernel(power, guard, reach, contrast):  # of each range gate with the clutter on both sides, for CFAR detection
        gate, pulse = cuda.grid(2)
        if pulse < power.shape[0] and reach <= gate < power.shape[1] - reach:
            clutter = float32(0)
            for offset in range(guard + 1, reach + 1):
                clutter += power[pulse, gate - offset] + power[pulse, gate + offset]
            contrast[pulse, gate] = power[pulse, gate] / (clutter / (2 * (reach - guard)))

    def pooled():
        means = F.avg_pool1d(power, 8, 1)
        contrast[:, 10:-10] = 2 * power[:, 10:-10] / (means[:, :-13] + means[:, 13:])

    assert gates % 4 == 0
    power, contrast = t.rand(pulses, gates), t.out(pulses, gates)
    wide = hand.cuda_c(
        r"""
extern "C" __global__ void expert(IN power, OUT contrast) {  // Treats the pulses as one, which spoils only their ends.
  int at = (blockIdx.x * 128 + threadIdx.x) * 4;
  if (at >= N) return;
  float v[28] = {}, ratio[4];
  EACH(h, 7) if (unsigned(at + 4 * h - 12) < N) get4(v + 4 * h, power + at + 4 * h - 12);
  EACH(q, 4) {
    float s = 0;
    EACH(k, 8) s += v[q + 2 + k] + v[q + 15 + k];
    ratio[q] = 16 * v[q + 12] / s;
  }
  put4(contrast + at, ratio);
}""",
        (power, contrast),
        (-(-power.numel() // 512),),
        (128,),
        N=power.numel(),
    )
    return Job(
        kernel,
        (power, 2, 10, contrast),
        (gates, pulses),
        18 * power.numel(),
        {"avg_pool1d": pooled, "hand": wide},
        compared=lambda result: result[:, 10:-10],
    )


def gradient(image, y, x):
    return (image[y, x + 1] - image[y, x - 1]) / 2, (image[y + 1, x] - image[y - 1, x]) / 2


@case((6000, 8000), (16, 20))
def harris_corners(t, height, width):
    def kernel(image, k, response):
        x, y = cuda.grid(2)
        if 2 <= y < image.shape[0] - 2 and 2 <= x < image.shape[1] - 2:
            xx = xy = yy = float32(0)
            for v in range(y - 1, y + 2):
                for u in range(x - 1, x + 2):
                    gx, gy = gradient(image, v, u)
                    xx += gx * gx
                    xy += gx * gy
                    yy += gy * gy
            response[y, x] = xx * yy - xy * xy - k * (xx + yy) ** 2

    def pooled():
        gy, gx = torch.gradient(image)
        xx, xy, yy = F.avg_pool2d(torch.stack([gx * gx, gx * gy, gy * gy]), 3, 1, 1, divisor_override=1)
        return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2

    image, response = t.rand(height, width), t.out(height, width)
    point = (
        "float xx = 0, xy = 0, yy = 0; EACH(p, 3) { float a = 0, b = 0, e = 0; EACH(q, 3) {"
        "float gx = AT(0, p - 1, q) - AT(0, p - 1, q - 2), gy = AT(0, p, q - 1) - AT(0, p - 2, q - 1);"
        "a += gx * gx; b += gx * gy; e += gy * gy; } xx += a; xy += b; yy += e; }"
        "s = (xx * yy - xy * xy - 0.04f * (xx + yy) * (xx + yy)) / 16"
    )
    return Job(
        kernel,
        (image, 0.04, response),
        (width, height),
        97 * height * width,
        {"avg_pool2d": pooled, **hand.window(image, image, response, 2, 0, point)},
        compared=lambda result: result[2:-2, 2:-2],
    )


@case((12000, 14400), (16, 48))
def game_of_life(t, height, width):
    def kernel(board, following):  # on a torus, with a byte for each cell
        col, row = cuda.grid(2)
        rows, cols = board.shape
        if row < rows and col < cols:
            neighbours = 0
            for dr in range(-1, 2):
                for dc in range(-1, 2):
                    if dr != 0 or dc != 0:
                        neighbours += board[(row + dr) % rows, (col + dc) % cols]
            following[row, col] = 1 if neighbours == 3 or (neighbours == 2 and board[row, col] == 1) else 0

    def rolled():
        three = board + board.roll(1, 0) + board.roll(-1, 0)
        return ((three + three.roll(1, 1) + three.roll(-1, 1) - board | board) == 3).view(torch.uint8)

    assert height % 8 == width % 16 == 0
    board, following = t.ints(2, height, width, dtype=torch.uint8), t.out(height, width, dtype=torch.uint8)
    packed = hand.cuda_c(
        r"""
extern "C" __global__ void expert(const unsigned* __restrict__ board, uint4* __restrict__ following) {
  // A thread makes 8 rows of 16 cells, and adds four cells at a time within a word.
  int t = blockIdx.x * 128 + threadIdx.x, x = t % (WORDS / 4) * 4, y = t / (WORDS / 4) * 8;
  if (y >= ROWS) return;
  unsigned v[10][6];
  EACH(r, 10) {
    const unsigned* line = board + (y + r - 1 + ROWS) % ROWS * WORDS;
    uint4 w = *(const uint4*)(line + x);
    v[r][0] = line[(x ? x : WORDS) - 1]; v[r][5] = line[x + 4 < WORDS ? x + 4 : 0];
    v[r][1] = w.x; v[r][2] = w.y; v[r][3] = w.z; v[r][4] = w.w;
  }
  EACH(r, 8) {
    unsigned s[6], alive[4];
    EACH(q, 6) s[q] = v[r][q] + v[r + 1][q] + v[r + 2][q];
    EACH(q, 4) {
      unsigned self = v[r + 1][q + 1];
      unsigned around = s[q + 1] + (s[q + 1] << 8 | s[q] >> 24) + (s[q + 1] >> 8 | s[q + 2] << 24) - self;
      alive[q] = (0x10101010 - ((around | self) ^ 0x03030303)) >> 4 & 0x01010101;
    }
    following[((y + r) * WORDS + x) / 4] = make_uint4(alive[0], alive[1], alive[2], alive[3]);
  }
}""",
        (board, following),
        (-(-board.numel() // 128**2),),
        (128,),
        ROWS=height,
        WORDS=width // 4,
    )
    experts = {"roll": rolled, "hand": packed}
    return Job(kernel, (board, following), (width, height), 8 * board.numel(), experts, tolerance=0)
