"""Each thread visits every point."""

import math

import torch

from cudapy import cuda, float32
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((33792,), (128,))
def periodic_potential(t, ions):
    def kernel(x, y, z, charge, box, potential):  # at each ion, from the nearest image of every other
        i = cuda.grid(1)
        if i >= x.size:
            return
        phi = float32(0)
        for j in range(x.size):
            if j != i:
                dx, dy, dz = x[i] - x[j], y[i] - y[j], z[i] - z[j]
                dx -= box * round(dx / box)
                dy -= box * round(dy / box)
                dz -= box * round(dz / box)
                phi += charge[j] / math.sqrt(dx * dx + dy * dy + dz * dz)
        potential[i] = phi

    def summed(part):
        d = part[:, :, None] - axes
        return d.sub_(d.div(40).round_(), alpha=40).square_().sum(1).rsqrt_().nan_to_num_(posinf=0) @ charge

    position, charge, potential = t.rand(ions, 3) * 40, t.randn(ions), t.out(ions)
    axes = position.T.contiguous()
    nearest = "".join(f"{d} = fminf(fabsf({d}), 40 - fabsf({d}));" for d in ("dx", "dy", "dz"))
    pair = nearest + "float r2 = fmaf(dx, dx, fmaf(dy, dy, dz * dz)); if (r2 > 0) s[0] += w * rsqrtf(r2)"
    return Job(
        kernel,
        (*axes, charge, 40.0, potential),
        (ions,),
        23 * ions * ions,
        {
            "chunks": lambda: torch.cat([summed(part) for part in position.split(1024)]),
            "hand": hand.all_pairs(position, position, charge, potential, pair),
        },
        tolerance=1e-3,
    )
