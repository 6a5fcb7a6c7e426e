"""`reduce` and `scan` regroup only what is associative, and a list's numbers stay Python's."""

import enum
import functools
import itertools
import math
import operator

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda
from cudapy._programs.primitives.associativity import Regrouping, regrouping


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
MEAN, DEVIATION, BOUNDS = 20.0, 20.0, [0, 500]
PAIR = np.dtype([("key", "f4"), ("place", "i4")])


@pytest.mark.parametrize(
    "f, element",
    [
        *[(f, cp.float32) for f in (operator.add, operator.mul, max, np.minimum, np.logaddexp, math.hypot, larger)],
        (lambda a, b: cp.float32(a + b), cp.float32),
        (lambda a, b: larger(a, b), cp.float64),
        (lambda a, b: a + b - a * b, cp.float64),
        (lambda a, b: 1 - (1 - a) * (1 - b), cp.float32),
        (lambda a, b: (1 + a) * (1 + b) - 1, cp.float64),
        (lambda a, b: b if b != 0 else a, cp.float64),
        (operator.mul, cp.complex64),
        (operator.xor, cp.uint64),
        (operator.or_, cp.bool_),
        (lambda a, b: a * b % 1_000_000_007, cp.int64),
        (lambda a, b: min(a + b, 255), cp.uint8),
        (euclid, cp.int64),
        (by_subtraction, cp.uint32),
        (pooled, Moments.dtype),
        (lambda p, q: p if p["key"] <= q.key else q, PAIR),
    ],
)
def test_an_associative_function_is_regrouped(f, element):
    assert regrouping(f, element, element) is not Regrouping.NEVER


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
        (lambda s, v: s + v if v < 1e30 else s, cp.float64),
        (lambda s, v: s + v if v < MEAN * DEVIATION else s, cp.float64),
        (lambda s, v: s + v if v > -(MEAN**5) else s, cp.int64),
        (lambda s, v: s + v if v < BOUNDS[1] else s, cp.float64),
        (lambda s, v: s + RANKS[v], cp.int64),
        (lambda s, v: s + cuda.popc(v), cp.int64),
        (averaged, Moments.dtype),
    ],
)
def test_another_function_is_not(f, element):
    assert regrouping(f, element, element) is Regrouping.NEVER


def test_the_order_follows_the_captured_values():
    def decaying(rate):
        return lambda s, v: s * rate + v

    x = np.arange(300.0)
    for rate in (1.0, 0.5):
        f = decaying(rate)
        assert float(cp.reduce(f, x, 8.0)) == functools.reduce(f, x, 8.0)
        assert cp.scan(f, x).toList() == list(itertools.accumulate(x, f))


def test_the_order_follows_a_captured_array():
    rate, x = cp.ones(()), np.ones(300)
    f = lambda s, v: rate * s + v
    assert float(cp.reduce(f, x)) == 300
    rate[...] = 0.5
    assert (float(cp.reduce(f, x)), cp.scan(f, x)[-1]) == (2, 2)


def test_the_order_follows_a_captured_enum():
    Sign = enum.Enum("Sign", "PLUS MINUS")

    def signed(sign):
        return lambda a, b: a - b if sign is Sign.MINUS else a + b

    assert [int(cp.reduce(signed(sign), np.ones(300, int))) for sign in Sign] == [300, -298]


@pytest.mark.parametrize("f", [operator.add, operator.mul, np.maximum, np.fmin, np.logaddexp, lambda x, y: x + y])
def test_arithmetic_needs_no_search_for_nans(f):
    assert regrouping(f, cp.float32, cp.float32) is Regrouping.ALWAYS


@pytest.mark.parametrize(
    "f, special",
    [
        (max, math.nan),
        (min, math.nan),
        (lambda a, b: a if a > b else b, math.nan),
        (lambda s, v: s if math.isnan(v) else s + v, math.nan),
        (lambda s, v: s + v if math.isfinite(v) else s, math.inf),
    ],
)
@pytest.mark.parametrize("initial", [None, 1.0])
def test_a_nan_or_an_infinity_acts_as_in_python(f, special, initial):
    for places in (slice(0), slice(1), slice(15, None, 15), slice(480, 1000)):
        x = np.arange(4000.0) * (-1 if f is min else 1)
        x[places] = special
        x[3976:] = 0
        expected = list(itertools.accumulate(x.tolist(), f, initial=initial))[-len(x) :]
        np.testing.assert_array_equal(cp.scan(f, x, initial).toHost(), expected)
        np.testing.assert_array_equal(cp.reduce(f, x, initial).toHost(), expected[-1])


def test_a_nan_in_a_record_acts_as_in_python():
    items = np.zeros(100, [("place", "i4"), ("other", "f4"), ("keys", "f8", 2)])
    items["place"], items["keys"][:, 1] = range(100), [math.nan] * 100
    items["keys"][[0, 97], 1] = 1, 9
    assert cp.reduce(lambda p, q: q if q.keys[1] > p.keys[1] else p, items)[()]["place"] == 97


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
