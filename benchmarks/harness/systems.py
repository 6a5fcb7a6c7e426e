"""How each system launches a case: a function from (case, data) to its launches, one for each block shape."""

import dataclasses
import functools
import types
import warnings

import numpy as np

import cudapy as cp
from harness import gpu


def cudapy(case, data, checked=True):
    return {None: functools.partial(case.launcher(cp.compile(case.function, checked=checked)), *data.for_cudapy)}


def by_update(case, data):
    return cudapy(dataclasses.replace(case, function=case.by_update), data)


def single_precision(values):
    return [np.float32(value) if isinstance(value, float) else value for value in values]


def c_kernel(case):
    return gpu.module("kernels/plain.cu").get_function(case.name)


def c_arguments(case, values):
    return (*single_precision(value for value in values if not isinstance(value, int)), *map(np.int32, case.size))


def cupy_launches(kernel, case, values):
    return {block: functools.partial(kernel, case.grid(block), block, tuple(values)) for block in case.blocks}


def cuda_c(case, data):
    return cupy_launches(c_kernel(case), case, c_arguments(case, data.for_cupy))


def cupyx(case, data):
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        from kernels import for_cupyx

    return cupy_launches(getattr(for_cupyx, case.name), case, single_precision(data.for_cupy))


@functools.cache
def import_numba():
    np.row_stack = np.vstack  # numba-cuda 0.30 uses this name, which NumPy 2.5 dropped.
    warnings.filterwarnings("ignore", message=".*Grid size")
    from numba import cuda

    return cuda


def numba_kernel(case, real):
    cuda = import_numba()
    if case.fixed_block:
        return cuda.jit(types.FunctionType(case.function.__code__, case.function.__globals__ | {"cuda": cuda}))
    from kernels import for_numba

    return for_numba.make_kernels(real)[case.name]


def numba(case, data, real=np.float64):
    kernel = numba_kernel(case, real)

    def convert(value):
        if isinstance(value, float | np.floating):
            return real(value)
        return import_numba().as_cuda_array(value, sync=False)

    values = [convert(value) for value in data.for_cupy]
    return {block: functools.partial(kernel[case.grid(block), block], *values) for block in case.blocks}


SYSTEMS = {
    "cudapy": cudapy,
    "unchecked": functools.partial(cudapy, checked=False),
    "by_update": by_update,
    "cuda_c": cuda_c,
    "numba": numba,
    "numba_f32": functools.partial(numba, real=np.float32),
    "cupyx": cupyx,
}


def checked_launches(system, case, data):
    """CUDA C must come first: its results are the reference for the others."""
    launches = SYSTEMS[system](case, data)
    data.reset()
    next(iter(launches.values()))()
    cp.synchronize()
    if system == "cuda_c":
        data.keep_as_expected()
    else:
        data.check()
    return launches
