"""Reductions and running sums, against NumPy."""

import warnings

import numpy as np
import pytest

import cudapy as cp
from random_arrays import DTYPES, assert_same, both, check, pair_of, pick, values_of

NAMES = "sum prod min max mean argmin argmax any all".split()
SHAPES = [(), (1,), (33,), (300,), (5003,), (0, 3), (7, 40), (70, 3), (3, 260), (4, 35, 3), (2, 3, 2, 5)]


def test_random_reductions(case_rng):
    name, dtype, shape = pick(case_rng, NAMES), pick(case_rng, DTYPES), pick(case_rng, SHAPES)
    if name in ("sum", "mean", "prod") and dtype == np.float16:
        dtype = np.dtype(np.float32)  # NumPy rounds some of their partial results, and others not.
    if name == "prod" and dtype.kind in "fc":
        shape = (3, 4)
    axes = [None, *range(-len(shape), len(shape))]
    if not name.startswith("arg"):
        axes += [(), tuple(range(0, len(shape), 2))]
    axis, keepdims = pick(case_rng, axes), pick(case_rng, [False, True])
    pair = pair_of(case_rng, dtype, shape, special=name != "mean" and case_rng.random() < 0.5)
    with warnings.catch_warnings(action="ignore"):
        check(lambda a: getattr(np, name)(a, axis=axis, keepdims=keepdims), pair, ulps=2000)


@pytest.mark.parametrize("shape, axis", [((2**20 + 77,), None), ((1030, 1027), 0), ((1030, 1027), 1)])
def test_large_sums_miss_no_element(shape, axis):
    check(lambda a: a.sum(axis), both(values_of(np.random.default_rng(0), np.int32, shape)))


@pytest.mark.parametrize("shape", [(70, 9), (3, 2, 45), (5, 255)], ids=str)
def test_short_rows(shape):
    reductions = lambda a: (a.sum(-1), a.argmax(-1), (a > 7).any(-1), a.astype(np.float16).min(-1))
    host, device = pair_of(np.random.default_rng(0), np.int8, shape)
    assert_same(cp.fuse(reductions)(device.copy()), reductions(host))


def test_a_float_sum_is_accurate_and_repeats():
    values = np.full(2**20 + 77, 0.1, np.float32)
    array = cp.CudaArray(values)
    assert float(array.sum()) == pytest.approx(values.sum(dtype=np.float64), rel=2e-7)
    assert float(array.sum()) == float(array.sum())


@pytest.mark.parametrize("marked", [np.nan, 9])
def test_the_first_nan_or_greatest_element_wins(marked):
    values = np.zeros(3000)
    values[[2999, 700, 1279]] = marked
    check(lambda a: (a.argmax(), a.max()), both(values))


@pytest.mark.parametrize("name", NAMES)
def test_reductions_of_nothing(name):
    with warnings.catch_warnings(action="ignore"):
        check(lambda a: getattr(a, name)(axis=0), both(np.zeros((0, 2), np.int8)))
    check(lambda a: getattr(a, name)(axis=1), both(np.zeros((0, 2), np.int8)))


@pytest.mark.parametrize("axis", [2, (0, 0), 0.0, True], ids=str)
def test_bad_axes(axis):
    check(lambda a: a.sum(axis), both(np.zeros((2, 2))))


def test_a_result_can_be_stored():
    out = cp.zeros(2)
    assert np.add.reduce(cp.CudaArray([[1, 2], [3, 4]]), out=out) is out
    assert_same(out, np.array([4.0, 6.0]))


@pytest.mark.parametrize("shape, axis", [((5, 6), None), ((4, 5, 3), 1), ((2, 0), -1), ((2**14, 2), 0), ((0,), 0)])
def test_running_sums(shape, axis):
    check(lambda a: a.cumsum(axis), pair_of(np.random.default_rng(0), np.int8, shape))


@pytest.mark.parametrize("shape, axis", [((3 * 2**14 + 64,), None), ((2**15 + 11, 3), 0)])
def test_pieces_that_are_short_or_interleaved_take_every_element(shape, axis):
    a = np.random.default_rng(0).integers(-1000, 1000, shape).astype("f4")
    a[-2:] = 1000
    for name in ("sum", "max", "argmax"):
        np.testing.assert_array_equal(cp.asnumpy(getattr(cp.asarray(a), name)(axis)), getattr(a, name)(axis))


@pytest.mark.parametrize(
    "call, values, dtype, shape",
    [
        (np.cumprod, [2**40] * 2, "i8", 2),
        (np.multiply.accumulate, [2**40] * 2, "i8", 2),
        (np.cumsum, [1e8, 1, 1], "f4", 3),
        (np.sum, [60000] * 2, "f2", ()),
        (np.nansum, [60000] * 2, "f2", ()),
        (np.add.reduce, [2**62] * 4, "i8", ()),
        (lambda a, out: a.prod(None, None, out), [2**40] * 2, "i8", ()),
        (np.mean, [1e8, 1], "f4", ()),
        (np.median, [1e8, 1], "f4", ()),
        (np.var, [0, 0, 0, 130], "f2", ()),
        (np.ptp, [-100, 100], "i1", ()),
        (np.trace, [[1e8, 0], [0, 1]], "f4", ()),
        (lambda a, out: np.einsum("i,i", a, a, out=out), [2**40], "i8", ()),
    ],
)
def test_out_widens_the_type_of_a_total(call, values, dtype, shape):
    array, out, fused = cp.array(values, dtype), cp.zeros(shape), cp.zeros(shape)
    assert call(array, out=out) is out
    cp.fuse(lambda a, out: call(a, out=out))(array, fused)
    assert out.toList() == fused.toList() == call(np.array(values, np.float64), out=None).tolist()


def test_a_ufuncs_reduction_takes_its_dtype():
    check(lambda a: np.maximum.reduce(a, dtype=np.int8), both(np.array([383, 400])))
    with pytest.raises(TypeError, match="gives bools"):
        np.logical_or.reduce(cp.ones(2), dtype=np.int8)
