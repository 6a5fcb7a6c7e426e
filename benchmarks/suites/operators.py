"""Array operators, reductions and a fused expression beside CuPy's, on 2^27 float32 elements and on 1,000."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import cudapy as cp
from harness import host
from kernels.cases import Array

TOLERANCES = 1e-4, 1e-5


class Item(NamedTuple):
    expression: Callable
    shape: tuple = (2**27,)
    fused: bool = False

    @property
    def operands(self):
        return self.expression.__code__.co_argcount


def eight_operations(t, u, v):
    return (t * u + (1 - t) * v) * (u + v) + t * t


ITEMS = {
    "add": Item(lambda a, b: a + b),
    "scale": Item(lambda a: a * 2.5),
    "add_transposed": Item(lambda a, b: a + b.T, (2**13, 2**13)),
    "sum": Item(lambda a: a.sum()),
    "sum_odd": Item(lambda a: a.sum(), (2**27 - 12345,)),
    "max": Item(lambda a: a.max()),
    "argmax": Item(lambda a: a.argmax()),
    "sum_rows": Item(lambda a: a.sum(axis=1), (2**13, 2**14)),
    "sum_columns": Item(lambda a: a.sum(axis=0), (2**13, 2**14)),
    "sum_odd_rows": Item(lambda a: a.sum(axis=1), (2**17, 1001)),
    "sum_short_rows": Item(lambda a: a.sum(axis=1), (2**23, 16)),
    "sum_few_columns": Item(lambda a: a.sum(axis=0), (2**25, 4)),
    "sum_middle": Item(lambda a: a.sum(axis=1), (2**9, 2**9, 2**9)),
    "fused": Item(eight_operations, fused=True),
    "fused_dot": Item(lambda a, b: (a * b).sum(), fused=True),
    "small_add": Item(lambda a, b: a + b, (1000,)),
    "small_scale": Item(lambda a: a * 2.5, (1000,)),
    "small_sum": Item(lambda a: a.sum(), (1000,)),
}


def repeat(function, arrays, count, wait):
    def loop():
        for _ in range(count):
            function(*arrays)
        wait()

    return loop


def check_on_cpu(item, function):
    rng = np.random.default_rng(0)
    values = [rng.random([min(n, 70) for n in item.shape], np.float32) for _ in range(item.operands)]
    arrays = list(map(cp.CudaArray, values))
    host.require_close(function(*arrays), item.expression(*values), *TOLERANCES)
    return {"cudapy": 1000 * host.seconds(repeat(function, arrays, 1, cp.synchronize))}


def measure(name, options):
    item = ITEMS[name]
    function = cp.fuse(item.expression) if item.fused else item.expression
    if options.quick:
        return check_on_cpu(item, function)
    import cupy

    from harness import gpu

    arrays = [cp.empty(item.shape, np.float32) for _ in range(item.operands)]
    views = list(map(gpu.as_cupy, arrays))
    for seed, view in enumerate(views):
        gpu.fill(view, Array(np.float32, item.shape), seed)
    result = function(*arrays)
    host.require_close(result, item.expression(*views).get(), *TOLERANCES)
    if name.startswith("small"):
        count = 20000
        loops = repeat(function, arrays, count, cp.synchronize), repeat(item.expression, views, count, gpu.synchronize)
        ours, theirs = (seconds / count * 1e6 for seconds in host.median_seconds(*loops))
        return {"cudapy_us": ours, "cupy_us": theirs, "cupy/cudapy": theirs / ours}
    floor = (sum(array.nbytes for array in arrays) + result.nbytes) / gpu.copy_bytes_per_ms()
    ours = gpu.time_ms({"cudapy": lambda: function(*arrays)})[0]
    theirs = gpu.time_ms({"cupy": lambda: item.expression(*views)})[0]
    cupy.get_default_memory_pool().free_all_blocks()
    return {"floor": floor, "cudapy": ours, "cupy": theirs, "cudapy/floor": ours / floor, "cupy/cudapy": theirs / ours}
