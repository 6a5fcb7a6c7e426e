"""Microseconds of the GPU's own time at everyday sizes, where a launch is too short to hide its slowest warp."""

from dataclasses import replace

import cudapy as cp
from harness import host
from kernels.cases import PLAIN

# About 0.3, 1 and 2 million threads, by the number of dimensions. The middle ones are not aligned.
SIZES = {
    "small": {1: (300_000,), 2: (480, 640), 3: (64, 64, 72)},
    "odd": {1: (1_000_001,), 2: (1001, 1001), 3: (101, 101, 101)},
    "large": {1: (2_000_000,), 2: (1080, 1920), 3: (128, 128, 128)},
}
ITEMS = [name for name in PLAIN if name != "nbody"]  # Its time is quadratic, and long at any of these sizes.


def resized(case, shapes):
    shape = shapes[len(case.extents)]
    if len(case.size) < len(shape):  # A square.
        return replace(case, size=shape[-1:])
    return replace(case, size=shape + case.size[len(shape) :])


def microseconds(case):
    from harness import gpu, systems

    data, times = gpu.Data(case), {}
    for system in ("cuda_c", "cudapy"):
        launches = systems.checked_launches(system, case, data)
        times[system] = 1000 * min(gpu.queued_ms(launch, 0) for launch in launches.values())
    return times


def measure(name, options):
    if options.quick:
        case = resized(PLAIN[name], {1: (100,), 2: (8, 12), 3: (4, 5, 6)})
        return {"cudapy": 1e6 * host.seconds(lambda: host.check_kernel(case, cp.compile(case.function)))}
    times = {size: microseconds(resized(PLAIN[name], shapes)) for size, shapes in SIZES.items()}
    return {f"{system}_{size}": time for size in times for system, time in times[size].items()}
