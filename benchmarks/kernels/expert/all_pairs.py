"""Each thread visits every point."""

import math

import torch

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((65536,), (128,))
def n_body(t, n):
    def kernel(position, mass, acceleration):
        i = cuda.grid(1)
        if i < position.shape[0]:
            ax, ay, az = float32(0), float32(0), float32(0)
            for j in range(position.shape[0]):
                dx = position[j, 0] - position[i, 0]
                dy = position[j, 1] - position[i, 1]
                dz = position[j, 2] - position[i, 2]
                r2 = dx * dx + dy * dy + dz * dz + float32(0.01)
                pull = mass[j] / (r2 * math.sqrt(r2))
                ax += pull * dx
                ay += pull * dy
                az += pull * dz
            acceleration[i, 0] = ax
            acceleration[i, 1] = ay
            acceleration[i, 2] = az

    def pulled(targets):
        d = position.T.contiguous() - targets[:, :, None]
        return (d * (mass * (d.square().sum(1) + 0.01) ** -1.5)[:, None]).sum(2)

    position, mass, acceleration = t.randn(n, 3), t.rand(n), t.out(n, 3)
    pair = (
        "float r = rsqrtf(fmaf(dx, dx, fmaf(dy, dy, fmaf(dz, dz, 0.01f)))); w *= r * r * r;"
        "s[0] += w * dx; s[1] += w * dy; s[2] += w * dz"
    )
    return Job(
        kernel,
        (position, mass, acceleration),
        (n,),
        20 * n * n,
        {
            "chunks": lambda: torch.cat([pulled(targets) for targets in position.split(512)]),
            "hand": hand.all_pairs(position, position, mass, acceleration, pair),
        },
    )
