"""Kernels that move data and compute little."""

import torch

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((600, 256, 224), (3, 16, 8))
def centre_crop(t, images, side, kept):
    def kernel(photos, batch):  # from bytes with the colours last to floats with the colours first
        x, y, n = cuda.grid(3)
        if n < batch.shape[0] and y < batch.shape[2] and x < batch.shape[3]:
            top = (photos.shape[1] - batch.shape[2]) // 2
            left = (photos.shape[2] - batch.shape[3]) // 2
            for colour in range(3):
                batch[n, colour, y, x] = float32(photos[n, top + y, left + x, colour]) / 255

    def permuted():
        torch.div(photos[:, margin : margin + kept, margin : margin + kept].permute(0, 3, 1, 2), 255, out=batch)

    margin = (side - kept) // 2
    assert side % 4 == kept % 4 == margin % 4 == 0
    photos, batch = t.ints(256, images, side, side, 3, dtype=torch.uint8), t.out(images, 3, kept, kept)
    wide = hand.cuda_c(
        r"""
extern "C" __global__ void expert(const unsigned* __restrict__ photos, OUT batch) {  // Four pixels are three words.
  int at = (blockIdx.x * 128 + threadIdx.x) * 4, x = at % KEPT, y = at / KEPT;
  if (y >= KEPT) return;
  unsigned w[3];
  EACH(h, 3) w[h] = photos[((blockIdx.y * SIDE + MARGIN + y) * SIDE + MARGIN + x) / 4 * 3 + h];
  EACH(colour, 3) {
    float v[4];
    EACH(q, 4) v[q] = (w[(3 * q + colour) / 4] >> (3 * q + colour) % 4 * 8 & 255) / 255.0f;
    put4(batch + (blockIdx.y * 3 + colour) * KEPT * KEPT + at, v);
  }
}""",
        (photos, batch),
        (-(-kept * kept // 512), images),
        (128,),
        SIDE=side,
        KEPT=kept,
        MARGIN=margin,
    )
    experts = {"div": permuted, "hand": wide}
    return Job(kernel, (photos, batch), (kept, kept, images), batch.numel(), experts, bytes=5 * batch.numel())


@case((7100,), (44,))
def cluster_order(t, n):
    def kernel(connectivity, order, shown):  # puts a brain's regions in the order of their clusters, on both axes
        col, row = cuda.grid(2)
        if row < order.size and col < order.size:
            shown[row, col] = connectivity[order[row], order[col]]

    assert n % 4 == 0
    connectivity, order, shown = t.randn(n, n), t.rand(n).argsort().int(), t.out(n, n)
    staged = hand.cuda_c(
        r"""
extern "C" __global__ void expert(const float4* __restrict__ from, const int* __restrict__ order, float4* to) {
  __shared__ float4 stage[QUADS];  // A block shuffles one row.
  from += order[blockIdx.x] * QUADS;
  _Pragma("unroll 4") for (int e = threadIdx.x; e < QUADS; e += 256) stage[e] = from[e];
  __syncthreads();
  const float* row = (const float*)stage;
  _Pragma("unroll 4") for (int e = threadIdx.x; e < QUADS; e += 256) {
    int4 at = ((const int4*)order)[e];
    to[blockIdx.x * QUADS + e] = make_float4(row[at.x], row[at.y], row[at.z], row[at.w]);
  }
}""",
        (connectivity, order, shown),
        (n,),
        (256,),
        QUADS=n // 4,
    )
    experts = {"index": lambda: connectivity[order[:, None], order], "hand": staged}
    return Job(kernel, (connectivity, order, shown), (n, n), 0, experts, tolerance=0)
