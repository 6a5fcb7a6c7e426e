"""`reduce` and `scan` regroup only what is associative, and a list's numbers stay Python's."""

import functools
import itertools
import math
import operator

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda
from cudapy._programs.primitives.associativity import may_regroup


@cp.struct
class Moments:
    count: cp.int64
    mean: cp.float64
    squares: cp.float64


def pooled(p, q):
    count, gap = p.count + q.count, q.mean - p.mean
    return Moments(count, p.mean + gap * q.count / count, p.squares + q.squares + gap * gap * p.count * q.count / count)


def averaged(p, q):
    return Moments(p.count + q.count, (p.mean + q.mean) / 2, 0)


def euclid(a, b):
    while b:
        a, b = b, a % b
    return abs(a)


def by_subtraction(a, b):
    while a != b:
        a, b = max(a, b) - min(a, b), min(a, b)
    return a


@cuda.jit(device=True)
def larger(a, b):
    return a if a > b else b


RANKS = np.array([3, 1, 4, 1, 5, 9, 2, 6])
PAIR = np.dtype([("key", "f4"), ("place", "i4")])


@pytest.mark.parametrize(
    "f, element",
    [
        *[(f, cp.float32) for f in (operator.add, operator.mul, max, np.minimum, np.logaddexp, math.hypot, larger)],
        (lambda a, b: cp.float32(a + b), cp.float32),
        (lambda a, b: larger(a, b), cp.float64),
        (lambda a, b: a + b - a * b, cp.float64),
        (lambda a, b: b if b != 0 else a, cp.float64),
        (operator.mul, cp.complex64),
        (operator.xor, cp.uint64),
        (operator.or_, cp.bool_),
        (lambda a, b: a * b % 1_000_000_007, cp.int64),
        (lambda a, b: min(a + b, 255), cp.uint8),
        (lambda i, j: i if RANKS[i] >= RANKS[j] else j, cp.int64),
        (euclid, cp.int64),
        (by_subtraction, cp.uint32),
        (pooled, Moments.dtype),
        (lambda p, q: p if p["key"] <= q.key else q, PAIR),
    ],
)
def test_an_associative_function_is_regrouped(f, element):
    assert may_regroup(f, element, element)


@pytest.mark.parametrize(
    "f, element",
    [
        *[(f, cp.float64) for f in (operator.sub, operator.truediv, np.subtract)],
        (operator.pow, cp.int64),
        (lambda s, v: s + abs(v), cp.float32),
        (lambda s, v: max(s, abs(v)), cp.float32),
        (lambda s, v: s + 1e-12 * v, cp.float64),
        (lambda s, v: s + (v == 4242), cp.int64),
        (lambda s, v: s + v if v < 1e6 else s, cp.float64),
        (lambda s, v: s + RANKS[v], cp.int64),
        (lambda s, v: s + cuda.popc(v), cp.int64),
        (averaged, Moments.dtype),
    ],
)
def test_another_function_is_not(f, element):
    assert not may_regroup(f, element, element)


def test_the_order_follows_the_captured_values():
    def decaying(rate):
        return lambda s, v: s * rate + v

    x = np.arange(300.0)
    for rate in (1.0, 0.5):
        f = decaying(rate)
        assert float(cp.reduce(f, x, 8.0)) == functools.reduce(f, x, 8.0)
        assert cp.scan(f, x).toList() == list(itertools.accumulate(x, f))


def test_a_fold_of_records_and_an_exclusive_one():
    items = np.array([(1, k, 0) for k in (8, 4, 2)], Moments.dtype)
    assert cp.reduce(averaged, items).toList() == (3, 4, 0)
    assert cp.scan(operator.sub, np.arange(1, 5), 10, exclusive=True).toList() == [10, 9, 7, 4]


def test_a_list_keeps_its_digits():
    times = [1_700_000_000.0, 1_700_000_030.0]
    assert float(cp.reduce(operator.sub, times)) == -30
    assert cp.filter(lambda t: t > 1_700_000_010, times).toList() == times[1:]
    assert float(cp.linalg.dot(times, [-1, 1])) == 30
    assert cp.scan(operator.add, [2**31, 2**31]).toList() == [2**31, 2**32]
    assert cp.scan(operator.add, [True, True]).toList() == [1, 2]


@pytest.mark.parametrize(
    "call",
    [
        lambda big: cp.reduce(operator.add, big),
        lambda big: cp.scan(operator.add, big),
        lambda big: cp.map(lambda v: v * 4, big),
        lambda big: cp.map(sum, [big, []]),
        lambda big: cp.filter(lambda v: v * 4 > 0, big),
        lambda big: cp.linalg.dot(big, big),
        lambda big: cp.reduce(operator.add, [2**63, 2**63]),
        lambda big: cp.zeros(1) + [2**64],
    ],
)
def test_a_lists_ints_never_wrap(call):
    with pytest.raises(OverflowError):
        call([2**62] * 2).toHost()
