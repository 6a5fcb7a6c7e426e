"""The CPU device beside threaded C++ loops."""

import ctypes
import os
from dataclasses import replace

import numpy as np

import cudapy as cp
from harness import host
from kernels.cases import DESIGN

SIZES = {"saxpy": (2**26,), "mandelbrot": (2048, 2048)}


def measure(name, options):
    small = DESIGN[name].shrunk()
    small_values = small.host_arguments()
    first_call = host.seconds(lambda: small.launcher(cp.compile(small.function))(*small_values))

    case = small if options.quick else replace(small, size=SIZES[name])
    scalar, *arrays = case.host_arguments()
    on_device = [cp.CudaArray(array) for array in arrays]
    launch = case.launcher(cp.compile(case.function))
    loop = getattr(host.load_program("threaded"), name)
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays]

    ours, theirs = host.median_seconds(
        lambda: (launch(scalar, *on_device), cp.synchronize()),
        lambda: loop(len(os.sched_getaffinity(0)), ctypes.c_float(scalar), *pointers, *case.size),
        rounds=9,
    )
    host.check_results(case, [scalar, *map(np.asarray, on_device)], [scalar, *arrays])
    return {"cudapy_ms": ours * 1000, "cpp_ms": theirs * 1000, "first_call_ms": first_call * 1000}
