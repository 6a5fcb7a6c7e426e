"""Microseconds for a warm launch of about 1,000 threads, back to back, beside a C loop over cuLaunchKernel."""

import ctypes
import functools

import numpy as np

import cudapy as cp
from harness import host
from kernels.cases import PLAIN


def python_loop(case, values, count):
    kernel, extents = cp.compile(case.function), case.extents
    host.check_kernel(case, kernel)
    values = tuple(values)
    configuration = case.block and (case.grid(case.block), case.block)

    def loop():
        if configuration:
            for _ in range(count):
                kernel[configuration](*values)
        else:
            for _ in range(count):
                kernel(*extents)(*values)
        cp.synchronize()

    return loop


@functools.cache
def launch_loop():
    driver_launch = ctypes.cast(ctypes.CDLL("libcuda.so.1").cuLaunchKernel, ctypes.c_void_p)
    return functools.partial(host.load_program("launch_loop").launch_loop, driver_launch)


def c_loop(case, values, count):
    from harness import gpu, systems

    kernel, block = systems.c_kernel(case), case.blocks[0]
    shape = (ctypes.c_uint * 6)(*(*case.grid(block), 1, 1)[:3], *(*block, 1, 1)[:3])
    values = systems.c_arguments(case, values)
    cells = [np.array(value if isinstance(value, np.generic) else np.uint64(value.data.ptr)) for value in values]

    def loop():
        parameters = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
        if error := launch_loop()(ctypes.c_void_p(kernel.kernel.ptr), shape, parameters, count):
            raise RuntimeError(f"cuLaunchKernel failed with error {error}")
        gpu.synchronize()

    return loop


def measure(name, options):
    case = PLAIN[name].shrunk()
    if options.quick:
        return {"cudapy_us": host.median_seconds(python_loop(case, case.device_arguments(), 10))[0] * 1e5}
    from harness import gpu

    count = {"saxpy": 20000, "nbody": 200}.get(name, 2000)
    data = gpu.Data(case)
    ours, theirs = host.median_seconds(python_loop(case, data.for_cudapy, count), c_loop(case, data.for_cupy, count))
    return {"cudapy_us": ours / count * 1e6, "c_loop_us": theirs / count * 1e6, "ratio": ours / theirs}
