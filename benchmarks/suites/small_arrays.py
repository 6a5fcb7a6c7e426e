"""Kernels on small arrays and on long views, each beside the same kernel in single numbers and loops."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import cudapy as cp
from harness import host
from kernels import small_arrays as kernels

TOLERANCES = 1e-3, 1e-3


class Pair(NamedTuple):
    by_arrays: Callable
    by_scalars: Callable
    threads: int
    arguments: Callable  # threads -> host arrays, with the output last
    reorder: bool = False


def uniform(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def output(*shape):
    return np.zeros(shape, np.float32)


def mesh(count):
    """Four springs from each node to nodes nearby."""
    nodes, first = count // 4, np.arange(count, dtype=np.int32) // 4
    edges = np.stack([first, (first + np.resize(np.int32([1, 2, 7, 9]), count)) % nodes], axis=1)
    return uniform(nodes, 3), edges, uniform(count), output(nodes, 3)


def row_pairs(width, count):
    def for_softmax(n):
        return uniform(n, width), output(n, width)

    def for_layer_norm(n):
        return uniform(n, width), uniform(width), uniform(width) - 1, output(n, width)

    for suffix, reorder in {"": False, "_reorder": True}.items():
        yield f"softmax_{width}{suffix}", Pair(kernels.softmax, kernels.softmax_by_loops, count, for_softmax, reorder)
        pair = Pair(kernels.layer_norm, kernels.layer_norm_by_loops, count, for_layer_norm, reorder)
        yield f"layer_norm_{width}{suffix}", pair


SMALL = {
    "springs": Pair(kernels.springs, kernels.springs_in_scalars, 2**23, mesh),
    "n_body": Pair(
        kernels.n_body, kernels.n_body_in_scalars, 2**15, lambda n: (uniform(n, 3), uniform(n) / n, output(n, 3))
    ),
    "svd": Pair(kernels.svd, kernels.svd_in_scalars, 2**22, lambda n: (uniform(n, 3, 3), output(n, 4, 3))),
}
ROWS = dict([*row_pairs(128, 2**19), *row_pairs(4096, 2**14)])
ITEMS = SMALL | ROWS


def local_bytes(kernel, arrays, threads):
    """Of the arrays that the kernel's PTX declares in local memory."""
    ptx = kernel.inspect(*arrays, threads=threads).ptx
    return sum(map(int, re.findall(r"__local_depot\d+\[(\d+)\]", ptx)))


def measure(name, options):
    pair = ITEMS[name]
    threads = 64 if options.quick else pair.threads
    *inputs, blank = map(cp.CudaArray, pair.arguments(threads))
    both = [cp.compile(function, reorder=pair.reorder) for function in (pair.by_arrays, pair.by_scalars)]
    results = [blank.copy() for _ in both]
    for kernel, result in zip(both, results, strict=True):
        kernel(threads)(*inputs, result)
    host.require_close(results[0], results[1].toHost(), *TOLERANCES)
    launches = [lambda kernel=kernel: kernel(threads)(*inputs, blank) for kernel in both]
    if options.quick:
        arrays, scalars = (host.wall_ms(launch, cp.synchronize) for launch in launches)
        return {"arrays": arrays, "scalars": scalars, "arrays/scalars": arrays / scalars}
    from harness import gpu

    arrays, scalars = (gpu.time_ms({name: launch})[0] for launch in launches)
    local = local_bytes(both[0], [*inputs, blank], threads)
    return {"arrays": arrays, "scalars": scalars, "arrays/scalars": arrays / scalars, "local_bytes": local}
