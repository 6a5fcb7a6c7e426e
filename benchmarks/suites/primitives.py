"""Milliseconds for reduce, scan and filter beside CUB, and for `@` and `inv` beside CuPy, from call to result."""

import ctypes
import functools
import operator

import numpy as np

import cudapy as cp
from harness import host
from harness.workers import noting_failure

# What cudapy runs, the reference on the host, and the dtype.
PASSES = {
    "reduce": (lambda a: cp.reduce(lambda x, y: x + y, a), lambda a: a.sum(dtype=np.float64), np.float32),
    "scan_int32": (lambda a: cp.scan(operator.add, a), lambda a: a.cumsum(dtype=np.int32), np.int32),
    "scan_float32": (lambda a: cp.scan(operator.add, a), lambda a: a.cumsum(dtype=np.float64), np.float32),
    "filter": (lambda a: cp.filter(lambda x: x > 0.5, a), lambda a: a[a > 0.5], np.float32),
}
# What either library runs, and the number of rows.
MATRICES = {
    "product": (lambda _, a: a @ a, 4096),
    "inverse": (lambda library, a: library.linalg.inv(a), 2048),
}
ITEMS = [*PASSES, *MATRICES]


@functools.cache
def cub():
    return host.load_cuda_program("cub")


def time_cub(name, array, expected):
    import cupy

    from harness import gpu

    scratch, out = cupy.empty(2**24, np.uint8), cupy.empty(len(array) + 1, array.dtype)
    function = getattr(cub(), f"cub_{name}")
    function.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int

    def launch():
        if error := function(scratch.data.ptr, scratch.nbytes, array.pointer(), out.data.ptr, len(array)):
            raise RuntimeError(f"CUB failed with error {error}")

    launch()
    host.require_close(out[: expected.size].get()[-1000:], expected.ravel()[-1000:], 1e-3)
    return gpu.time_ms({"cub": launch})[0]


def measure_pass(name, options):
    run, reference, dtype = PASSES[name]
    values = np.random.default_rng(0).random(1000 if options.quick else 2**27, np.float32)
    values = values if dtype is np.float32 else (8 * values).astype(dtype)
    array, expected = cp.CudaArray(values), np.asarray(reference(values))
    host.require_close(run(array).toHost(), expected, 1e-5 if expected.dtype == np.float64 else 0)
    if options.quick:
        return {"cudapy": 1000 * host.seconds(lambda: run(array).toHost())}
    from harness import gpu

    floor = (values.size + expected.size) * values.itemsize / gpu.copy_bytes_per_ms()
    record = {"floor": floor, "cudapy": gpu.time_ms({"cudapy": lambda: run(array)})[0]}
    with noting_failure(record, "cub"):
        record["cub"] = time_cub(name, array, expected)
    return record


def measure_matrix(name, options):
    run, rows = MATRICES[name]
    rows = 16 if options.quick else rows
    values = np.random.default_rng(0).random((rows, rows), np.float32) + rows * np.eye(rows, dtype=np.float32)
    array, expected = cp.CudaArray(values), run(np, values)
    error = np.linalg.norm(run(cp, array).toHost() - expected)
    host.require(error <= 1e-4 * np.linalg.norm(expected), "the result differs from NumPy's")
    if options.quick:
        return {"cudapy": 1000 * host.seconds(lambda: run(cp, array).toHost())}
    import cupy

    from harness import gpu

    theirs = gpu.as_cupy(array)
    launches = {"cudapy": lambda: run(cp, array), "cupy": lambda: run(cupy, theirs)}
    return {system: gpu.time_ms({system: launch})[0] for system, launch in launches.items()}


def measure(name, options):
    return measure_pass(name, options) if name in PASSES else measure_matrix(name, options)
