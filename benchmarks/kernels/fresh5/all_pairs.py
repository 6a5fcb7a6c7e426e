"""Each thread visits every point."""

import math

import torch
import torch.nn.functional as F

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((33792,), (128,))
def vortex_velocity(t, vortices):
    def kernel(x, y, circulation, core, velocity):  # of each vortex in a wake, by the law of Biot and Savart
        i = cuda.grid(1)
        if i < len(x):
            u = v = float32(0)
            for j in range(len(x)):
                dx, dy = x[i] - x[j], y[i] - y[j]
                swirl = circulation[j] / (dx**2 + dy**2 + core**2)
                u -= swirl * dy
                v += swirl * dx
            velocity[i, 0] = u / (2 * math.pi)
            velocity[i, 1] = v / (2 * math.pi)

    def induced(part):
        dx, dy = part[:, :1] - x, part[:, 1:] - y
        swirl = (dx * dx).addcmul_(dy, dy).add_(0.01).reciprocal_()
        return torch.stack([-(dy.mul_(swirl) @ strength), dx.mul_(swirl) @ strength], 1)

    place, circulation, velocity = t.randn(vortices, 2), t.randn(vortices), t.out(vortices, 2)
    (x, y), in_space, strength = place.T.contiguous(), F.pad(place, (0, 1)), circulation / (2 * math.pi)
    pair = "w /= fmaf(dx, dx, fmaf(dy, dy, 0.01f)); s[0] += w * dy; s[1] -= w * dx"  # Here dx is x[j] - x[i].
    experts = {
        "chunks": lambda: torch.cat([induced(part) for part in place.split(2048)]),
        "hand": hand.all_pairs(in_space, in_space, strength, velocity, pair),
    }
    return Job(kernel, (x, y, circulation, 0.1, velocity), (vortices,), 11 * vortices**2, experts)
