"""Memory, streams, contexts and launches, in PyCUDA's way."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cudapy as cp
from cudapy import driver, gpuarray, tools
from cudapy._pycuda import text
from cudapy.compiler import SourceModule

SOURCE = """
#include <cuComplex.h>
#include <pycuda-complex.hpp>
using namespace std;
typedef pycuda::complex<double> Z;

__global__ void shift(float* a, float by, int count) {
  const dim3 extents(count);
  if (threadIdx.x < extents.x * extents.y) a[threadIdx.x] += by;
}
__global__ void functions(Z* out, Z z, Z w) {
  const cuDoubleComplex ratio = cuCdiv(make_cuDoubleComplex(z.real(), z.imag()), make_cuDoubleComplex(0, 2));
  const Z all[] = {z * w - 2.0, z / w, 1.0 / z, exp(z), log(z), log10(z), sqrt(z), sin(z), cos(z), tan(z), sinh(z),
                   cosh(z), tanh(z), pow(z, -3), pow(z, 0.5), pow(z, w), pow(2.0, z), conj(z), Z(abs(z), arg(z)),
                   Z(cuCreal(ratio), cuCimag(ratio)), Z(pycuda::complex<float>(1, 2) * 2.0f)};
  for (int k = 0; k < 21; ++k) out[k] = all[k];
}
"""


@pytest.fixture(scope="module")
def module():
    options = ["-Xcompiler", "-Wall", "-arch", "sm_50", "-Xptxas", "-O3", "-Wno-deprecated-gpu-targets"]
    return SourceModule(SOURCE, "nvcc", options, keep=True, cache_dir=False, arch="sm_50")


@pytest.fixture
def shift(module):
    return module.get_function("shift").prepare("Pfi")


def test_prepared_calls_convert_numpys_scalars(shift):
    a, stream = gpuarray.zeros(3, np.float32), driver.Stream()
    shift.prepared_call(1, 3, a.gpudata, np.float64(1), np.int64(3))
    shift.prepared_async_call(1, 3, stream, a.ptr + 4, 2, 2)
    assert shift.prepared_timed_call(1, 3, int(a.gpudata), 4, 1)() >= 0
    assert shift(a, 8, 3, block=3, time_kernel=True) > 0
    assert a.get().tolist() == [13, 11, 11]
    with pytest.raises(OverflowError, match="argument 3"):
        shift.prepared_call(1, 3, a, 1, np.int64(2**40))
    with pytest.raises(TypeError, match="argument 3"):
        shift.prepared_call(1, 3, a, 1, np.float32(2.5))
    with pytest.raises(TypeError, match="`grid` must be integers.*`//`"):
        shift.prepared_call((3 / 2, 1), 3, a, 1, 1)


@pytest.mark.parametrize("dtype", [np.float64, np.bool_])
def test_gpudata_remembers_what_it_holds(shift, dtype):
    with pytest.raises(TypeError, match=f"holds {np.dtype(dtype)}, but the parameter points to float32"):
        shift(gpuarray.zeros(8, dtype).gpudata, 1, 1, block=1)


@pytest.mark.parametrize("z", [0.5 + 1.25j, -3 - 0.25j, 25 + 1j])
def test_complex_numbers(module, z):
    w, out = 1.5 - 2j, np.zeros(21, complex)
    module.get_function("functions")(driver.Out(out), z, np.complex128(w), block=1)
    functions = np.exp, np.log, np.log10, np.sqrt, np.sin, np.cos, np.tan, np.sinh, np.cosh, np.tanh
    expected = [z * w - 2, z / w, 1 / z, *(f(z) for f in functions), z**-3, z**0.5, z**w, 2**z, z.conjugate()]
    assert_allclose(out, [*expected, complex(abs(z), np.angle(z)), z / 2j, 2 + 4j], rtol=1e-13)


def test_nvrtc_accepts_the_stand_in_headers(nvrtc_check):
    if nvrtc_check is None:
        pytest.skip("needs the NVRTC check")
    assert nvrtc_check.refusal(text.prepare(SOURCE, on_cpu=False).text.encode()) is None


def test_nvccs_options_are_translated_or_dropped():
    options = "-Xcompiler -fPIC -gencode arch=compute_70,code=sm_70 -Xptxas -v -fmad false -m64 -lineinfo".split()
    assert text.compiler_flags(options, on_cpu=False) == ("--ptxas-options=-v", "--fmad=false", "-lineinfo")


@pytest.mark.gpu
def test_the_toolkits_headers_are_found():
    source = "#include <cuda_fp16.h>\n__global__ void halve(__half* a) { *a = __float2half(__half2float(*a) / 2); }"
    a = np.array([3], np.float16)
    try:
        module = SourceModule(source)
    except cp.CompileError as error:
        if "cannot open source file" not in str(error):
            raise
        pytest.skip("needs CUDA's headers")
    module.get_function("halve")(driver.InOut(a), block=1)
    assert a[0] == 1.5


def test_copies_and_fills_on_a_stream():
    sent, back = driver.pagelocked_empty(4, np.uint32), driver.pagelocked_zeros(4, np.uint32)
    sent[:] = 1, 2, 3, 4
    first, second, stream = driver.mem_alloc_like(sent), driver.mem_alloc(16), driver.Stream(flags=0)
    start = driver.Event().record(stream)
    driver.memcpy_htod_async(first, sent, stream)
    driver.memset_d32_async(second, 0x01020304, 4, stream)
    driver.memcpy_dtod_async(second, int(first) + 8, 8, stream)
    driver.memset_d16_async(int(second) + 8, 9, 1, stream)
    driver.memset_d8_async(int(second) + 12, 0, 3, stream)
    driver.memcpy_dtoh_async(back, second, stream)
    end = driver.Event().record(stream).synchronize()
    assert back.tolist() == [3, 4, 0x01020009, 0x01000000]
    assert stream.is_done() and end.time_since(start) == start.time_till(end) >= 0
    with pytest.raises(ValueError, match="20 bytes, but the destination has only 16"):
        driver.memset_d32(second, 0, 5)


def test_like_keeps_the_order():
    matrix = np.arange(6).reshape(2, 3).T
    assert_array_equal(driver.from_device_like(driver.to_device(matrix), matrix), matrix)
    assert driver.pagelocked_empty_like(matrix).strides == driver.aligned_empty_like(matrix).strides == matrix.strides


def test_kernels_reach_page_locked_memory(shift):
    mapped = driver.pagelocked_zeros(2, np.float32, mem_flags=driver.host_alloc_flags.DEVICEMAP)
    managed = driver.managed_zeros(2, np.float32, mem_flags=driver.mem_attach_flags.GLOBAL)
    registered = driver.register_host_memory(plain := driver.aligned_zeros(1024, np.float32))
    for argument in (np.intp(mapped.base.get_device_pointer()), managed, registered.base.get_device_pointer()):
        shift(argument, 5, 2, block=2)
    driver.Context.synchronize()
    registered.base.unregister()
    assert mapped.tolist() == managed.tolist() == plain[:2].tolist() == [5, 5] and plain.ctypes.data % 4096 == 0


def test_a_holder_of_a_pointer(shift):
    class Holder(driver.PointerHolderBase):
        def get_pointer(self):
            return int(memory)

    memory = driver.to_device(np.ones(2, np.float32))
    shift(Holder(), 2, 2, block=2)
    assert gpuarray.GPUArray(2, np.float32, gpudata=Holder()).get().tolist() == [3, 3]


def test_contexts_nest():
    device = driver.Context.get_device()
    outer, inner = device.make_context(), device.retain_primary_context()
    inner.push()
    assert driver.Context.get_current() is inner
    inner.detach()
    assert driver.Context.get_current() is outer and outer.get_device() == device
    outer.set_limit(driver.limit.STACK_SIZE, 2048)
    driver.Context.pop()
    assert driver.Context.get_current() is not outer


def test_attributes_and_versions(shift):
    attributes = {f"{key}": value for key, value in driver.Device(0).get_attributes().items()}
    assert attributes["MAX_BLOCK_DIM_Z"] == 64 and attributes["MULTIPROCESSOR_COUNT"] > 0
    assert tools.DeviceData().warp_size == 32
    assert shift.get_attribute(driver.function_attribute.MAX_THREADS_PER_BLOCK) == shift.max_threads_per_block
    assert driver.get_version() >= (12,) and driver.get_driver_version() >= 12000


def test_pools_and_memos():
    pool, calls = tools.DeviceMemoryPool(), []
    array = gpuarray.ones(3, np.int8, pool.allocate)
    kept = pool.allocate(8)
    assert array.get().tolist() == [1, 1, 1] and pool.active_blocks >= 1
    kept.free()
    pool.free_held()
    note = tools.context_dependent_memoize(calls.append)
    note(1), note(1), tools.clear_context_caches(), note(1)
    assert calls == [1, 1]
    with pytest.raises(driver.MemoryError):
        driver.mem_alloc(1 << 50)


@pytest.mark.parametrize(
    "statement, error, advice",
    [
        ("from cudapy.driver import matrix_to_texref", ImportError, "`driver.matrix_to_texref`.*pointer"),
        ("from cudapy.compiler import DynamicSourceModule", ImportError, "one `SourceModule`"),
        ("from cudapy.curandom import Sobol32RandomNumberGenerator", ImportError, "scipy.stats.qmc"),
        ("from cudapy import gl", ImportError, "PyCUDA's `gl`.*get()"),
        ("import cudapy.sparse.cg", ImportError, "CSR"),
        ("driver.Memcpy2D", AttributeError, "assign to a slice"),
        ("module.get_texref('image')", AttributeError, "no texture references"),
        ("gpuarray.nothing", AttributeError, "no attribute 'nothing'"),
        ("SourceModule('texture<float, 2> image;')", cp.CompileError, "no texture references"),
    ],
)
def test_what_is_missing_says_what_to_use(module, statement, error, advice):
    with pytest.raises(error, match=advice):
        exec(statement, globals() | {"module": module})
