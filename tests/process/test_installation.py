"""What is missing or too old is named, with the fix."""

import os
import subprocess

import numpy as np
import pytest

import cudapy as cp

REPORT = """
    try:
        print(cp.CudaArray([1]).toList(), cp.current_device(), cp.current_device())
    except (cp.CudaError, ValueError) as error:
        print(type(error).__name__, error)
"""


def clear(out):
    out[idx] = 0


def build_library(path, source):
    command = [*os.environ.get("CXX", "c++").split(), "-shared", "-fPIC", "-x", "c++", "-", "-o", path]
    subprocess.run(command, input=source, text=True, check=True)
    return path


@pytest.mark.plain_children("the sanitizer loads CUDA itself")
def test_importing_loads_no_part_of_cuda(script):
    assert script('print([name in open("/proc/self/maps").read() for name in ("libcuda", "libnvrtc")])').run() == (
        "[False, False]\n",
        "",
    )


def test_without_a_gpu_the_cpu_is_used_with_one_warning(script):
    output, errors = script(REPORT).run(CUDAPY_DEVICE=None, CUDA_VISIBLE_DEVICES="", PYTHONWARNINGS="always")
    assert output == "[1] cpu cpu\n"
    assert errors.count("CUDAPY_DEVICE=cpu") == 1 and "driver" in errors


def test_a_gpu_that_was_asked_for_and_is_missing_is_an_error(script):
    output, _ = script(REPORT).run(CUDAPY_DEVICE="gpu", CUDA_VISIBLE_DEVICES="")
    assert output.startswith("CudaError") and "CUDAPY_DEVICE" in output and "driver" in output


def test_an_unknown_device_is_an_error(script):
    output, _ = script(REPORT).run(CUDAPY_DEVICE="cuda")
    assert "unknown device 'cuda' in CUDAPY_DEVICE" in output


@pytest.mark.plain_children("it has a driver of its own")
def test_a_driver_that_is_too_old(script, tmp_path):
    build_library(tmp_path / "libcuda.so.1", 'extern "C" int cuDriverGetVersion(int* v) { *v = 11080; return 0; }')
    folders = f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    output, _ = script(REPORT).run(CUDAPY_DEVICE="gpu", LD_LIBRARY_PATH=folders)
    assert "CUDA 11.8" in output and "525 or later" in output


def test_nvrtc_that_is_missing_or_too_old(tmp_path, monkeypatch):
    library = tmp_path / "libnvrtc.so"
    monkeypatch.setenv("CUDAPY_NVRTC", str(library))
    with pytest.raises(cp.CudaError, match=r"does not exist.*pip install"):
        assert cp.compile(clear).inspect(np.zeros(1), threads=1).ptx
    build_library(library, 'extern "C" int nvrtcVersion(int* a, int* b) { *a = 11; *b = 8; return 0; }')
    with pytest.raises(cp.CudaError, match=r"11\.8 is too old.*pip install"):
        assert cp.compile(clear).inspect(np.zeros(1), threads=1).ptx


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [("PATH", "/nowhere", "none was found"), ("CXX", "g++-0", "'g..-0'"), ("CUDAPY_CXX", "false", "does not work")],
)
def test_a_cpp_compiler_that_is_missing_or_fails(monkeypatch, variable, value, cause):
    kernel, out = cp.compile(clear), np.ones(1)
    with cp.device("cpu"):
        with monkeypatch.context() as broken, pytest.raises(cp.CudaError, match=cause + r".*install g\+\+"):
            broken.delenv("CXX", raising=False)
            broken.delenv("CUDAPY_CXX", raising=False)
            broken.setenv(variable, value)
            kernel(1)(out)
        kernel(1)(out)
    assert out[0] == 0
