"""`sum`, `mean`, `prod` and `dot` inside a kernel have the accumulators and the accuracy of NumPy's."""

import math

import numpy as np
import pytest

import cudapy as cp


def results(function, *arguments, count=1, dtype=float):
    """What one thread gets from `function`, which gives `count` numbers."""

    def apply(arguments, out):
        out[:] = function(*arguments)

    out = np.zeros(count, dtype)
    cp.compile(apply)(1)(arguments, out)
    return out.tolist()


def test_long_float32_sums_lose_no_more_than_a_few_roundings():
    def totals(x):
        return x.sum(), x.reshape(-1, 2).sum(), np.sum(x.reshape(4, -1).T), x.mean() * len(x), np.dot(x, x) / x[0]

    x = np.full(400_004, 0.1, np.float32)
    assert results(totals, x, count=5) == pytest.approx([len(x) * float(x[0])] * 5, rel=1e-6)


def test_complex_sums_and_the_rows_of_a_ragged_array_are_as_accurate():
    z = np.full(100_000, 0.1 - 0.7j, np.complex64)
    exact = [len(z) * complex(z[0]), len(z) * complex(z[0]) ** 2]
    assert results(lambda z: (z.sum(), z.dot(z)), z, count=2, dtype=complex) == pytest.approx(exact, rel=1e-6)

    def total(rows, out):
        out[0] = np.sum(rows)

    rows, out = [[0.1] * (1 + k % 3) for k in range(30_000)], np.zeros(1)
    cp.compile(total)(1)(rows, out)
    assert out[0] == pytest.approx(math.fsum([0.1] * 60_000), rel=1e-15)


def test_every_length_adds_each_element_once():
    def prefixes(x, out):
        out[idx] = x[:idx].sum(), np.dot(x[:idx], x[::-1][:idx])

    x, out = np.arange(1.0, 101), np.zeros((101, 2))
    cp.compile(prefixes)(101)(x, out)
    assert out.tolist() == [[x[:n].sum(), x[:n] @ x[::-1][:n]] for n in range(101)]


def test_infinities_and_nan_come_through_a_long_sum():
    def row_sums(m, out):
        out[idx] = m[idx].sum()

    m, out = np.ones((5, 200), np.float32), np.zeros(5, np.float32)
    m[0, 3], m[1, 70], m[2, [5, 150]], m[3, 40], m[4] = np.inf, -np.inf, (np.inf, -np.inf), np.nan, 5e36
    cp.compile(row_sums)(5)(m, out)
    np.testing.assert_array_equal(out, [np.inf, -np.inf, np.nan, np.nan, np.inf])


def test_the_mean_of_integers_accumulates_in_float64():
    def means(signed, unsigned, flags):
        return signed.mean(), np.mean(unsigned), flags.mean(), np.mean((signed[0], signed[1]))

    arrays = np.full(50, 2**62), np.full(50, 2**63, np.uint64), np.arange(50) < 10
    assert results(means, *arrays, count=4) == [2.0**62, 2.0**63, 0.2, 2.0**62]


def test_mixed_types_accumulate_in_numpys_common_type():
    def mixed(ints, singles):
        return np.dot(ints, singles), np.sum((singles[0], 1e-9)), np.sum((0.1, 0.2)) * singles[0]

    arguments = np.full(40, 2**24 + 1, np.int32), np.ones(40, np.float32)
    assert results(mixed, *arguments, count=3) == list(mixed(*arguments))


def test_dot_refuses_vectors_of_different_lengths():
    with pytest.raises(cp.CompileError, match="different lengths: 3 and 4"):  # Short lengths are compiled in.
        results(np.dot, np.ones(3), np.ones(4))
    with pytest.raises(ValueError, match="different lengths: 300 and 400"):
        results(np.dot, np.ones(300), np.ones(400))


def test_integer_totals_wrap_in_numpys_64_bits():
    def signed(small, large):
        return small.prod(), large.sum(), small.sum() * 2**62, np.dot(large, large), np.sum((2**62, 2**62, len(small)))

    arguments = np.full(30, -7, np.int8), np.full(5, 2**62 + 3)
    with np.errstate(over="ignore"):
        assert results(signed, *arguments, count=5, dtype=np.int64) == list(signed(*arguments))
    unsigned = np.full(11, 255, np.uint8)
    assert results(lambda a: a.prod() // 3, unsigned, dtype=np.uint64) == [unsigned.prod() // 3]


def test_sums_of_narrow_unsigned_elements_have_a_signed_difference():
    assert results(lambda a: a[:1].sum() - a.sum(), np.full(3, 200, np.uint8)) == [-400]
