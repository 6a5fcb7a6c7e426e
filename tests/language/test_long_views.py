"""Expressions on views of any length become loops."""

import math
import re

import numpy as np
import pytest

import cudapy as cp
from optimize_mode import optimize


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def test_reductions_and_stores(like_python):
    def centred(v):
        return v - v.mean()

    def work(x, pts, columns, out, numbers):
        d = centred(x[0])
        d /= d.std()
        out[0] = d * np.arange(len(d)) + np.ones_like(d)
        out[1] = np.linalg.norm(pts - pts[3], axis=1)
        out[2] = pts @ np.array([1.0, 2.0, 3.0]) + x[1][columns]
        out[3, 1:] = d[1:] - d[:-1]
        out[3] += np.where(d > 0, d, x.T.max(axis=1))
        numbers[:3] = (pts * d[:, None]).sum(axis=0)
        numbers[3:] = d @ x[1], d[5], d.argmin(), sum(v * v for v in d), (x * 2).var(), (d > 9).any()

    arrays = noise(2, 50), noise(50, 3), np.arange(50)[::-1] % 7, np.zeros((4, 50)), np.zeros(9)
    like_python(work, *arrays, rtol=1e-12)


def test_stores_into_what_is_read(like_python):
    def in_place(m):
        m[0] = np.exp(m[0] - m[0].max())
        m[:, 0] = m[:, 1] * 2
        m[1, :-1] = m[1, 1:] + 1
        row = m[2]
        row[row < 0] = 0
        row *= row

    like_python(in_place, noise(20, 30), rtol=1e-12)


def test_what_only_the_launch_can_tell():
    @cp.kernel
    def mirrored(x, y):
        y[:] = x[::-1] * 2

    @cp.kernel
    def twice(x, y, out):
        e = x * 2
        y[:] = e
        out[0] = e.sum()

    x = noise(40)
    with pytest.raises(ValueError, match="overlaps the view"):
        mirrored(1)(x, x)
    with pytest.raises(ValueError, match="comes from `x` after a store to `y`"):
        twice(1)(x, x, np.zeros(1))
    with pytest.raises(ValueError, match="could not broadcast"):
        mirrored(1)(x, np.zeros(41))


def test_nan_wins_as_in_numpy(like_python):
    def extremes(x, out):
        out[:] = x.max(), (x * 1).min(), x.argmax(), x.argmin()

    x = noise(40)
    like_python(extremes, x, np.zeros(4))
    x[[7, 20]] = np.nan
    like_python(extremes, x, np.zeros(4))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_long_sums_are_as_accurate_as_numpys(results, dtype):
    def add(x, out):
        out[0] = (x * 1).sum()

    x = np.full(1_000_000, 0.1, dtype)
    assert results(add, x, count=1) == pytest.approx([math.fsum(x.tolist())], rel=2 * float(np.finfo(dtype).eps), abs=0)


def softmax(x, y):
    e = np.exp(x[idx] - x[idx].max())
    y[idx] = e / e.sum()


def softmax_by_loops(x, y):
    top, total = x[idx, 0], 0.0
    for v in x[idx]:
        top = max(top, v)
    for v in x[idx]:
        total += math.exp(v - top)
    for k, v in enumerate(x[idx]):
        y[idx, k] = math.exp(v - top) / total


@pytest.mark.nvrtc
@pytest.mark.parametrize("reorder", [False, True])
def test_rows_are_shared_among_lanes_as_those_of_loops_are(reorder):
    x, y = np.zeros((2, 4096, 1024), np.float32)
    reports = [cp.compile(f, reorder=reorder).inspect(x, y, threads=4096).report for f in (softmax, softmax_by_loops)]
    by_views, by_loops = (re.search("schedule: rows .*", report)[0] for report in reports)
    assert by_views == by_loops
    assert ("reorder" in reports[0]) != reorder


def test_lanes_that_share_a_row_change_no_bit():
    def measure(x, out):
        out[idx] = x[idx].sum(), x[idx].max(), x[idx].argmin()

    x = noise(8, 1000).astype(np.float32)
    x[0, [300, 900]] = np.nan
    results = np.zeros((2, 8, 3), np.float32)
    for mode, out in zip(("off", "always"), results, strict=True):
        with optimize(mode):
            cp.compile(measure)(8)(x, out)
    np.testing.assert_array_equal(*results)
    np.testing.assert_allclose(results[1].T, [x.sum(axis=1), x.max(axis=1), x.argmin(axis=1)], atol=1e-4)


@pytest.mark.parametrize("is_copied", [False, True])
def test_a_row_of_an_expression_cannot_miss_a_change_to_the_whole(like_python, is_copied):
    def centre(a, out):
        e = a * 2
        first = e[0].copy() if is_copied else e[0]
        e -= e[2]
        out[:] = first + e[1]

    arguments = np.arange(300.0).reshape(100, 3), np.zeros(3)
    if is_copied:
        like_python(centre, *arguments)
    else:
        with pytest.raises(cp.CompileError, match="copy"):
            cp.compile(centre)(1)(*arguments)
