"""Conversions to and from 16-bit floats, and the bit intrinsics."""

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda


@cp.kernel
def assign(source, target):
    target[idx] = source[idx]


@cp.kernel
def through_bfloat16(source, target):
    target[idx] = cp.bfloat16(source[idx])


def converted(kernel, source, dtype):
    target = np.zeros(len(source), dtype)
    kernel(len(source))(source, target)
    return target


def around_ties(finite, dtype):
    """The midpoints of neighbours, the numbers of `dtype` on each side of them, and what rounds each to even."""
    low, high = finite[:-1].astype(dtype), finite[1:].astype(dtype)
    ties = low + (high - low) / 2
    even = np.where(np.arange(len(ties)) % 2 == 0, low, high)
    return np.concatenate([np.nextafter(ties, low), ties, np.nextafter(ties, high)]), np.concatenate([low, even, high])


def test_every_float16_loads_exactly():
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    np.testing.assert_array_equal(converted(assign, every, np.float32), every.astype(np.float32))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float16_rounds_once_to_even(dtype):
    values, expected = around_ties(np.arange(0x7C00, dtype=np.uint16).view(np.float16), dtype)
    np.testing.assert_array_equal(converted(assign, -values, np.float16), -expected)
    extremes = np.array([65519.99, 65520, 1e38, np.inf, np.nan, 1e-30], dtype)
    np.testing.assert_array_equal(converted(assign, extremes, np.float16), [65504, np.inf, np.inf, np.inf, np.nan, 0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_bfloat16_rounds_once_to_even(dtype):
    values, expected = around_ties((np.arange(0x7F80, dtype=np.uint32) << 16).view(np.float32), dtype)
    values, expected = np.append(values, dtype("nan")), np.append(expected, np.nan)
    np.testing.assert_array_equal(converted(through_bfloat16, values, np.float32), expected)


def test_a_large_integer_rounds_once_to_bfloat16():
    tie = 2**60 + 2**52
    got = converted(through_bfloat16, np.array([tie, tie + 1, -tie - 1]), np.float64)
    assert got.tolist() == [2**60, 2**60 + 2**53, -(2**60) - 2**53]


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
def test_bit_intrinsics(dtype):
    def bits(x, out):
        out[idx, 0] = cuda.popc(x[idx])
        out[idx, 1] = cuda.clz(x[idx])
        out[idx, 2] = cuda.ffs(x[idx])
        out[idx, 3] = cuda.brev(x[idx])

    width = np.iinfo(dtype).bits
    values = [0, 1, 12, 0xDEADBEEF, 2 ** (width - 1), 2**width - 1]
    out = np.zeros((len(values), 4), dtype)
    cp.compile(bits)(len(values))(np.array(values, dtype), out)
    assert out.tolist() == [
        [v.bit_count(), width - v.bit_length(), (v & -v).bit_length(), int(f"{v:0{width}b}"[::-1], 2)] for v in values
    ]
