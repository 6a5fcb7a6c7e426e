"""`python -m cudapy`: what this installation has, and what it lacks."""

from __future__ import annotations

import argparse
import platform
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from . import __version__, _core
from ._errors import CudaPyError
from ._kernels.compiling import compile
from ._runtime import devices


def _versions() -> str:
    return f"cudapy {__version__}, Python {platform.python_version()}, NumPy {np.__version__}"


def _device(name: str) -> str:
    """Runs a kernel, since only that shows that a device works."""
    model, architecture, processors, *_ = _core.device_properties(name)
    with devices.device(name):
        compile("def probe(out):\n    out[idx] = 1\n")(1)(np.zeros(1, np.int32))
    memory = f"{_core.memory_info(name)[1] / 2**30:.1f} GiB"
    if name == "cpu":
        return f"{processors} threads, {memory}"
    return f"{model}, sm_{architecture}, {memory}, driver for CUDA {_cuda_version(_core.driver_version(name))}"


def _cuda_version(number: int) -> str:
    return f"{number // 1000}.{number % 1000 // 10}"


def _nvrtc() -> str:
    path, version = _core.nvrtc_info()
    return f"{_cuda_version(version)}, {path}"


def _cache() -> str:
    info = devices.cache_info()
    return f"{info.folder}, {info.entries} entries, {info.bytes / 2**20:.1f} MiB"


def _attempt(describe: Callable[..., str], *args: str) -> str:
    try:
        return describe(*args)
    except (CudaPyError, ValueError) as error:
        return f"MISSING: {error}"


def _report() -> Iterator[tuple[str, str]]:
    yield "versions", _versions()
    yield "cache", _attempt(_cache)
    gpus = [f"gpu:{number}" for number in range(_core.gpu_count())]
    if not gpus:
        yield "gpu", f"MISSING: {_core.why_no_gpu()}"
    for name in [*gpus, "cpu"]:
        yield name, _attempt(_device, name)
    yield "NVRTC", _attempt(_nvrtc)
    yield "default device", _attempt(devices.current_device)


def _main() -> None:
    parser = argparse.ArgumentParser("python -m cudapy", description="Shows devices, versions and what is missing.")
    parser.add_argument("--clear-cache", action="store_true", help="delete the compiled kernels, and do nothing else")
    parser.add_argument("--cmake-dir", action="store_true", help="print the folder for CMake's find_package(cudapy)")
    options = parser.parse_args()
    if options.cmake_dir:
        print(Path(__file__).resolve().with_name("cmake"))
        return
    if options.clear_cache:
        before = devices.cache_info()
        devices.clear_cache()
        left = devices.cache_info().entries
        print(f"Deleted {before.entries - left} entries from {before.folder}")
        sys.exit(f"{left} entries are left: check the folder's permissions" if left else 0)
    warnings.filterwarnings("ignore", ".*GPU", RuntimeWarning)  # The report says why there is none.
    for label, value in _report():
        print(f"{label + ':':16}{value}", flush=True)


if __name__ == "__main__":
    _main()
