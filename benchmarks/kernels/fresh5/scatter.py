"""Threads that add into shared places."""

import torch

from cudapy import cuda
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((800000, 180, 1000), (300, 8, 20))
def hough_lines(t, points, angles, side):
    def kernel(edges, cosines, sines, votes):  # Each point of an edge votes for every line through it.
        p = cuda.grid(1)
        if p < len(edges):
            x, y = edges[p, 0], edges[p, 1]
            for angle in range(len(cosines)):
                distance = int(x * cosines[angle] + y * sines[angle] + votes.shape[1] // 2)
                cuda.atomic.add(votes, (angle, distance), 1)

    def counted():
        distance = (cosines[:, None] * edges[:, 0] + sines[:, None] * edges[:, 1] + bins // 2).long()
        votes.scatter_add_(1, distance, votes.new_ones(1).expand_as(distance))

    assert angles % 4 == 0
    theta, bins = torch.arange(angles, device=t.device) * (torch.pi / angles), 3 * side
    arrays = edges, cosines, sines, votes = t.rand(points, 2) * side, theta.cos(), theta.sin(), t.counts(angles, bins)
    private = hand.cuda_c(
        r"""
extern "C" __global__ void expert(const float2* __restrict__ edges, IN cosines, IN sines, int* votes) {
  __shared__ int counts[4 * BINS];  // A block counts four angles, for its share of the points.
  for (int e = threadIdx.x; e < 4 * BINS; e += 512) counts[e] = 0;
  float c[4], s[4];
  get4(c, cosines + 4 * blockIdx.y); get4(s, sines + 4 * blockIdx.y);
  __syncthreads();
  _Pragma("unroll 4") for (int p = blockIdx.x * 512 + threadIdx.x; p < POINTS; p += gridDim.x * 512) {
    float2 at = edges[p];
    EACH(q, 4) atomicAdd(counts + q * BINS + int(at.x * c[q] + at.y * s[q] + BINS / 2), 1);
  }
  __syncthreads();
  for (int e = threadIdx.x; e < 4 * BINS; e += 512)
    if (counts[e]) atomicAdd(votes + blockIdx.y * 4 * BINS + e, counts[e]);
}""",
        arrays,
        (min(11, -(-points // 4096)), angles // 4),
        (512,),
        BINS=bins,
        POINTS=points,
    )
    # Rounding may move a few votes to the next bin.
    return Job(
        kernel, arrays, (points,), 5 * points * angles, {"scatter_add": counted, "hand": private}, tolerance=5e-3
    )
