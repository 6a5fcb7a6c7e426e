"""Each thread visits every point."""

import math

import torch

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((50688, 40000), (128, 96))
def kernel_density(t, queries, samples):
    def kernel(points, data, weight, bandwidth, density):
        q = cuda.grid(1)
        if q >= len(points):
            return
        decay = float32(-0.5 / (bandwidth * bandwidth))
        estimate = float32(0)
        for s in range(len(data)):
            squared = float32(0)
            for axis in range(3):
                squared += (points[q, axis] - data[s, axis]) ** 2
            estimate += weight[s] * math.exp(decay * squared)
        density[q] = estimate

    def summed(part):
        return torch.cdist(part, data).square_().mul_(-2).exp_() @ weight

    points, data, weight, density = t.randn(queries, 3), t.randn(samples, 3), t.rand(samples), t.out(queries)
    pair = "s[0] += w * exp2f(-2.88539008f * fmaf(dx, dx, fmaf(dy, dy, dz * dz)))"  # exp(-2 r^2)
    return Job(
        kernel,
        (points, data, weight, 0.5, density),
        (queries,),
        12 * queries * samples,
        {
            "chunks": lambda: torch.cat([summed(part) for part in points.split(2048)]),
            "hand": hand.all_pairs(points, data, weight, density, pair),
        },
        tolerance=1e-3,  # A long sum in float32 drops its smallest terms.
    )
