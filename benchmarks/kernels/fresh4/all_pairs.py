"""Each thread visits every point."""

import torch

from cudapy import cuda
from kernels.expert import handwritten as hand
from kernels.expert.setup import Job, case


@case((33792,), (128,))
def pareto_rank(t, designs):
    def kernel(objectives, beaten_by):  # how many designs are better than each in cost, mass and drag at once
        i = cuda.grid(1)
        if i < len(objectives):
            cost, mass, drag = objectives[i, 0], objectives[i, 1], objectives[i, 2]
            count = 0
            for j in range(len(objectives)):
                if objectives[j, 0] < cost and objectives[j, 1] < mass and objectives[j, 2] < drag:
                    count += 1
            beaten_by[i] = count

    def counted(part):
        cost, mass, drag = objectives.T.contiguous()
        return ((cost < part[:, :1]) & (mass < part[:, 1:2]) & (drag < part[:, 2:])).sum(1)

    def in_registers():
        count_in_floats()
        return counts

    objectives, beaten_by = t.rand(designs, 3), t.out(designs, dtype=torch.int32)
    counts = objectives.new_empty(designs)
    pair = "if (p[3 * k] < at[i][0] && p[3 * k + 1] < at[i][1] && p[3 * k + 2] < at[i][2]) s[0] += 1"
    count_in_floats = hand.all_pairs(objectives, objectives, objectives, counts, pair)
    experts = {"chunks": lambda: torch.cat([counted(part) for part in objectives.split(4096)]), "hand": in_registers}
    return Job(kernel, (objectives, beaten_by), (designs,), 4 * designs * designs, experts, tolerance=0)
