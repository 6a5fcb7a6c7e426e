"""Measuring and checking on the host."""

import ctypes
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from kernels import references
from kernels.cases import Array

ROOT = Path(__file__).resolve().parent.parent


class WrongResult(Exception):
    pass


def require(holds, complaint):
    if not holds:
        raise WrongResult(complaint)


def require_close(result, expected, relative, absolute=0):
    result = np.asarray(result)
    close = result.shape == expected.shape and np.allclose(result, expected, relative, absolute)
    require(close, "the result differs from the reference")


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_seconds(*actions, rounds=5):
    """The median time of each action. They take turns, so that a change in the machine's speed falls on all."""
    times = [[seconds(action) for action in actions] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def wall_ms(action, wait=lambda: None, count=1):
    """For one of the `count` pieces of work that `action` does."""
    return 1000 * median_seconds(lambda: (action(), wait()), rounds=3)[0] / count


def restart_peak_memory():
    """Gives free heap back first, or new allocations would hide in it."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")


def memory_mb(field):
    """A line of /proc/self/status: VmRSS now, or VmHWM at its peak."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def build_and_load(command):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*command, "-std=c++17", "-O3", "-shared", "-o", f"{folder}/program.so"], check=True)
        return ctypes.CDLL(f"{folder}/program.so")


def load_program(name):
    """Builds programs/NAME.cpp and loads it."""
    flags = ["-march=native", "-fPIC", "-pthread"]
    return build_and_load([os.environ.get("CXX", "c++"), *flags, ROOT / f"programs/{name}.cpp"])


def load_cuda_files(*arguments):
    """Builds for this machine's GPU, and loads the result."""
    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    return build_and_load([nvcc, "-arch=native", "-Xcompiler", "-fPIC", *arguments])


def load_cuda_program(name):
    return load_cuda_files(ROOT / f"programs/{name}.cu")


def tolerance_of(case, spec):
    return case.tolerance if np.issubdtype(spec.dtype, np.floating) else 0


def require_few(case, wrong, total):
    require(wrong <= case.outliers * total, f"{wrong} of {total} results are wrong")


def check_results(case, results, expected):
    for spec, got, wanted in zip(case.specs, results, expected, strict=True):
        if isinstance(spec, Array):
            tolerance = tolerance_of(case, spec)
            require_few(case, np.count_nonzero(~np.isclose(got, wanted, tolerance, tolerance)), wanted.size)


def check_against_numpy(case, run):
    """`run` takes host arguments, and returns them as the kernel leaves them."""
    expected = case.host_arguments()
    getattr(references, case.name)(*expected)
    check_results(case, run(case.host_arguments()), expected)


def check_kernel(case, kernel):
    """Checks cudapy's kernel against NumPy, on the current device."""
    arrays = case.device_arguments()

    def run(values):
        for spec, array, value in zip(case.specs, arrays, values, strict=True):
            if isinstance(spec, Array):
                array.set(value)
        case.launcher(kernel)(*arrays)
        return [np.asarray(array) for array in arrays]

    check_against_numpy(case, run)
