"""Sorts against NumPy's stable one, bit for bit."""

import numpy as np
import pytest

import cudapy as cp
from cudapy._programs.primitives import sorting

RNG = np.random.default_rng(2)


def keys(dtype, shape):
    """Any bits, so with NaN of both signs; many equal; and the ends of the type."""
    dtype = np.dtype(dtype)
    x = RNG.integers(0, 256, (*shape, dtype.itemsize), np.uint8).view(dtype).reshape(shape)
    if dtype.kind == "f":
        common = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, 1]
    else:
        common = [0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max]
    return np.where(RNG.random(shape) < 0.4, RNG.choice(np.array(common, dtype), shape), x)


def check(x, axis=-1, descending=False, with_order=True):
    order = np.argsort((-x if x.dtype.kind in "fc" else ~x) if descending else x, axis, stable=True)
    a = cp.CudaArray(x)
    assert cp.sort(a, axis, descending=descending).toHost().tobytes() == np.take_along_axis(x, order, axis).tobytes()
    if with_order:
        np.testing.assert_array_equal(cp.argsort(a, axis, descending=descending).toHost(), order, strict=True)


@pytest.mark.parametrize("dtype", ["i1", "f2", "u4", "f8"])
def test_short_rows(dtype):
    for shape, axis in [((256,), 0), ((9, 3, 5), 1), ((4, 5), None), ((0, 3), 1), ((3, 0), 1), ((1,), 0)]:
        check(keys(dtype, shape), axis)
    check(keys(dtype, (50,)), descending=True)


@pytest.mark.parametrize("dtype", ["u1", "f4", "i8"])
def test_several_tiles_whole_and_ragged(dtype):
    check(keys(dtype, (20_001,)))
    check(keys(dtype, (2, 2 * 256 * 22)), descending=True)


def test_rows_of_middling_length():
    check(keys("i2", (257, 3)), 0)
    check(keys("i2", (2, 4096)))


def test_the_form_for_a_gpu_and_wide_counters(monkeypatch):
    monkeypatch.setattr(sorting, "_is_on_gpu", lambda array: True)
    monkeypatch.setattr(sorting, "_counter_type", lambda count: cp.int64)
    check(keys("f2", (2, 3000)))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["i4", "f4", "f8"])
def test_many_tiles_at_once(dtype):
    check(keys(dtype, (3_000_001,)))


def test_bools_and_complex_numbers():
    check(RNG.random(40) < 0.5)
    z = np.empty(60, complex)
    z.real, z.imag = RNG.choice([0, 1, -2, np.nan], (2, 60))
    check(z)


def test_bfloat16():
    assert cp.argsort(cp.CudaArray([np.nan, 2, -np.inf, -1, 0.5], cp.bfloat16)).toList() == [2, 3, 4, 1, 0]


def test_a_sort_can_be_recorded_in_a_graph():
    x, a = keys("u1", (20_001,)), cp.zeros(20_001, np.uint8)
    with cp.Graph() as graph:
        ordered = cp.sort(a)
    for values in (x, ~x):
        a[...] = values
        graph.launch()
        assert ordered.toList() == sorted(values.tolist())
