"""What every test shares: a private cache, the `gpu` and `nvrtc` markers, the NVRTC check and the command's path."""

import functools
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
from pathlib import Path

import pytest

import memcheck
from nvrtc_check import NvrtcCheck

ROOT = Path(__file__).resolve().parent.parent

# `python -m pytest` puts the checkout first on the path, where an unbuilt cudapy/ would hide the installed one.
if not any(ROOT.glob("cudapy/_core.*so")):
    sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != ROOT]


def pytest_addoption(parser):
    parser.addoption("--random-kernels", type=int, default=40, help="how many kernels each random test makes")
    parser.addoption("--first-seed", type=int, default=0, help="the seed of the first random kernel")
    parser.addoption("--no-nvrtc-check", action="store_true", help="do not give the CPU device's kernels to NVRTC too")
    parser.addoption("--memcheck", action="store_true", help="run the workers under compute-sanitizer's memcheck")


def pytest_configure(config):
    # Set before cudapy is imported, and inherited by the processes that tests start.
    cache = tempfile.TemporaryDirectory(prefix="cudapy-tests-", ignore_cleanup_errors=True)
    config.add_cleanup(cache.cleanup)
    os.environ["CUDAPY_CACHE_DIR"] = cache.name
    os.environ.setdefault("_CUDAPY_VERIFY_PASSES", "1")
    config.addinivalue_line("markers", "plain_children(reason): the processes that it starts run without --memcheck")
    if config.getoption("memcheck"):
        memcheck.register(config)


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
def nvrtc_check(request, tmp_path_factory):
    import cudapy as cp

    if request.config.getoption("no_nvrtc_check") or cp.current_device() != "cpu" or why_no_nvrtc():
        return None
    return NvrtcCheck(tmp_path_factory.mktemp("built"))


@pytest.fixture(autouse=True)
def kernels_also_compile_for_the_gpu(nvrtc_check):
    yield
    for text in nvrtc_check.take_texts() if nvrtc_check else []:
        if log := nvrtc_check.refusal(text):
            pytest.fail(f"NVRTC refused a kernel that this test built on the CPU device:\n{log}", pytrace=False)


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path_factory, monkeypatch):
    """Keeps files that tests write out of the tree, and its cudapy/ out of the path of `python -c`."""
    monkeypatch.chdir(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="session")
def translate_command():
    """The path of cudapy-translate: the one installed with this Python's cudapy, or else the one in build/."""
    folders = [sysconfig.get_path("scripts"), str(ROOT / "build" / "bin"), os.environ.get("PATH", "")]
    found = shutil.which("cudapy-translate", path=os.pathsep.join(folders))
    if found is None:
        pytest.fail("cudapy-translate was not found: install cudapy, or build it with CMake into build/")
    return found


class Script:
    """A program that runs in a process of its own. In `env`, None unsets a variable."""

    PRELUDE = "import os, sys, time, warnings\nimport numpy as np\nimport cudapy as cp\nfrom cudapy import cuda\n"

    def __init__(self, path, *parts):
        self.path = path
        path.write_text(self.PRELUDE + "".join(map(textwrap.dedent, parts)))

    def start(self, *args, **env):
        import cudapy as cp

        settings = {**os.environ, "CUDAPY_DEVICE": cp.current_device(), **env}
        return subprocess.Popen(
            [sys.executable, self.path, *map(str, args)],
            env={name: str(value) for name, value in settings.items() if value is not None},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    @staticmethod
    def finish(process, status=0):
        """Returns what it wrote to standard output and to standard error."""
        try:
            output, errors = process.communicate(timeout=120)
        finally:
            process.kill()
        assert process.returncode == status, errors
        return output, errors

    def run(self, *args, **env):
        return self.finish(self.start(*args, **env))


@pytest.fixture
def script(tmp_path):
    """Makes a Script from pieces of source."""
    return functools.partial(Script, tmp_path / "program.py")
