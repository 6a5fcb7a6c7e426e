"""Operators keep NumPy's results where a kernel's own rules differ, and refuse what they would misread."""

import copy
import operator

import numpy as np
import pytest

import cudapy as cp


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.uint32])
def test_integers_wrap_in_a_kernel_that_has_checks(dtype):
    def program(x):
        return (x**x).prod(dtype=dtype), x**x, np.lcm(x, x - 1)

    x = np.array([101, 77, 3], dtype)
    with np.errstate(over="ignore"):
        assert [each.toList() for each in cp.fuse(program)(x)] == [each.tolist() for each in program(x)]


@pytest.mark.parametrize("dtype, least", [(np.int64, -(2**63)), (np.int32, -(2**31)), (np.uint8, 0)])
def test_a_cast_of_nan_never_raises(dtype, least):
    x = np.array([np.nan, np.inf, 2.5, -1.0])
    expected = [least, least, 2, np.int64(-1).astype(dtype)]
    assert cp.CudaArray(x).astype(dtype).toList() == expected
    assert cp.fuse(lambda x: np.array([v for v in x]).astype(dtype))(x).toList() == expected


@pytest.mark.parametrize("key", [lambda k: k, lambda k: (slice(None), k), lambda k: (k, k[::-1])])
def test_an_element_that_is_picked_twice_gets_the_last_value(key):
    picks = np.random.default_rng(0).integers(-5, 5, 3000)
    expected, array = np.zeros((5, 5)), cp.zeros((5, 5))
    values = np.arange(float(expected[key(picks)].size)).reshape(expected[key(picks)].shape)
    expected[key(picks)] = array[key(picks)] = values
    assert array.toList() == expected.tolist()


@pytest.mark.parametrize(
    "use",
    [
        lambda m: cp.zeros(2) + m,
        lambda m: cp.zeros(2) + [m, m],
        lambda m: np.maximum(m, cp.zeros(2)),
        lambda m: cp.where(cp.zeros(2), m, 0),
        lambda m: cp.fuse(lambda x: x + 1)(m),
        lambda m: cp.fuse(lambda x: x * m)(np.ones(2)),
        lambda m: cp.fuse(lambda: m)(),
        lambda m: cp.map(abs, m),
        lambda m: cp.scan(operator.add, [1.0], m[1]),
        lambda m: cp.zeros(2) @ m,
        lambda m: cp.linalg.solve(np.eye(2), m),
        lambda m: cp.cuda.reduce(max_of)(m),
    ],
)
def test_a_masked_array_is_refused(use):
    with pytest.raises(TypeError, match="mask"):
        use(np.ma.masked_less([1.0, -1.0], 0))


def max_of(a, b):
    return max(a, b)


@pytest.mark.parametrize(
    "ufunc, old, value",
    [(np.multiply, np.float32(1e30), 1e-50), (np.multiply, np.float16(6e4), 1e-9), (np.add, np.float16(-6e4), 1e5)],
)
@pytest.mark.parametrize("form", [np.float64, np.atleast_1d])
def test_at_takes_a_value_beyond_the_arrays_range(ufunc, old, value, form):
    expected, array = np.array([old]), cp.array([old])
    ufunc.at(expected, [0], form(value))
    ufunc.at(array, [0], form(value))
    assert array.toList() == expected.tolist()


def test_a_wider_factor_still_multiplies_at_every_pick():
    array = cp.ones(2, np.float32)
    np.multiply.at(array, np.arange(200) % 2, np.full(200, 2.0))
    assert array.toList() == [2.0**100] * 2


def test_an_index_array_with_no_dimensions_gives_a_copy():
    array = cp.zeros((2, 2))
    row = array[np.array(1)]
    row += 1
    assert not array.any()


def test_a_change_that_would_be_lost_is_refused():
    with pytest.raises(TypeError, match="not a NumPy array"):
        cp.nan_to_num(np.array([np.nan]), copy=False)
    with pytest.raises(TypeError, match="flags cannot be changed"):
        copy.copy(cp.zeros(2).flags).writeable = False
    with pytest.raises(TypeError, match="flags cannot be changed"):
        cp.zeros(2).flags["WRITEABLE"] = False
