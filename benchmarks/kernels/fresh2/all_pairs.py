"""Each thread visits every point."""

import torch

from cudapy import cuda
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((33792, 60000), (128, 96))
def gravity_anomaly(t, count, cells):
    def kernel(stations, centres, excess, anomaly):  # the vertical pull of buried masses
        s = cuda.grid(1)
        if s < len(stations):
            east, north, up = stations[s]
            pull = 0.0
            for cell in range(len(excess)):
                x, y, z = centres[cell]
                pull += excess[cell] * (up - z) / ((east - x) ** 2 + (north - y) ** 2 + (up - z) ** 2) ** 1.5
            anomaly[s] = pull

    def pulled(part):
        d = part[:, :, None] - centres.T.contiguous()
        return (d[:, 2] * d.square().sum(1) ** -1.5) @ excess

    stations, centres, excess, anomaly = t.rand(count, 3), t.rand(cells, 3), t.rand(cells), t.out(count)
    centres[:, 2] -= 1.1
    pair = "float r = rsqrtf(fmaf(dx, dx, fmaf(dy, dy, dz * dz))); s[0] -= w * dz * (r * r * r)"
    return Job(
        kernel,
        (stations, centres, excess, anomaly),
        (count,),
        13 * count * cells,
        {
            "chunks": lambda: torch.cat([pulled(part) for part in stations.split(512)]),
            "hand": hand.all_pairs(stations, centres, excess, anomaly, pair),
        },
        tolerance=1e-3,
    )
