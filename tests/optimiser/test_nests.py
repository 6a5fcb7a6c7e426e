"""Nests, neighbouring loops and indices in other spellings are shared, and give the bits that they give as written."""

import math
import re

import numpy as np
import pytest

import cudapy as cp
from shared_loops import assert_same_bits, both_ways, noise, shared

TILES = "tiles 4 8 2 2 4 1 1"
SWEPT = f"{TILES} swept"
ROWS = "rows 4 8 1 4 1"


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


def nearest_other(points, weights, labels):
    best, at = math.inf, -1
    for j in range(len(points)):
        if j == idx:
            continue
        squared = 0.0
        for axis in range(points.shape[1]):
            squared += (points[idx, axis] - points[j, axis]) ** 2
        if weights[j] * squared < best:
            best, at = weights[j] * squared, j
    labels[idx] = at


def test_a_search_over_inner_sums_keeps_the_first_of_equals():
    points, weights = noise(43, 13).round(), np.ones(43, "f4")
    points[[20, 30, 40]], points[7, 3] = points[5], np.nan
    squared = ((points[:, None] - points) ** 2).sum(2) + np.diag([np.inf] * 43)
    expected = np.nan_to_num(squared, nan=np.inf).argmin(1)
    expected[7] = -1
    assert shared(nearest_other, 43, [points, weights, np.zeros(43, "i4")], SWEPT).tolist() == expected.tolist()


def test_a_swept_loop_faults_as_written():
    outcome, _ = both_ways(nearest_other, 1, [noise(43, 13), np.ones(42, "f4"), np.zeros(43, "i4")], SWEPT)
    assert outcome.schedule == SWEPT
    assert isinstance(outcome.fault, IndexError)


def row_of_product(a, b, c):
    for j in range(b.shape[1]):
        for k in range(a.shape[1]):
            c[idx, j] += a[idx, k] * b[k, j]


def test_a_product_with_a_thread_for_each_row_is_tiled():
    a, b, c = noise(11, 23), noise(23, 37), noise(11, 37)
    assert_close(shared(row_of_product, 11, [a, b, c], SWEPT), c + a @ b)


def fed_back(a, b, out):
    total = 0.5
    for j in range(b.shape[1]):
        inner = 0.0
        for k in range(a.shape[1]):
            inner += a[idx, k] * b[k, j] * total
        total = inner / 8
    out[idx] = total


def test_an_inner_loop_that_needs_the_iteration_before_is_not_swept():
    outcome, _ = both_ways(fed_back, 11, [noise(11, 23), noise(23, 37), np.zeros(11, "f4")], SWEPT)
    assert not outcome.shares_loops


def seeded_from_the_first(a, b, c):
    first = c[idx, 0]
    for j in range(b.shape[1]):
        total = first
        for k in range(a.shape[1]):
            total += a[idx, k] * b[k, j]
        c[idx, j] = total


def test_a_value_that_is_read_before_a_swept_loop_outlives_its_element():
    a, b, c = noise(11, 23), noise(23, 37), noise(11, 37)
    _, arrays = both_ways(seeded_from_the_first, 11, [a, b, c], SWEPT)
    assert_close(arrays[-1], c[:, :1] + a @ b)


def correlation(samples, out):
    n = len(samples)
    left = right = 0.0
    for k in range(n):
        left += samples[k, idy]
        right += samples[k, idx]
    both = of_left = of_right = 0.0
    for k in range(n):
        x, y = samples[k, idy] - left / n, samples[k, idx] - right / n
        both += x * y
        of_left += x * x
        of_right += y * y
    out[idy, idx] = both / math.sqrt(of_left * of_right)


def test_the_means_of_a_correlation_are_found_once_for_a_row_or_column():
    samples = noise(37, 21)
    out = shared(correlation, (21, 21), [samples, np.zeros((21, 21), "f4")], f"{TILES} prefaced")
    assert_close(out, np.corrcoef(samples.T))


def two_products(a, b, c, d, out):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[idy, k] * b[k, idx]
    total = max(total, 0)
    for k in range(c.shape[1]):
        total += c[idy, k] * d[idx, k]
    out[idy, idx] = total


def test_a_loop_that_goes_on_from_another_is_tiled():
    a, b, c, d = noise(11, 23), noise(23, 20), noise(11, 12), noise(20, 12)
    out = shared(two_products, (20, 11), [a, b, c, d, np.zeros((11, 20), "f4")], "tiles 4 8 4 4 4 1 1 stages 2 chained")
    assert_close(out, np.maximum(a @ b, 0) + c @ d.T)


def test_the_report_of_a_chain_names_the_arrays_of_every_loop():
    arrays = [noise(11, 23), noise(23, 20), noise(11, 12), noise(20, 12), np.zeros((11, 20), "f4")]
    outcome, _ = both_ways(two_products, (20, 11), arrays, f"{TILES} chained")
    assert sorted(re.findall(r"the block loads `?(\w)`? once", outcome.report)) == list("abcd")


def pool(image, out):
    if idx < out.shape[2] and idy < out.shape[1]:
        best = -math.inf
        for dy in range(3):
            for dx in range(3):
                y, x = 2 * idy + dy - 1, 2 * idx + dx - 1
                if 0 <= y < image.shape[1] and 0 <= x < image.shape[2]:
                    best = max(best, image[idz, y, x])
        out[idz, idy, idx] = best


def pooled(image):
    padded = np.pad(image, [(0, 0), (1, 1), (1, 1)], constant_values=-np.inf)
    return np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ::2].max((3, 4))


def test_patches_reach_the_edges_of_small_planes():
    image, patches = noise(3, 9, 20), "patches 4 2 32 1 nested"
    assert_same_bits(shared(pool, (16, 8, 3), [image, np.zeros((3, 5, 10), "f4")], patches), pooled(image))
    outcome, _ = both_ways(pool, (1, 1, 4), [image, np.zeros((4, 5, 10), "f4")], patches)
    assert isinstance(outcome.fault, IndexError)


def test_a_large_launch_leaves_out_only_the_threads_that_its_guard_stops():
    image, out = noise(1024, 9, 20), np.zeros((1024, 5, 10), "f4")
    cp.compile(pool)(32, 8, 1024)(image, out)
    assert_same_bits(out, pooled(image))
    out[...] = 0
    cp.compile(pool)(7, 40, 1024)(image, out)
    assert_same_bits(out, np.where(np.arange(10) < 7, pooled(image), 0))


def flat_batches(a, b, c):
    height, width = c.shape[1:]
    batch = idx // (height * width)
    rest = idx - batch * height * width
    i, j = rest // width, idx % width
    total = 0.0
    for k in range(a.shape[2]):
        total += a[batch, i, k] * b[batch, j, k]
    c[batch, i, j] = total


def test_the_digits_of_a_flat_index_are_axes_however_they_are_found():
    a, b, c = noise(3, 11, 23), noise(3, 19, 23), np.zeros((3, 11, 19), "f4")
    assert_close(shared(flat_batches, c.size, [a, b, c], TILES), a @ b.transpose(0, 2, 1))
    outcome, _ = both_ways(flat_batches, 1, [a, b, c[:, :0]], TILES)
    assert isinstance(outcome.fault, ZeroDivisionError)


def centre_planes(a, out):
    total = 0.0
    for i in range(a.shape[1]):
        for j in range(a.shape[2]):
            total += a[idx, i, j]
    for i in range(a.shape[1]):
        for j in range(a.shape[2]):
            out[idx, i, j] = a[idx, i, j] - total


@pytest.mark.parametrize("padding", [0, 1])
def test_loops_over_a_plane_are_one_where_its_rows_have_no_gap(padding):
    a = noise(5, 6, 12)
    outcome, (_, out) = both_ways(centre_planes, 5, [a, np.zeros((5, 6, 12 + padding), "f4")], ROWS)
    assert outcome.schedule == ROWS
    assert outcome.report.count("count as one") == 2 - padding
    assert_close(out[..., :12], a - a.sum((1, 2), keepdims=True))


def spread_rows(a, out, pitch):
    for i in range(a.shape[1]):
        for j in range(a.shape[2]):
            out[idx, i * pitch + j] = a[idx, i, j]


def test_nested_stores_that_overlap_keep_their_order():
    a = noise(5, 6, 12)
    out = shared(spread_rows, 5, [a, np.zeros((5, 62), "f4"), 10], ROWS)
    assert_same_bits(out[:, :60], a[..., :10].reshape(5, 60))


def trailing_sums(x, width, out):
    total = 0.0
    for k in range(max(0, idx - width + 1), idx + 1):
        total += x[k]
    out[idx] = total


def test_a_window_that_is_cut_off_at_the_edge_slides():
    x = noise(300)
    assert_close(
        shared(trailing_sums, 300, [x, 21, np.zeros(300, "f4")], "windows 1 4 32 4 1"), np.convolve(x, [1] * 21)[:300]
    )


@pytest.mark.parametrize(
    ("reach", "argument"),
    [(lambda w: w if w > 0 else 10**9, 0), (lambda w: 1 << w, 29), (lambda w: abs(w), 10**9), (lambda w: -w, -(10**9))],
    ids=["choice", "shift", "abs", "negative"],
)
def test_a_window_that_may_be_huge_is_not_widened(reach, argument):
    def running_sums(x, width, out):
        total = 0.0
        for k in range(max(0, idx - reach(width)), idx + 1):
            total += x[k]
        out[idx] = total

    x = noise(300)
    outcome, (*_, out) = both_ways(running_sums, 300, [x, argument, np.zeros(300, "f4")], "windows 1 4 32 4 1")
    assert not outcome.shares_loops
    assert_close(out, np.cumsum(x))


def settled_limit(x, n, out):
    for _ in range(15):
        n = min(n, n // 2 + 20)
        n = max(n, n // 3 + 1)
    total = 0.0
    for k in range(n):
        total += x[idx, k]
    out[idx] = total


def test_a_limit_may_use_each_of_many_steps_twice():
    x = noise(5, 64)
    assert_close(shared(settled_limit, 5, [x, 60, np.zeros(5, "f4")], ROWS), x[:, :40].sum(1))


def byte_product(a, b, c):
    total = -7
    for k in range(a.shape[1]):
        total += a[idy, k] * b[k, idx]
    c[idy, idx] = total


@pytest.mark.parametrize(
    ("schedule", "types", "sizes"),
    [
        ("narrow 1 1 64 3 1 hopper", ("i1", "u1"), (72, 80, 272)),
        ("narrow 1 2 64 2 1", ("u1", "i1"), (67, 35, 131)),
    ],
)
def test_products_of_bytes_are_exact_on_the_matrix_units(schedule, types, sizes):
    m, n, k = sizes
    if (
        "hopper" in schedule
        and cp.current_device() != "cpu"
        and cp.cuda.get_current_device().compute_capability != (9, 0)
    ):
        pytest.skip("needs a Hopper GPU, or the CPU device")
    a, b = (
        (noise(*shape) * 64).astype("i2").astype(dtype) for shape, dtype in zip([(m, k), (k, n)], types, strict=True)
    )
    c = shared(byte_product, (n, m), [a, b, np.zeros((m, n), "i8")], schedule)
    np.testing.assert_array_equal(c, a.astype("i8") @ b - 7)


def restores_its_level(x, y):
    level, total = x[idx, 0, 0], 0.0
    for j in range(x.shape[1]):
        saved = level
        for k in range(x.shape[2] - 1):
            level += x[idx, j, k]
            total += level
        level = saved
    y[idx] = total


def restores_in_a_branch(x, y):
    level, total = x[idx, 0, 0], 0.0
    for j in range(x.shape[1]):
        if x[idx, j, 0] > 0:
            saved = level
            for k in range(x.shape[2] - 1):
                level += x[idx, j, k]
                total += level
            level = saved
    y[idx] = total


@pytest.mark.parametrize("function", [restores_its_level, restores_in_a_branch])
def test_a_value_that_the_outer_loop_restores_still_changes_in_the_inner(function):
    _, arrays = both_ways(function, 9, [np.ones((9, 70, 71), "f4"), np.zeros(9, "f4")], ROWS)
    assert arrays[-1].tolist() == [70 * sum(range(2, 72))] * 9


def test_stores_at_a_step_that_wraps_keep_their_order():
    def strided(x, step, y):
        for k in range(x.shape[1]):
            place = k * step[0]
            if 0 <= place < y.shape[1]:
                y[idx, place] = x[idx, k]

    x = np.tile(np.arange(696, dtype="f4"), (9, 1))
    _, arrays = both_ways(strided, 9, [x, np.array([2**62]), np.zeros((9, 4), "f4")], ROWS)
    assert arrays[-1][:, 0].tolist() == [692] * 9
