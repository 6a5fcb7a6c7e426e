"""What a case is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch


@dataclass
class Case:
    full: tuple
    tiny: tuple
    build: Callable  # build(Tensors, *full or *tiny) gives a Job


@dataclass
class Job:
    kernel: Callable  # the plain kernel, undecorated
    args: tuple
    threads: tuple  # along x, y and z
    flops: int
    # Each returns its results, or None if it wrote the outputs. The first is the reference, and is from torch.
    experts: dict
    gpu_experts: dict = field(default_factory=dict)  # those with no CPU form
    tolerance: float = 1e-4  # on the relative norm of the error
    bytes: int | None = None  # the least that must move, if not every array once and updated ones twice
    compared: Callable = lambda result: result  # the part of a result that the job defines
    in_numba: bool = True  # whether numba-cuda has the kernel's types and spellings
    tensors: "Tensors | None" = None  # what made the arrays; `build` sets it


def case(full, tiny):
    return lambda build: Case(full, tiny, build)


class Tensors:
    """Makes the arrays of one case, and remembers which of them are results. With `fill` off only shapes count."""

    def __init__(self, device, fill=True):
        self.device, self.fill, self.results, self.starts = device, fill, [], []
        torch.manual_seed(0)

    def randn(self, *shape, dtype=torch.float32):
        return (torch.randn if self.fill else torch.empty)(shape, dtype=dtype, device=self.device)

    def rand(self, *shape):
        return (torch.rand if self.fill else torch.empty)(shape, device=self.device)

    def ints(self, below, *shape, dtype=torch.int64):
        return torch.randint(below, shape, dtype=dtype, device=self.device)

    def out(self, *shape, dtype=torch.float32):
        self.results.append(torch.empty(shape, dtype=dtype, device=self.device))
        self.starts.append(None)
        return self.results[-1]

    def updated(self, *shape, dtype=torch.float32):
        self.results.append(self.randn(*shape, dtype=dtype))
        self.starts.append(self.results[-1].clone())
        return self.results[-1]

    def counts(self, *shape):
        """Counters that start at zero."""
        self.results.append(torch.zeros(shape, dtype=torch.int32, device=self.device))
        self.starts.append(self.results[-1].clone())
        return self.results[-1]

    def reset(self):
        """Poisons the outputs, and puts back the arrays that are updated in place."""
        for result, start in zip(self.results, self.starts, strict=True):
            if start is None:
                has_nan = result.is_floating_point() or result.is_complex()
                result.fill_(torch.nan if has_nan else min(2**30, torch.iinfo(result.dtype).max))
            else:
                result.copy_(start)

    def least_bytes(self, job):
        return job.bytes or sum(a.nbytes for a in (*job.args, *self.starts) if torch.is_tensor(a))


def ndimage(name, *tensors, **options):
    """An expert from cupyx.scipy.ndimage, or SciPy on the CPU, with zeros past the edges. Writes the last tensor."""

    def call():
        if tensors[0].is_cuda:
            import cupy
            from cupyx.scipy import ndimage as library

            *inputs, output = map(cupy.asarray, tensors)
        else:
            from scipy import ndimage as library

            *inputs, output = map(np.asarray, tensors)
        getattr(library, name)(*inputs, output=output, mode="constant", **options)

    return call


def shifted_sum(a, weights):
    """The correlation of `a` with `weights`, with zeros past the edges, as a sum of slices."""
    padded = torch.nn.functional.pad(a, [weights.shape[0] // 2] * (2 * a.ndim))
    total = torch.zeros_like(a)
    for at in np.ndindex(*weights.shape):
        total.addcmul_(padded[tuple(slice(i, i + n) for i, n in zip(at, a.shape, strict=True))], weights[at])
    return total
