"""Milliseconds for three kernels over a range of sizes, with and without transfers, beside NumPy."""

import functools
from dataclasses import replace

import numpy as np

import cudapy as cp
from harness import host
from harness.workers import gather
from kernels import references
from kernels.cases import DESIGN, Array

SWEEPS = {
    "saxpy": [2**power for power in range(8, 25, 2)],
    "matmul": [2**power for power in range(3, 12)],
    "mandelbrot": [2**power for power in range(2, 10)],
}
ITEMS = [f"{name}_{size}" for name, sizes in SWEEPS.items() for size in sizes]


@functools.cache
def cudapy_kernel(name):
    return cp.compile(DESIGN[name].function)


@functools.cache
def numba_kernel(name):
    from harness import systems

    return systems.numba_kernel(DESIGN[name], np.float32)


def time_calls(case, launch, to_device, wait, expected):
    """One call and its wait: on device arrays, and with the inputs copied in and the outputs copied back."""
    values = [np.float32(value) if isinstance(value, float) else value for value in case.host_arguments()]
    on_device = [to_device(value) if isinstance(value, np.ndarray) else value for value in values]
    arrays = [item for item in zip(case.specs, values, on_device, strict=True) if isinstance(item[0], Array)]

    def with_transfers():
        for spec, value, array in arrays:
            if spec.read:
                array.copy_to_device(value)
        launch(*on_device)
        for spec, value, array in arrays:
            if spec.written:
                array.copy_to_host(value)

    with_transfers()
    wait()
    host.check_results(case, values, expected)
    return {"": host.wall_ms(lambda: launch(*on_device), wait), "_host": host.wall_ms(with_transfers, wait)}


def measure(item, options):
    name, size = item.split("_")
    case = DESIGN[name]
    case = case.shrunk() if options.quick else replace(case, size=(int(size),) * len(case.size))
    in_numpy = np.matmul if name == "matmul" else getattr(references, name)  # Its reference is in float64.
    expected = case.host_arguments()
    first_ms = 1000 * host.seconds(lambda: in_numpy(*expected))
    scratch = [np.copy(value) if isinstance(value, np.ndarray) else value for value in expected]

    def cudapy():
        return time_calls(case, case.launcher(cudapy_kernel(name)), cp.CudaArray, cp.synchronize, expected)

    def numba():
        from harness import gpu, systems

        cuda = systems.import_numba()
        launches = [numba_kernel(name)[case.grid(block), block] for block in case.blocks]
        return gpu.best_of(time_calls(case, launch, cuda.to_device, cuda.synchronize, expected) for launch in launches)

    record = gather(options, {"cudapy": cudapy}, {"numba": numba})
    return {"numpy": first_ms if first_ms > 200 else host.wall_ms(lambda: in_numpy(*scratch))} | record
