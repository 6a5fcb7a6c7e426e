"""Operators keep NumPy's results where a kernel's own rules differ, and refuse what they would misread."""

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
