"""Checks and times the versions of a job on torch's tensors. Only a worker may import this."""

import functools
import time
import types
import warnings

import numpy as np
import torch

import cudapy as cp
from harness.host import require

BLOCKS = {1: [(256,), (128,)], 2: [(32, 8), (16, 16)], 3: [(32, 8, 1), (8, 8, 4)]}  # cudapy gets only the first.
SLOW_MS = 20

# The experts compute in the precision of their data, as the plain kernels do.
torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
torch.backends.cudnn.benchmark = True
warnings.filterwarnings("ignore", message="Sparse")


def batch_ms(call, count):
    """Queues the calls behind a spinning kernel, so that the GPU runs them back to back however slow the host is.

    Gives the time of one call, and whether it includes waits for the host.
    """
    for cycles in (4_000_000, 32_000_000):
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        torch.cuda._sleep(cycles)
        start.record()
        for _ in range(count):
            call()
        stop.record()
        ahead = not start.query()
        stop.synchronize()
        ms = start.elapsed_time(stop) / count
        if ahead or ms > SLOW_MS:
            return ms, False
    return ms, True


def timing(call):
    """The GPU's milliseconds for a call that has run before, and whether they include waits for the host."""
    batches = [batch_ms(call, 1)]
    if (ms := batches[0][0]) <= SLOW_MS:
        batches = [batch_ms(call, max(1, min(8, int(4 / ms)))) for _ in range(5)]
    return sorted(batches)[len(batches) // 2]


def relative_error(got, want):
    require(got.shape == want.shape, f"a result of shape {tuple(got.shape)}, not {tuple(want.shape)}")
    wide = torch.promote_types(want.dtype, torch.float32)
    got, want = got.to(wide), want.to(wide)
    return float((got - want).norm() / want.norm())


class Trial:
    """Runs the versions of one job. The first that runs, which must be an expert, gives the expected results."""

    def __init__(self, job):
        self.job, self.expected = job, None
        self.on_gpu = job.tensors.device != "cpu"

    def wait(self):
        cp.synchronize()
        if self.on_gpu:
            torch.cuda.synchronize()

    def check(self, call, expert=False):
        """Raises unless the results are right. Gives the host's milliseconds for the call."""
        self.job.tensors.reset()
        self.wait()
        start = time.perf_counter()
        returned = call()
        first_ms = 1000 * (time.perf_counter() - start)
        self.wait()
        if returned is None or not expert:
            returned = self.job.tensors.results
        results = [self.job.compared(result) for result in ([returned] if torch.is_tensor(returned) else returned)]
        if expert and self.expected is None:
            self.expected = [result.clone() for result in results]
        require(self.expected is not None, "no expert gave a result to compare with")
        for got, want in zip(results, self.expected, strict=True):
            error = relative_error(got, want)
            require(error <= self.job.tolerance, f"wrong by {error:.1e}")
        return first_ms

    def run(self, call, expert=False):
        """Checks, then times. On the CPU device the time is that of the first call."""
        first_ms = self.check(call, expert)
        ms, host_bound = timing(call) if self.on_gpu else (first_ms, False)
        self.wait()
        return types.SimpleNamespace(ms=ms, host_bound=host_bound, first_ms=first_ms)


def grid_of(job, block):
    return tuple(-(-count // side) for count, side in zip(job.threads, block, strict=True))


def launcher(kernel, job, block, arguments):
    return functools.partial(kernel[grid_of(job, block), block], *arguments)


class Version:
    """The job's kernel, compiled with `options`."""

    def __init__(self, job, **options):
        self.job, self.block = job, BLOCKS[len(job.threads)][0]
        self.kernel = cp.kernel(**options)(job.kernel)
        self.launch = launcher(self.kernel, job, self.block, job.args)

    def build(self):
        """Compiles by launching, which spoils the job's results and any timing that is under way."""
        self.launch()
        cp.synchronize()

    def tune(self):
        """The table of `kernel.tune` for this same launch, and the seconds that it took."""
        threads = [count * side for count, side in zip(grid_of(self.job, self.block), self.block, strict=True)]
        start = time.perf_counter()
        table = self.kernel.tune(*threads, block=self.block)(*self.job.args)
        return table, time.perf_counter() - start


def numba_function(function):
    """The same text, with Numba's names in place of cudapy's, and its helpers compiled too."""
    from harness.systems import import_numba

    cuda = import_numba()
    import numba

    names = function.__globals__ | {"cuda": cuda}
    names |= {name: getattr(numba, name) for name in ("float32", "float64", "complex64")}
    for name in function.__code__.co_names:
        if isinstance(names.get(name), types.FunctionType):
            names[name] = numba_function(names[name])
    return cuda.jit(types.FunctionType(function.__code__, names))


def numba_argument(value):
    from harness.systems import import_numba

    if torch.is_tensor(value):
        return import_numba().as_cuda_array(value)
    return np.float32(value) if isinstance(value, float) else value


def numba_call(kernel, job, block):
    return launcher(kernel, job, block, [numba_argument(value) for value in job.args])
