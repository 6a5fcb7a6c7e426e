"""Milliseconds for one launch of the same text in cudapy, with its checks on, and in numba-cuda, which has none."""

import functools
import types

import numpy as np

import cudapy as cp
from harness import host
from kernels.varied import PROGRAMS
from kernels.varied.setup import as_tuple

BLOCKS = {1: [(64,), (256,)], 2: [(32, 8), (16, 16), (8, 32)], 3: [(32, 8, 1), (8, 8, 4)]}
QUICK_SIZE = 256
# Numba fuses multiplications that cudapy does not, which can tip a comparison; and sums by atomics come in any order.
TOLERANCE, OUTLIERS = 2e-3, 2e-3


def converted(arguments, convert):
    return [convert(value) if isinstance(value, np.ndarray) else value for value in arguments]


def cudapy_launch(program, threads, arguments):
    values = converted(arguments, cp.CudaArray)
    launch = functools.partial(cp.compile(program.function)(threads, block=program.block), *values)
    launch()
    cp.synchronize()
    return launch, values


def numba_launches(program, threads, arguments):
    import cupy

    from harness import systems

    cuda, function = systems.import_numba(), program.function
    kernel = cuda.jit(types.FunctionType(function.__code__, function.__globals__ | {"cuda": cuda}))
    values = converted(arguments, lambda array: cuda.as_cuda_array(cupy.asarray(array), sync=False))
    launches = {}
    for block in [program.block] if program.block else BLOCKS[len(threads)]:
        grid = tuple(-(-count // side) for count, side in zip(threads, block, strict=True))
        launches[block] = functools.partial(kernel[grid, block], *values)
    next(iter(launches.values()))()
    return launches, values


def require_alike(program, ours, theirs):
    import cupy

    for mine, other in zip(ours, theirs, strict=True):
        if isinstance(mine, cp.CudaArray):
            tolerance = TOLERANCE if mine.dtype.kind in "fc" or program.counts_floats else 0
            wrong = int((~cupy.isclose(cupy.asarray(mine), cupy.asarray(other), tolerance, 10 * tolerance)).sum())
            host.require(wrong <= OUTLIERS * mine.size, f"{wrong} of {mine.size} results differ from numba-cuda's")


def measure(name, options):
    program = PROGRAMS[name]
    threads, arguments = program.launch_at(min(program.size, QUICK_SIZE) if options.quick else program.size)
    launch, ours = cudapy_launch(program, as_tuple(threads), arguments)
    if options.quick:
        return {"cudapy": 1000 * host.seconds(lambda: (launch(), cp.synchronize()))}
    from harness import gpu

    if options.no_peers:
        return {"cudapy": gpu.time_ms({None: launch})[0]}
    launches, theirs = numba_launches(program, as_tuple(threads), arguments)
    require_alike(program, ours, theirs)
    record = {"cudapy": gpu.time_ms({None: launch})[0], "numba": gpu.time_ms(launches)[0]}
    return record | {"numba/cudapy": record["numba"] / record["cudapy"]}
