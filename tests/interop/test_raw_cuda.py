import numpy as np
import pytest

import cudapy as cp
import cudapy.autoinit
import cudapy.driver as cuda
from cudapy import gpuarray
from cudapy._pycuda import text
from cudapy.compiler import SourceModule

SOURCE = """
#include <stdio.h>
#include <stdint.h>
typedef unsigned long long uint64_t;
struct Span { int length, padding; float* items; };
__constant__ float weights[3];
__device__ int calls = 7;
extern __shared__ float everywhere[];

template <class T> __device__ T twice(T x) { return x + x; }
template <class T> __global__ void generic(T* x) {}

// __global__ void commented(int x) {}
__global__ void scale(float* a, float factor, int64_t n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x + threadIdx.y * 4;
  if (i < n) a[i] *= factor;
}
extern "C" __global__ void __launch_bounds__(64) product(float* out, const float* __restrict__ a, const float* b) {
  out[threadIdx.x] = a[threadIdx.x] * b[threadIdx.x];
}
namespace inner {
static __global__ void spans(Span* all) {
  const Span span = all[blockIdx.x];
  for (int i = threadIdx.x; i < span.length; i += blockDim.x) span.items[i] = twice(span.items[i]);
}
}
#ifdef NEVER
__global__ void absent(int x) {}
#endif
void __global__ weigh(float* out, float2 by) {
  out[threadIdx.x] = weights[threadIdx.x] * by.y + OFFSET;
  atomicAdd(&calls, 1);
}
extern "C" {
__global__ void reverse(float* a) {
  extern __shared__ float tile[];
  tile[threadIdx.x] = a[threadIdx.x];
  __syncthreads();
  a[threadIdx.x] = everywhere[blockDim.x - 1 - threadIdx.x];
}
}
__global__ void library(float* out) {
  static_assert(sizeof(sqrt(2.0f)) == 4 && sizeof(sqrt(2.0)) == 8, "");
  const float4 v = make_float4(sqrt(9.0f), min(2, 5), max(__fdividef(3, 2), -1.0f), abs(-4));
  if (__byte_perm(0x33221100, 0x77665544, 0x4173) != 0x44117733) __trap();
  *reinterpret_cast<float4*>(out) = v;
  printf("pi is %.2f\\n", M_PI + __sinf(0));
}
__global__ void nothing() {}
"""


@pytest.fixture(scope="module")
def module():
    return SourceModule(SOURCE, options=["-D", "OFFSET=100", "-O3", "--use_fast_math"])


def floats(*values):
    return np.array(values, np.float32)


def test_allocations_and_copies(module):
    a = np.arange(16, dtype=np.float32).reshape(4, 4)
    memory, result = cuda.mem_alloc(a.nbytes), np.empty_like(a)
    cuda.memcpy_htod(memory, a)
    scale = module.get_function("scale")
    scale(memory, np.float32(2), np.int64(16), block=(4, 4, 1))
    scale.prepare("Pfq").prepared_call((1, 1), (4, 4, 1), memory, 3, 16)
    cuda.memcpy_dtoh(result, memory)
    np.testing.assert_array_equal(result, 6 * a)
    with pytest.raises(ValueError, match="68 bytes, but the destination has only 64"):
        cuda.memcpy_htod(memory, np.zeros(17, np.float32))
    address = int(memory)
    memory.free()
    for place, cause in ((memory, "freed"), (address, "no live allocation")):
        with pytest.raises(ValueError, match=cause):
            cuda.memcpy_dtoh(result, place)


def test_in_out_and_inout(module):
    a, b, out = floats(1, 2), floats(3, 4), floats(9, 9, 9)
    module.get_function("product")(cuda.Out(out), cuda.In(a), cuda.In(b), block=(2, 1, 1), grid=(1, 1))
    module.get_function("scale")(cuda.InOut(a), 5.0, 2, block=1, grid=2)
    assert (out.tolist(), a.tolist()) == ([3, 8, 0], [5, 10])


def test_our_arrays_streams_and_graphs(module):
    array = gpuarray.to_gpu(floats(1, 2, 3))
    module.get_function("scale")(array[1:], 2.0, 2, block=(2, 1, 1), stream=cp.Stream())
    with cp.Graph() as graph:
        module.get_function("scale")(array, 10.0, 3, block=(3, 1, 1))
    assert array.get().tolist() == [1, 4, 6]
    graph.launch()
    assert array.get().tolist() == [10, 40, 60]
    assert (2 * array).get().tolist() == [20, 80, 120]


def test_structures_that_hold_addresses(module):
    rows, table = [cuda.to_device(floats(1, 2, 3)), cuda.to_device(floats(4))], cuda.mem_alloc(32)
    for at, row, length in zip((int(table), int(table) + 16), rows, (3, 1)):
        cuda.memcpy_htod(at, memoryview(np.int32(length)))
        cuda.memcpy_htod(at + 8, np.uintp(int(row)))
    module.get_function("spans")(table, block=(32, 1, 1), grid=(2, 1))
    module.get_function("spans")(np.intp(int(table) + 16), block=(32, 1, 1))
    assert cuda.from_device(rows[0], 3, np.float32).tolist() == [2, 4, 6]
    assert cuda.from_device(rows[1], 1, np.float32).tolist() == [16]


def test_globals_and_a_structure_by_value(module):
    address, size = module.get_global("weights")
    assert size == 12
    cuda.memcpy_htod(address, floats(1, 2, 3))
    out = floats(0, 0, 0)
    module.get_function("weigh")(cuda.Out(out), floats(0, 2), block=(3, 1, 1))
    assert out.tolist() == [102, 104, 106]
    assert cuda.from_device(module.get_global("calls")[0], 1, np.int32) == 10
    for name in ("missing", "signgam", "twice"):
        with pytest.raises(ValueError, match=name):
            module.get_global(name)


def test_dynamic_shared_memory(module):
    a = np.arange(64, dtype=np.float32)
    module.get_function("reverse")(cuda.InOut(a), block=(64, 1, 1), shared=a.nbytes)
    assert a.tolist() == list(range(63, -1, -1))


def test_the_library_and_printf(module, capfd):
    out = floats(0, 0, 0, 0)
    module.get_function("library")(cuda.Out(out), block=(1, 1, 1))
    module.get_function("nothing")(block=(1, 1, 1))
    cuda.Context.synchronize()
    assert out.tolist() == pytest.approx([3, 2, 1.5, 4])
    assert cp.current_device() != "cpu" or capfd.readouterr().out == "pi is 3.14\n"


@pytest.mark.parametrize("name", ["generic", "commented", "absent", "twice"])
def test_a_missing_kernel_lists_those_that_there_are(module, name):
    with pytest.raises(ValueError, match="it has scale, product, spans, weigh, reverse, library, nothing"):
        module.get_function(name)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (lambda a: (a, 1.0), "takes 3 arguments, but was given 2"),
        (lambda a: (a, np.float64(1), 2), "argument 2 of `scale` is a float64 of 8 bytes.*np.float32"),
        (lambda a: (a, np.int32(1), 2), "argument 2 of `scale` is a int32"),
        (lambda a: (a, 1.0, np.int32(2)), "argument 3.*4 bytes.*int64"),
        (lambda a: (a, 1.0, 2.5), "argument 3.*`float`"),
        (lambda a: (floats(1, 2), 1.0, 2), "wrap it in `In`"),
        (lambda a: (5, 1.0, 2), "the number 5"),
        (lambda a: (cuda.In(np.ones(2)), 1.0, 2), "holds float64, but the parameter points to float32"),
        (lambda a: (a[::2], 1.0, 2), "not contiguous"),
    ],
)
def test_wrong_arguments(module, arguments, message):
    with pytest.raises(TypeError, match=message):
        module.get_function("scale")(*arguments(gpuarray.to_gpu(floats(1, 2, 3, 4))), block=(2, 1, 1))


def test_a_block_that_is_too_large(module):
    with pytest.raises(ValueError, match="smaller block"):
        module.get_function("nothing")(block=(2**32 + 1, 1, 1))


def test_a_compile_error_has_the_users_line():
    source = "#if 0\n__global__ void off() {}\n#endif\n__device__ int on(int* a) {\n  return a[0] + mistake;\n}\n"
    with pytest.raises(cp.CompileError, match=r"mistake.*\n +5 \|   return a\[0\]") as caught:
        SourceModule(source)
    assert caught.value.lineno == 5


@pytest.mark.parametrize("include", ['#include "value.h"', "#include HEADER", '#define OWN "value.h"\n#include OWN'])
def test_the_cache_serves_until_a_header_changes(tmp_path, include):
    def value():
        source = include + "\n__global__ void get(int* out) { *out = VALUE; }"
        out = np.zeros(1, np.int32)
        options = ['-DHEADER="value.h"'] if "HEADER" in include else []
        SourceModule(source, options=options, include_dirs=[tmp_path]).get_function("get")(cuda.Out(out), block=1)
        return out[0], cp.cache_info().misses

    (tmp_path / "value.h").write_text("#define VALUE 1\n")
    first = value()
    assert value() == first and first[0] == 1
    (tmp_path / "value.h").write_text("#define VALUE 2\n")
    assert value() == (2, first[1] + 1)


def test_nvrtc_accepts_the_text_for_a_gpu(nvrtc_check):
    if nvrtc_check is None:
        pytest.skip("needs the NVRTC check")
    assert nvrtc_check.refusal(text.prepare("#define OFFSET 1\n" + SOURCE, on_cpu=False).text.encode()) is None


def test_device_properties():
    device = cudapy.autoinit.device
    assert cuda.Device.count() >= 1 and device.name() == cuda.Device(0).name()
    assert device.get_attribute(cuda.device_attribute.WARP_SIZE) == device.warp_size == 32
    assert device.get_attributes()[cuda.device_attribute.COMPUTE_CAPABILITY_MAJOR] == device.compute_capability()[0]
    assert 0 < cuda.mem_get_info()[0] <= device.total_memory()


def test_to_gpu_keeps_the_order_of_a_fortran_array():
    matrix = np.asfortranarray(np.arange(6).reshape(2, 3))
    copied = gpuarray.to_gpu(matrix)
    assert copied.strides == matrix.strides and copied.toList() == matrix.tolist()
    assert gpuarray.to_gpu(matrix.T).T.strides == matrix.strides
