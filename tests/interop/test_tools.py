import os
import re
import subprocess
import sys

import numpy as np
import pytest

import cudapy as cp


def command(*arguments, **env):
    settings = {**os.environ, **env}
    result = subprocess.run([sys.executable, "-m", "cudapy", *arguments], capture_output=True, text=True, env=settings)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_command_says_why_there_is_no_gpu():
    report = command(CUDA_VISIBLE_DEVICES="", CUDAPY_DEVICE="cpu")
    assert re.search(r"^gpu: +MISSING: \w", report, re.MULTILINE) and "asked for" not in report


def test_the_command_describes_the_installation_and_clears_the_cache(tmp_path):
    cache = str(tmp_path / "cache")
    report = command(CUDAPY_CACHE_DIR=cache)
    assert f"cudapy {cp.__version__}," in report and f"NumPy {np.__version__}" in report and cache in report
    assert re.search(r"^cpu: +\d+ threads", report, re.MULTILINE)
    assert re.search(rf"^default device: {cp.current_device()}$", report, re.MULTILINE)
    assert re.match(r"Deleted [1-9]", command("--clear-cache", CUDAPY_CACHE_DIR=cache))
    assert command("--clear-cache", CUDAPY_CACHE_DIR=cache).startswith("Deleted 0 ")


def test_the_command_says_what_is_missing():
    assert re.search(r"^cpu: +MISSING.*install g\+\+", command(CUDAPY_CXX="no-such-compiler"), re.MULTILINE)


@pytest.mark.nvrtc
@pytest.mark.parametrize("variable", ["CUDAPY_LINEINFO", "NV_COMPUTE_PROFILER_PERFWORKS_DIR"])
def test_a_profiler_gets_the_kernels_name_and_pythons_lines(monkeypatch, variable):
    def brighten(image):
        image[idx] += 1

    assert __file__ not in cp.compile(brighten).inspect(np.zeros(4)).ptx
    monkeypatch.setenv(variable, "1")
    ptx = cp.compile(brighten).inspect(np.zeros(4)).ptx
    assert re.search(r"\.entry \w*brighten", ptx)
    file = re.search(rf'\.file\s+(\d+) "{re.escape(__file__)}"', ptx)[1]
    assert re.search(rf"\.loc\s+{file} {brighten.__code__.co_firstlineno + 1} ", ptx)


def test_importing_cudapy_loads_none_of_these_parts(script):
    late = "_ops", "_fusing", "_raw", "_prompt", "_kernel_pickler", "_kernel_format"
    assert script(f"print([name for name in {late} if 'cudapy.' + name in sys.modules])").run()[0] == "[]\n"
