"""With `reorder=True` sums are shared among lanes, blocks and the matrix units. Whole numbers make any order exact."""

import functools
import math

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda
from shared_loops import assert_same_bits, both_ways, shared

reordering = functools.partial(cp.compile, reorder=True)

ROW_SCHEDULES = [
    "rows 8 4 1 4 1",
    "rows 4 2 4 4 1 parts 4",
    "rows 1 16 2 4 1 copies 2 parts 2",
    "rows 16 1 2 4 1 whole",
]


def whole_numbers(*shape, dtype="f4"):
    return np.random.default_rng(math.prod(shape)).integers(-3, 4, shape).astype(dtype)


def centre(x, means, y):
    total = 0.0
    top = x[idx, 0]
    for j in range(1, x.shape[1]):
        top = max(top, x[idx, j])
    for j in range(x.shape[1]):
        total += (x[idx, j] - top) * x[idx, j]
    means[idx] = total
    for j in range(x.shape[1]):
        y[idx, j] = x[idx, j] - total


@pytest.mark.parametrize("schedule", ROW_SCHEDULES)
def test_three_loops_over_a_row(schedule):
    x = whole_numbers(13, 100)
    y = shared(centre, (13,), [x, np.zeros(13, "f4"), np.zeros_like(x)], schedule, reordering)
    np.testing.assert_array_equal(y, x - ((x - x.max(1, keepdims=True)) * x).sum(1, keepdims=True))


def test_a_row_that_is_longer_than_a_whole_chunk_runs_as_written():
    x = whole_numbers(5, 129)
    shared(centre, (5,), [x, np.zeros(5, "f4"), np.zeros_like(x)], "rows 16 1 2 4 1 whole", reordering)


def exact_folds(x, n, out):
    count, bits, best, at, last = 0, 0, x[idx, 0], 0, -1
    for j in range(x.shape[1]):
        count += n[idx, j]
        bits ^= n[idx, j] + j
        if x[idx, j] >= best or x[idx, j] != x[idx, j]:
            best, at = x[idx, j], j
        if n[idx, j] == 3:
            last = j
    out[idx, 0], out[idx, 1], out[idx, 2], out[idx, 3] = count, bits, at, last


@pytest.mark.parametrize("schedule", ROW_SCHEDULES)
def test_integer_totals_and_selections_are_shared_out_by_default(schedule):
    x = whole_numbers(7, 70)
    x[1, 0] = x[2, 30] = x[2, 50] = np.nan
    outcome, _ = both_ways(exact_folds, (7,), [x, whole_numbers(7, 70, dtype="i4"), np.zeros((7, 4), "i8")], schedule)
    assert outcome.schedule == schedule
    assert "share out the iterations" in outcome.report


def sparse_rows(starts, columns, x, y):
    total = 0.0
    for p in range(starts[idx], starts[idx + 1]):
        total += x[columns[p]] * 0.5
    y[idx] = total


@pytest.mark.parametrize("compiler", [cp.compile, reordering])
def test_a_warp_takes_the_long_sparse_rows(compiler):
    starts = np.cumsum([0, 3, 500, 0, 65, 64, 1, 200, 7, 9, 300]).astype("i4")
    columns = np.random.default_rng(0).integers(0, 50, starts[-1]).astype("i4")
    arguments = [starts, columns, whole_numbers(50), np.zeros(10, "f4")]
    shared(sparse_rows, (10,), arguments, "rows 4 16 1 4 1 long 4", compiler)
    columns[400] = 50
    assert both_ways(sparse_rows, (10,), arguments, "rows 4 16 1 4 1 long 4", compiler)[0].fault.thread[0] == 1


def product(a, b, bias, c):
    j, i = cuda.grid(2)
    if i < c.shape[0] and j < c.shape[1]:
        total = cp.float32(bias[j])
        for k in range(a.shape[1]):
            total -= a[i, k] * b[k, j]
        c[i, j] = max(total, 0)


@pytest.mark.parametrize(
    ("schedule", "order", "sizes"),
    [
        ("narrow 1 1 64 4 1 hopper", "CC", (72, 80, 200)),
        ("narrow 2 1 256 4 1 hopper", "CF", (136, 264, 328)),
        ("narrow 1 2 128 3 1 hopper", "FC", (136, 136, 72)),
        ("narrow 1 2 128 3 1", "FF", (72, 136, 136)),
        ("narrow 2 1 64 2 1", "CC", (67, 35, 131)),
        ("narrow 1 1 64 3 1 parts 2", "CF", (24, 16, 200)),
        ("tiles 4 8 2 2 4 1 1 parts 4", "CC", (11, 19, 37)),
    ],
)
def test_products_of_halves(schedule, order, sizes):
    m, n, k = sizes
    if "hopper" in schedule and cp.current_device() != "cpu" and cuda.get_current_device().compute_capability != (9, 0):
        pytest.skip("needs a Hopper GPU, or the CPU device")
    a, b, bias = whole_numbers(m, k, dtype="f2"), whole_numbers(k, n, dtype="f2"), whole_numbers(n)

    turns_a, turns_b = (letter == "F" for letter in order)

    def transposing(a, b, bias, c):
        product(a.T if turns_a else a, b.T if turns_b else b, bias, c)

    stored = [np.ascontiguousarray(x.T if letter == "F" else x) for x, letter in zip((a, b), order, strict=True)]
    c = shared(transposing, (n + 3, m + 2), [*stored, bias, np.zeros((m, n), "f4")], schedule, reordering)
    np.testing.assert_array_equal(c, np.maximum(bias - a.astype("f4") @ b.astype("f4"), 0))


def convolve(x, w, y):
    total = cp.float32(0)
    for c in range(x.shape[0]):
        for p in range(3):
            if 0 <= idx + p - 1 < x.shape[1]:
                total += x[c, idx + p - 1] * w[idy, c, p]
    y[idy, idx] = total


def test_a_guard_keeps_an_infinite_weight_from_the_padding():
    x, w = whole_numbers(25, 40, dtype="f2"), whole_numbers(20, 25, 3, dtype="f2")
    w[3, 7, 0] = np.inf
    y = shared(convolve, (40, 20), [x, w, np.zeros((20, 40), "f4")], "narrow 1 1 64 2 1 nested", reordering)
    assert np.isfinite(y[3, 0])


def row_sums(x, y):
    total = 0.0
    for j in range(x.shape[1]):
        total += x[idx, j]
    y[idx] = total


def test_the_report_says_where_reorder_would_help():
    arguments = np.zeros((4, 1 << 20), "f4"), np.zeros(4, "f4")
    line = row_sums.__code__.co_firstlineno + 2
    assert f"line {line}: with `reorder=True`" in cp.compile(row_sums).inspect(*arguments, threads=4).report
    report = reordering(row_sums).inspect(*arguments, threads=4).report
    assert "parts" in report
    assert "reorder" not in report


def test_a_split_launch_repeats_in_a_graph():
    x, y = cp.CudaArray(np.random.default_rng(0).random((2, 1 << 17), "f4")), cp.zeros(2, cp.float32)
    kernel = reordering(row_sums)
    kernel(2)(x, y)
    first = y.toHost()
    np.testing.assert_allclose(first, x.toHost().sum(1, "f8"), rtol=1e-4)
    with cp.Graph() as graph:
        kernel(2)(x, y)
    y[...] = 0
    graph.launch()
    assert_same_bits(y.toHost(), first)


def pull(x, y):
    r2 = x[idx] * x[idx] + 1
    y[idx] = x[idx] / (r2 * math.sqrt(r2))


def test_fastmath_divides_by_a_root_with_rsqrt():
    x, y = np.linspace(1, 9, 50, dtype="f4"), np.zeros(50, "f4")
    kernel = cp.compile(pull, fastmath=True)
    kernel(50)(x, y)
    np.testing.assert_allclose(y, x / (x * x + 1) ** 1.5, rtol=1e-5)
    assert "rsqrtf(" in kernel.inspect(x, y).cuda
    assert "rsqrtf(" not in reordering(pull).inspect(x, y).cuda


def convolve_channels_last(x, w, y):
    total = cp.float32(0)
    for p in range(3):
        if 0 <= idy + p - 1 < len(x):
            for c in range(x.shape[1]):
                total += x[idy + p - 1, c] * w[idx, p, c]
    y[idy, idx] = total


@pytest.mark.parametrize("channels", [48, 12])
def test_a_padded_convolution_with_its_channels_last(channels):
    x, w = whole_numbers(70, channels, dtype="f2"), whole_numbers(24, 3, channels, dtype="f2")
    arguments = [x, w, np.zeros((70, 24), "f4")]
    y = shared(convolve_channels_last, (24, 70), arguments, "narrow 1 1 64 2 1 nested", reordering)
    padded = np.pad(x.astype("f4"), [(1, 1), (0, 0)])
    np.testing.assert_array_equal(y, sum(padded[p : p + 70] @ w[:, p].T for p in range(3)))


def test_reorder_keeps_a_complex_product_on_its_side_of_a_branch_cut():
    @cp.kernel(reorder=True)
    def root_of_opposite(z):
        z[idx] = np.sqrt(z[idx] * -1.0)

    z = np.array([4 + 0j])
    expected = np.sqrt(z * -1.0)
    root_of_opposite(1)(z)
    assert z.tolist() == expected.tolist() == [2j]


def test_fastmath_keeps_a_whole_quotient_of_integers():
    @cp.kernel(fastmath=True)
    def rows_of(out, width):
        out[idx, 0] = int(idx / 49)
        out[idx, 1] = int(idx / width) + int((idx + 1) / width)

    out, places = np.zeros((5000, 2), int), np.arange(5000)
    rows_of(5000)(out, 49)
    assert out.T.tolist() == [(places // 49).tolist(), (places // 49 + (places + 1) // 49).tolist()]
