"""Which GPU gets the work, on a stand-in for the driver."""

import os
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.plain_children("it has a driver of its own")
HERE = Path(__file__).parent

OTHER_LIBRARY = """
    import ctypes
    from cudapy import _core

    libcuda = ctypes.CDLL("libcuda.so.1")

    def enter(gpu):
        libcuda.cuCtxPushCurrent_v2(ctypes.c_long(gpu + 1))

    def stream_of(gpu):
        handle = ctypes.c_void_p()
        enter(gpu)
        libcuda.cuStreamCreate(ctypes.byref(handle), 0)
        libcuda.cuCtxPopCurrent_v2(None)
        return handle.value

    @cp.kernel
    def count(items, out):
        out[0] = len(items)
"""


@pytest.fixture(scope="module")
def driver_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    required = (HERE.parents[1] / "runtime/cuda/driver.h").read_text().partition("CUDAPY_OPTIONAL")[0]
    names = set(re.findall(r"X\(\w+, (cu\w+)\)", required))
    names -= set(re.findall(r"\bcu\w+", (HERE / "two_gpus.cpp").read_text()))
    (folder / "rest.cpp").write_text("".join(f'extern "C" int {name}() {{ return 0; }}\n' for name in sorted(names)))
    sources = [HERE / "two_gpus.cpp", folder / "rest.cpp"]
    subprocess.run(["c++", "-shared", "-fPIC", *sources, "-o", folder / "libcuda.so.1"], check=True)
    return folder


@pytest.fixture
def lines_of(script, driver_folder):
    def run(source, **env):
        path = f"{driver_folder}:{os.environ.get('LD_LIBRARY_PATH', '')}"
        settings = {"CUDAPY_DEVICE": None, "LD_LIBRARY_PATH": path, "PYTHONUNBUFFERED": 1} | env
        return script(OTHER_LIBRARY, source).run(**settings)[0].splitlines()

    return run


def test_listing_and_choosing_leave_a_busy_gpu_alone(lines_of):
    source = """
        from cudapy import driver

        driver.init()
        print(cuda.is_available(), [(gpu.name.decode(), gpu.CLOCK_RATE) for gpu in cuda.gpus])
        print(driver.Device(0).total_memory(), driver.Device(1).clock_rate, _core.started_devices())
        cuda.gpus[0].reset()
        cuda.select_device(1)
        print(cuda.to_device(np.ones(2)).device, _core.started_devices())
    """
    assert lines_of(source, BUSY=1) == [
        "True [('Stand-in 0', 1000), ('Stand-in 1', 1001)]",
        "1073741824 1001 []",
        "gpu:1 ['gpu:1']",
    ]


def test_pycudas_ways_to_choose(lines_of):
    source = """
        import cudapy.autoinit
        from cudapy import driver

        print(cp.current_device(), _core.started_devices())
        context = driver.Device(0).make_context()
        print(cp.current_device(), driver.Context.get_current() is context)
        context.pop()
        print(cp.current_device())
    """
    assert lines_of(source, CUDA_DEVICE=1) == ["gpu:1 ['gpu:1']", "gpu:0 True", "gpu:1"]


@pytest.mark.parametrize("variable, followed", [(None, "gpu:1"), ("gpu:0", "gpu:0")])
def test_the_default_follows_the_threads_context(lines_of, variable, followed):
    source = """
        from concurrent.futures import ThreadPoolExecutor

        print(cp.current_device())
        enter(1)
        print(cp.empty(1).device, ThreadPoolExecutor().submit(cp.current_device).result())
        cuda.select_device(0)
        print(cp.current_device())
    """
    assert lines_of(source, CUDAPY_DEVICE=variable) == ["gpu:0", f"{followed} gpu:0", "gpu:0"]


@pytest.mark.nvrtc
def test_a_foreign_stream_brings_its_device(lines_of):
    source = """
        theirs = stream_of(1)
        print(cp.Stream(theirs).device, cuda.to_device(np.ones(1), stream=theirs).device)
        count(1, stream=theirs)(np.ones(1), np.ones(1))
        try:
            count(1, stream=theirs)(cp.empty(1), cp.empty(1))
        except TypeError as error:
            print(str(error).partition(";")[0])
    """
    assert lines_of(source) == ["gpu:1 gpu:1", "launch on 1", "the stream belongs to gpu:1, but the work is on gpu:0"]


@pytest.mark.nvrtc
def test_an_empty_foreign_array_joins_the_others(lines_of):
    source = """
        class Nothing:
            __cuda_array_interface__ = dict(version=3, shape=(0,), typestr="<f8", data=(0, False), stream=stream_of(1))

        class NothingOnSecond(Nothing):
            def __dlpack_device__(self):
                return 2, 1

        with cp.device("gpu:1"):
            out = cp.empty(1)
        count(1)(Nothing(), out)
        print(cp.asarray(NothingOnSecond()).device)
    """
    assert lines_of(source) == ["launch on 1", "gpu:1"]


def test_a_v100_gets_the_libraries_of_cuda_12(lines_of):
    source = """
        from cudapy._programs.linalg import libraries

        for device in ("gpu:0", "gpu:1"):
            try:
                with libraries.Session(libraries.BLAS._replace(name="not_installed"), device):
                    pass
            except cp.CudaError as error:
                print(str(error).rpartition("[")[2][:11])
    """
    assert lines_of(source, OLD=1) == ["linalg-cu12", "linalg-cu13"]
