"""Threads that add into shared places."""

import torch

from cudapy import cuda
from kernels.expert.setup import Job, case


@case((2400,), (9,))
def assemble_loads(t, side):
    def kernel(corners, local, load):  # of a finite-element mesh of quadrilaterals
        element = cuda.grid(1)
        if element < corners.shape[0]:
            for corner in range(corners.shape[1]):
                cuda.atomic.add(load, corners[element, corner], local[element, corner])

    node = torch.arange((side + 1) ** 2, dtype=torch.int32, device=t.device).view(side + 1, side + 1)
    corners = torch.stack([node[:-1, :-1], node[:-1, 1:], node[1:, 1:], node[1:, :-1]], 2).view(-1, 4)
    local, load = t.randn(side * side, 4, dtype=torch.float64), t.updated(node.numel(), dtype=torch.float64)
    return Job(
        kernel,
        (corners, local, load),
        (side * side,),
        local.numel(),
        {"index_add": lambda: load.index_add_(0, corners.view(-1), local.view(-1))},
        tolerance=1e-12,
    )
