"""Threads that add into shared places."""

import torch

from cudapy import cuda
from kernels.expert.setup import Job, case


@case((2**26, 2**16), (1000, 16))
def bincount(t, n, bins):
    def kernel(which, weights, totals):
        i = cuda.grid(1)
        if i < which.shape[0]:
            cuda.atomic.add(totals, which[i], weights[i])

    which, weights, totals = t.ints(bins, n, dtype=torch.int32), t.rand(n), t.updated(bins)
    return Job(
        kernel,
        (which, weights, totals),
        (n,),
        n,
        {
            "index_add": lambda: totals.index_add_(0, which, weights),
            "bincount": lambda: totals.add_(torch.bincount(which, weights, bins)),
        },
    )
