"""Elementwise, reduction and scan kernels that are made from pieces of CUDA C."""

import importlib
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cudapy as cp
from cudapy import driver, gpuarray, tools
from cudapy._pycuda import text
from cudapy.elementwise import ElementwiseKernel
from cudapy.reduction import ReductionKernel
from cudapy.scan import ExclusiveScanKernel, InclusiveScanKernel

# x -> scale * x + shift. Composing these is associative, and not commutative.
MAP = tools.get_or_register_dtype("Map", [("scale", np.uint32), ("shift", np.uint32)])
COMPOSE = """
struct Map { unsigned scale, shift; };
__device__ Map compose(Map f, Map g) { return {g.scale * f.scale, g.scale * f.shift + g.shift}; }
"""

mark = ElementwiseKernel("int base, long *a", "a[i] = twice(i) + base", "mark", preamble="#define twice(x) (2 * (x))")
weighted = ReductionKernel(np.int64, 0, "a + b", "a[i] * b[i] * weight", "const int *a, const int *b, int weight")
composed = InclusiveScanKernel(MAP, "compose(a, b)", preamble=COMPOSE)
greatest_before = ExclusiveScanKernel(np.int32, "max(a, b)", "-1")


@pytest.mark.parametrize("chosen", [slice(None), slice(3, -2, 7), slice(900, 4, -3), slice(5, 5)])
def test_elementwise_over_a_slice(chosen):
    a, expected = gpuarray.zeros(1000, np.int64), np.zeros(1000, np.int64)
    mark(np.int64(1), a, slice=chosen, stream=driver.Stream())
    expected[chosen] = 2 * np.arange(1000)[chosen] + 1
    assert_array_equal(a.get(), expected)


def test_elementwise_over_all_or_a_range():
    a = gpuarray.empty((2, 2), np.int64)
    mark(1, a)
    mark(100, a, range=slice(1, 3))
    mark(1, gpuarray.empty(0, np.int64))
    assert a.get().tolist() == [[1, 102], [104, 7]]


def test_elementwise_with_described_arguments():
    arguments = [tools.parse_c_arg("const float2 by"), tools.VectorArg(np.complex64, "z")]
    turn = ElementwiseKernel(arguments, "z[i] *= factor", loop_prep="pycuda::complex<float> factor(by.x, by.y)")
    z = gpuarray.to_gpu(np.array([1 + 2j], np.complex64))
    turn(gpuarray.vec.make_float2(y=1), z)
    assert z.get().tolist() == [-2 + 1j]


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda a: mark(a), "takes 2 arguments, but was given 1"),
        (lambda a: mark(1, np.zeros(2, np.int64)), "must be a device array"),
        (lambda a: mark(1, a.gpudata), "must be a device array"),
        (lambda a: mark(1, a[::2]), "not contiguous"),
        (lambda a: mark(1, a.view(np.float64)), "holds float64"),
        (lambda a: weighted(a, a, 1, out=a[0]), r"pass `a\[i : i \+ 1\]`"),
        (lambda a: greatest_before(a), "device array of int32"),
    ],
)
def test_wrong_arguments(call, message):
    with pytest.raises(TypeError, match=message):
        call(gpuarray.zeros(4, np.int64))


def test_the_size_never_comes_from_a_later_array():
    spread = ElementwiseKernel("float *out, const float *one", "out[i] = one[0]")
    out, one = gpuarray.zeros(8, np.float32), gpuarray.ones(1, np.float32)
    for first in (driver.pagelocked_zeros(8, np.float32), out.ptr):
        with pytest.raises(TypeError, match="first array, which must be a device array"):
            spread(first, one)


def test_conversions_to_int_saturate():
    convert = ElementwiseKernel("float *x, int2 *out", "out[i] = make_int2(__float2int_rn(x[i]), __float2int_rz(x[i]))")
    out = gpuarray.empty(4, gpuarray.vec.int2)
    convert(gpuarray.to_gpu(np.float32([1e10, -np.inf, np.nan, -1.5])), out)
    assert out.get().tolist() == [(2**31 - 1,) * 2, (-(2**31),) * 2, (0, 0), (-2, -1)]


@pytest.mark.parametrize("count", [0, 1, 2048, 2049, 70_001])
def test_reductions(count):
    a, b = np.random.default_rng(count).integers(-99, 99, (2, count), np.int32)
    total = weighted(gpuarray.to_gpu(a), gpuarray.to_gpu(b), 3, stream=driver.Stream())
    assert total.shape == () and total.get() == 3 * (a.astype(np.int64) @ b)


def test_a_reduction_into_an_element():
    out = gpuarray.zeros(3, np.float32)
    least = ReductionKernel(np.float32, "INFINITY", "min(a, b)", name="min")
    least(gpuarray.to_gpu(np.array([4, 2, 8], np.float32)), out=out[1:2])
    assert out.get().tolist() == [0, 2, 0]


@pytest.mark.parametrize("count", [0, 1, 9, 2048, 2049, 6150])
def test_scans_keep_the_order(count):
    maps = (np.random.default_rng(count).integers(0, 2**32, 2 * count, np.uint32) | 1).view(MAP)
    expected, scale, shift = [], 1, 0
    for factor, addend in maps.tolist():
        scale, shift = scale * factor % 2**32, (shift * factor + addend) % 2**32
        expected.append((scale, shift))
    assert composed(gpuarray.to_gpu(maps)).get().tolist() == expected


def test_an_exclusive_scan_of_three_levels():
    values = np.arange(2048**2 + 3, dtype=np.int32) ^ 0x1234
    source = gpuarray.to_gpu(values)
    result = greatest_before(source, "new").get()
    assert result[0] == -1 and (result[1:] == np.maximum.accumulate(values)[:-1]).all()
    assert_array_equal(source.get(), values)


def test_nvrtc_accepts_them(nvrtc_check):
    if nvrtc_check is None:
        pytest.skip("needs the NVRTC check")
    for program in (mark._whole, mark._ranged, weighted._program, composed._program, greatest_before._program):
        assert nvrtc_check.refusal(text.prepare(program._text, on_cpu=False).text.encode()) is None


def test_cp_scan_stays_the_function():
    assert importlib.import_module("cudapy.scan") is cp.scan is pickle.loads(pickle.dumps(cp.scan))
    assert cp.scan.InclusiveScanKernel is InclusiveScanKernel
    assert cp.scan(max, [1, 3, 2]).toList() == [1, 3, 3]
