"""What every test shares: a private cache, the `gpu` and `nvrtc` markers, and the path of the command."""

import functools
import os
import shutil
import sysconfig
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def pytest_configure(config):
    # Set before cudapy is imported, and inherited by the processes that tests start.
    cache = tempfile.TemporaryDirectory(prefix="cudapy-tests-", ignore_cleanup_errors=True)
    config.add_cleanup(cache.cleanup)
    os.environ["CUDAPY_CACHE_DIR"] = cache.name


@functools.cache
def why_no_nvrtc():
    import numpy as np

    import cudapy as cp

    try:
        assert cp.compile("def clear(out):\n    out[idx] = 0\n").inspect(np.zeros(1), threads=1).ptx
    except cp.CudaError as error:
        return f"needs NVRTC: {error}"
    return None


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import cudapy as cp

        if not cp.current_device().startswith("gpu"):
            pytest.skip("needs a GPU, and the current device is the CPU")
    if item.get_closest_marker("nvrtc") and why_no_nvrtc():
        pytest.skip(why_no_nvrtc())


@pytest.fixture(scope="session")
def translate_command():
    """The path of cudapy-translate: the one installed with this Python's cudapy, or else the one in build/."""
    import cudapy as cp

    folders = [sysconfig.get_path("scripts"), os.environ.get("PATH", "")]
    if Path(cp.__file__).resolve().parent == ROOT / "cudapy":
        folders.insert(0, str(ROOT / "build" / "bin"))
    found = shutil.which("cudapy-translate", path=os.pathsep.join(folders))
    if found is None:
        pytest.fail("cudapy-translate was not found: install cudapy, or build it with CMake into build/")
    return found
