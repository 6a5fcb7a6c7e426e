"""Numba's rules under `cuda.jit`, and the forms that its programs use in any kernel."""

import collections
import enum
import math
from typing import NamedTuple

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda


def same_as_python(function, *args, size=12, decorator=cp.kernel):
    kernel = decorator(function)
    for argument in args:
        ours, theirs = np.zeros(size), np.zeros(size)
        kernel[1, 1](ours, argument)
        function(theirs, argument)
        assert ours.tolist() == theirs.tolist(), argument
    return kernel


def test_ranges_and_slices_take_whole_floats_under_jit():
    def count(out, x):
        for k in range(math.floor(x), math.ceil(2 * x)):
            out[k] += 1
        out[math.ceil(-x) : math.floor(-x / 2)] = 7
        for _ in range(x if x > 9 else 0):
            out[0] += 1

    kernel = same_as_python(count, 1.2, 4.5, decorator=cuda.jit)
    with pytest.raises(TypeError, match=r"whole number.*9\.5"):
        kernel[1, 1](np.zeros(30), 9.5)


def test_unassigned_numbers_read_as_zero_only_under_jit():
    def pad(out):
        me = cuda.threadIdx.x
        if me == 1:
            constant, pair = 5, (me + 0.5, 2)
        out[me] = constant + pair[0] * pair[1]

    out = np.ones(2)
    cuda.jit(pad)[1, 2](out)
    assert out.tolist() == [0, 8]
    with pytest.raises(UnboundLocalError):
        cp.kernel(pad)[1, 2](out)


def test_a_debug_launch_raises_at_once_and_names_the_option():
    @cuda.jit(debug=True, launch_bounds=(64, 2))
    def read(a):
        a[0] = a[3]

    a = cuda.device_array(3)
    with pytest.raises(IndexError, match="checked=False"):
        read[1, 1](a)
    with pytest.raises(ValueError, match="allow 64 threads"):
        read[1, (8, 9)](a)


def test_a_helper_that_falls_off_its_end_gives_none():
    def root_of(n):
        for k in range(n):
            if k * k == n:
                return k

    def store(out, n):
        out[0] = -1 if root_of(n) is None else root_of(n)
        out[1] = 1 if root_of(n) else 2
        if n > 9:
            out[2] = root_of(n) + 1

    kernel = same_as_python(store, 4, 5, 16)
    with pytest.raises(TypeError, match="is None"):
        kernel[1, 1](np.zeros(3), 10)


Pair = collections.namedtuple("Pair", "left right", defaults=[2.5])


class Box(NamedTuple):
    sides: Pair
    count: int = 3


def test_named_tuples_are_made_with_keywords_and_defaults():
    def store(out, x):
        pair = Pair(x) if x > 0 else Pair(right=x, left=1)
        box = Box(pair)
        out[0], out[1], out[2] = box.sides.left, pair[1], box.count
        out[3] = Pair(*pair) == pair

    same_as_python(store, 4.0, -3.0)


def test_a_named_tuple_with_its_own_constructor_is_refused():
    class Sorted(Pair):
        def __new__(cls, a, b):
            return super().__new__(cls, min(a, b), max(a, b))

    def store(out):
        out[0] = Sorted(2, 1).left

    with pytest.raises(cp.CompileError, match="cannot call"):
        cp.kernel(store)(1)(np.zeros(1))


class Tide(enum.Enum):
    LOW = 1
    HIGH = 4
    EBB = 6


class Level(enum.IntEnum):
    ONE = 1
    TWO = 2


class Rank(enum.IntEnum):
    ONE = 1


def test_enum_members_are_values():
    def after(tide):
        if tide is Tide.LOW:
            return Tide.HIGH
        if tide == Tide["HIGH"]:
            return Tide.EBB

    def store(out, start):
        tide = Tide(start)
        while tide is not None and tide != Tide.EBB:
            out[0] += tide.value
            tide = after(tide)
        out[1] = Tide(start).name == "HIGH"
        out[2] = Tide(start) in (Tide.LOW, Tide.EBB)
        for each in Tide:
            out[3] += each.value * (each is not Tide(start))
        level = Level.ONE if start == 1 else Level.TWO
        out[4], out[5], out[6], out[7] = level.value, level is Level.ONE, level is Rank.ONE, level == Rank.ONE
        out[8] = after(Tide(start)) is Tide.EBB

    kernel = same_as_python(store, 1, 4, 6)
    with pytest.raises(ValueError, match="no member"):
        kernel[1, 1](np.zeros(12), 2)


def test_flat_counts_in_c_order_whatever_the_strides():
    def store(out, table):
        out[0], out[1], out[2] = table.flat[4], table.flat[-1], len(table.flat)
        for k, item in enumerate(table.flat):
            out[3] += k * item
        out[4:].reshape(2, 4).T.flat[1] = 5
        out[4:].reshape(2, 4).flat[6] += 2

    kernel = same_as_python(store, np.arange(12.0).reshape(3, 4)[:, ::-2].T)
    with pytest.raises(IndexError):
        kernel[1, 1](np.zeros(12), np.zeros((2, 2)))


def test_reshape_finds_an_extent_that_is_minus_one_at_run_time():
    def store(out, shape):
        out[0], out[1] = out.reshape(shape).shape

    kernel = same_as_python(store, (-1, 3), (2, -1), (6, 2))
    for shape in (-1, -1), (-1, 5), (-2, -6):
        with pytest.raises(ValueError, match="reshape"):
            kernel[1, 1](np.zeros(12), shape)


def test_times_compute_as_numpys():
    def compute(i, days, hours, step, dates, spans, numbers):
        day, gap = days[i], hours[i]
        if i > 0:
            days[i] = days[0]
        dates[i] = day + gap - step
        spans[i, 0], spans[i, 1], spans[i, 2] = abs(dates[i] - day), -gap * 2.5 + 1, gap // 2 + gap % step
        spans[i, 0] += step
        numbers[i, 0], numbers[i, 1], numbers[i, 2] = gap / step, day < dates[i], day != day

    def arguments():
        days, hours = np.array(["2001-02-01", "NaT", "1960-12-31"], "M8[D]"), np.array([-7, 3, 50], "m8[h]")
        return days, hours, np.timedelta64(2, "D"), np.zeros(3, "M8[h]"), np.zeros((3, 3), "m8[h]"), np.zeros((3, 3))

    @cp.kernel
    def each(days, hours, step, dates, spans, numbers):
        compute(cp.idx, days, hours, step, dates, spans, numbers)

    ours, theirs = arguments(), arguments()
    dates = cuda.to_device(ours[3])
    each(3)(*ours[:3], dates, *ours[4:])
    dates.copy_to_host(ours[3])
    for i in range(3):
        compute(i, *theirs)
    for mine, expected in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(mine, expected, strict=True)
    assert dates[0] == theirs[3][0]


def test_a_time_is_not_stored_in_another_unit():
    @cp.kernel
    def copy(source, target):
        target[0] = source[0]

    with pytest.raises(cp.CompileError, match=r"datetime64\[s\]"):
        copy(1)(np.zeros(1, "M8[D]"), np.zeros(1, "M8[s]"))


def test_reductions_that_pass_over_nan_and_zeros():
    def store(out, table):
        out[0], out[1], out[2] = np.nansum(table), np.nanprod(table[0]), np.nanmean(table)
        out[3], out[4], out[5] = np.nanmin(table), np.nanmax(table), np.count_nonzero(table)

    kernel = same_as_python(store, np.float32([[np.nan, 2, -3], [0, 8, np.nan]]), np.int8([[100, 100], [0, -5]]))
    with pytest.raises(ValueError, match="empty"):
        kernel[1, 1](np.zeros(6), np.zeros((2, 0), np.float32))
