"""What looking for mistakes costs: `cp.debugging` beside the optimiser off, and the CPU device's standing check."""

import functools
from dataclasses import replace

import numpy as np

import cudapy as cp
from cudapy import _core
from harness import host
from kernels.cases import COOPERATIVE, PLAIN
from kernels.varied import PROGRAMS
from kernels.varied.setup import as_tuple

CASES = PLAIN | COOPERATIVE
# Those with shared memory, and their sizes on the CPU device.
SHARED = {
    "tiled_matmul": 256,
    "block_sums": 2**20,
    "block_prefix_sums": 2**19,
    "tiled_transpose": 2048,
    "shared_histogram": 2**23,
    "block_for_each_row": 2048,
}
ITEMS = list(CASES | SHARED)
# A shadow takes 40 bytes or more for each element.
MOST_ELEMENTS = 2**26
QUICK_SIZE = 256


def on_device(arguments):
    return [cp.CudaArray(value) if isinstance(value, np.ndarray) else value for value in arguments]


def program_launcher(name, size):
    """A function from a kernel to its launch, on arrays of its own."""
    program = PROGRAMS[name]
    threads, arguments = program.launch_at(size)
    return lambda kernel: functools.partial(kernel(as_tuple(threads), block=program.block), *on_device(arguments))


def case_launcher(case):
    return lambda kernel: functools.partial(case.launcher(kernel), *on_device(case.host_arguments()))


def launch_of(name, quick):
    if name not in CASES:
        size = QUICK_SIZE if quick else min(PROGRAMS[name].size, MOST_ELEMENTS // 4)
        return program_launcher(name, size)(cp.compile(PROGRAMS[name].function))
    case = CASES[name]
    if quick:
        return case_launcher(case.shrunk())(cp.compile(case.function))
    from harness import gpu

    case = replace(case, size=tuple(min(extent, MOST_ELEMENTS) for extent in case.size))
    return functools.partial(case.launcher(cp.compile(case.function)), *gpu.Data(case).for_cudapy)


def measure(name, options):
    launch = launch_of(name, options.quick)
    before = _core.set_optimize("off")
    try:
        off, debugged = host.median_seconds(lambda: (launch(), cp.synchronize()), cp.debugging()(launch), rounds=3)
    finally:
        _core.set_optimize(before)
    return {"off_ms": 1000 * off, "debugging_ms": 1000 * debugged, "debugging/off": debugged / off}


def measure_standing_check(name, options):
    """`checked=False` also drops the checks of indices, so this ratio is an upper bound."""
    if name in CASES:
        case = CASES[name].shrunk() if options.quick else replace(CASES[name], size=(SHARED[name],))
        function, launcher = case.function, case_launcher(case)
    else:
        function, launcher = (
            PROGRAMS[name].function,
            program_launcher(name, QUICK_SIZE if options.quick else SHARED[name]),
        )
    with cp.device("cpu"):
        launches = [launcher(cp.compile(function, checked=checked)) for checked in (False, True)]
        waited = [lambda launch=launch: (launch(), cp.synchronize()) for launch in launches]
        unchecked, checked = host.median_seconds(*waited, rounds=9)
    return {"unchecked_ms": 1000 * unchecked, "checked_ms": 1000 * checked, "checked/unchecked": checked / unchecked}
