"""Loops in the usual spellings are shared among real threads, and give the bits that they give as written."""

import functools
import math

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda
from optimize_mode import optimize
from shared_loops import assert_same_bits, both_ways, forcing, launch, noise, shared

TILES = "tiles 4 8 2 2 4 1 1"
ROWS = "rows 4 8 1 4 1"
BLOCK_ROWS = "rows 4 4 4 4 1"
H, W, N = 11, 19, 23


def awkward(*shape):
    """Full of ties and of both zeros, with a NaN at the start of one row, in the middle of one, and all along one."""
    values = np.random.default_rng(1).choice(np.float32([0.0, -0.0, 0.0, -0.0, 1.5, 0.25]), shape)
    values[1, 0] = values[2, shape[1] // 2] = values[3] = np.nan
    values[4, -1] = -1
    return values


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


def product(a, b, c):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[idy, k] * b[k, idx]
    c[idy, idx] = total


def left_transposed_in_memory(a, b, c):
    i, j = cuda.grid(2)
    if i < c.shape[0] and j < c.shape[1]:
        for k in range(a.shape[0]):
            c[i, j] += a[k, i] * b[k, j]


def lower_triangle(a, b, c):
    if idx > idy:
        return
    total = 0.0
    for k in range(a.shape[1]):
        total += a[idy, k] * b[idx, k]
    c[idy, idx] = total


def flat_product(a, b, c, w, n):
    i, j = idx // w, idx % w
    total = 0.0
    for k in range(n):
        total += a[i * n + k] * b[k * w + j]
    c[idx] = total


def dot(x, y):
    total = 0.0
    for k in range(len(x)):
        total += x[k] * y[k]
    return total


def batched_layer(a, b, bias, c):
    c[idz, idy, idx] = max(dot(a[idz, idy], b[idz, :, idx]) + bias[idx], 0.0)


def cheapest_stop(a, b, stops, costs):
    best, at = math.inf, -1
    for k in range(a.shape[1] - 1, -1, -1):
        cost = a[idy, k] * b[idx, k]
        if cost < best:
            best, at = cost, k
    costs[idy, idx] = best
    stops[idy, idx] = at


def convolution(image, weights, out):
    channels, height, width = image.shape
    size = weights.shape[2]
    total = 0.0
    for c in range(channels):
        for dy in range(size):
            for dx in range(size):
                y, x = idy + dy - size // 2, idx + dx - size // 2
                if 0 <= y < height and 0 <= x < width:
                    total += image[c, y, x] * weights[idz, c, dy, dx]
    out[idz, idy, idx] = total


def convolution_3x3(image, weights, out):
    total = 0.0
    for c in range(image.shape[0]):
        for dy in range(3):
            for dx in range(3):
                total += image[c, idy + dy, idx + dx] * weights[idz, c, dy, dx]
    out[idz, idy, idx] = total


def correlated(image, weights):
    windows = np.lib.stride_tricks.sliding_window_view(image, weights.shape[2:], (1, 2))
    return np.einsum("cyxij,fcij->fyx", windows, weights)


@pytest.mark.parametrize("dtype", ["f2", "c8", "i8"])
def test_a_product_is_tiled(dtype):
    a, b = ((noise(*shape) * (2 + 1j if dtype == "c8" else 2)).astype(dtype) for shape in [(H, N), (N, W)])
    c = shared(product, (W, H), [a, b, np.ones((H, W), "c16" if dtype == "c8" else "f8")], TILES)
    assert_close(c, a.astype(c.dtype) @ b)


def widest_path(a, b, c):
    widest = 0.0
    for k in range(a.shape[1]):
        widest = max(widest, min(a[idy, k], b[k, idx]))
    c[idy, idx] = widest


def test_a_tiled_maximum_passes_over_a_signalling_nan():
    a, b = noise(H, N), noise(N, W)
    a.view("u4")[:, -1] = 0x7F800001
    expected = np.minimum(a[:, :-1, None], b[:-1]).max(1, initial=0)
    assert_same_bits(shared(widest_path, (W, H), [a, b, np.ones((H, W), "f4")], TILES), expected)


def test_a_float64_product_runs_on_the_matrix_units():
    a, b = noise(H, N, dtype="f8"), noise(N, W, dtype="f8")
    a[1, 2], a[3], b[5, 6] = np.nan, -0.0, np.inf
    with np.errstate(invalid="ignore"):
        assert_close(shared(product, (W, H), [a, b, np.ones((H, W))], "matrix 8 4 2 2 8 4 1"), a @ b)


def test_an_unchecked_sum_in_memory_is_tiled_with_surplus_threads():
    a, b, c = noise(N, H), noise(N, W), noise(H, W)
    unchecked = functools.partial(cp.compile, checked=False)
    assert_close(shared(left_transposed_in_memory, (16, 32), [a, b, c], TILES, unchecked), c + a.T @ b)


def test_a_kernel_for_numba_is_tiled():
    a, b, c = noise(N, H), noise(N, W), noise(H, W)
    expected = c + a.T @ b
    plain = c.copy()
    for target, mode in [(plain, "off"), (c, "always")]:
        with forcing(TILES), optimize(mode):
            kernel = cuda.jit(left_transposed_in_memory)
            kernel[(2, 3), (8, 8)](a, b, target)
            report = kernel.inspect(a, b, target, threads=(16, 24)).report
    assert f"schedule: {TILES}" in report
    assert_same_bits(c, plain)
    assert_close(c, expected)


def test_operands_with_negative_and_zero_strides_are_shared():
    a, b, c = noise(H, N), np.broadcast_to(noise(W), (N, W)), np.ones((H, W), "f4")
    outcome = launch(cp.compile(product), (W, H), [cp.CudaArray(a)[::-1, ::-1], b, c], ROWS)
    assert outcome.schedule == ROWS
    assert_close(c, a[::-1, ::-1] @ b)


def test_a_triangle_of_an_array_with_itself_is_tiled():
    a, c = noise(W, 24), np.ones((W, W), "f4")
    expected = np.where(np.tri(W, dtype=bool), a @ a.T, 1)
    assert_close(shared(lower_triangle, (W, W), [a, a, c], TILES), expected)


def test_flat_indices_are_tiled():
    a, b = noise(H, N), noise(N, W)
    c = shared(flat_product, H * W - 3, [a.ravel(), b.ravel(), np.ones(H * W, "f4"), W, N], TILES)
    assert_close(c, [*(a @ b).ravel()[:-3], 1, 1, 1])


@pytest.mark.parametrize("w, error", [(0, ZeroDivisionError), (-2, IndexError)])
def test_flat_indices_fault_as_written_if_the_width_is_not_positive(w, error):
    outcome, _ = both_ways(flat_product, 1, [noise(N), noise(5), np.ones(1, "f4"), w, N], TILES)
    assert outcome.schedule == TILES
    assert isinstance(outcome.fault, error)


def test_a_helper_with_a_batch_axis_and_an_epilogue_is_tiled():
    a, b, bias = noise(3, H, N), noise(3, N, W), noise(W)
    c = shared(batched_layer, (W, H, 3), [a, b, bias, np.ones((3, H, W), "f4")], TILES)
    assert_close(c, np.maximum(a @ b + bias, 0))


@pytest.mark.parametrize("schedule", [TILES, BLOCK_ROWS])
def test_a_running_minimum_keeps_the_first_of_equals_and_passes_over_nan(schedule):
    a, b = awkward(H, 75), awkward(W, 75)
    arguments = [a, b, np.zeros((H, W), "i4"), np.zeros((H, W), "f4")]
    outcome, (_, _, stops, costs) = both_ways(cheapest_stop, (W, H), arguments, schedule)
    assert outcome.schedule == schedule
    for i, j in np.ndindex(H, W):
        offers = [(np.inf, -1), *reversed([(cost, k) for k, cost in enumerate(a[i] * b[j])])]
        cost, stop = min(offers, key=lambda offer: offer[0])
        assert (costs[i, j].tobytes(), stops[i, j]) == (np.float32(cost).tobytes(), stop)


def test_a_padded_convolution_whose_window_is_known_at_launch_is_tiled():
    image, weights = noise(3, 6, 7), noise(9, 3, 5, 5)
    out = shared(convolution, (7, 6, 9), [image, weights, np.ones((9, 6, 7), "f4")], TILES)
    assert_close(out, correlated(np.pad(image, [(0, 0), (2, 2), (2, 2)]), weights))


def test_a_convolution_with_a_fixed_window_is_tiled():
    image, weights = noise(5, 7, 8), noise(9, 5, 3, 3)
    out = shared(convolution_3x3, (6, 5, 9), [image, weights, np.ones((9, 5, 6), "f4")], "tiles 4 8 1 2 2 1 1")
    assert_close(out, correlated(image, weights))


def softmax(a, out):
    top = -math.inf
    for k in range(a.shape[1]):
        top = max(top, a[idx, k])
    total = 0.0
    for k in range(a.shape[1]):
        total += math.exp(a[idx, k] - top)
    for k in range(a.shape[1]):
        out[idx, k] = math.exp(a[idx, k] - top) / total


def extremes(a, out):
    low = high = a[idx, 0]
    at = 0
    for k in range(1, a.shape[1]):
        high = max(high, a[idx, k])
        if a[idx, k] < low:
            low, at = a[idx, k], k
    out[idx, 0], out[idx, 1], out[idx, 2] = low, high, at


def normalise(a):
    total = 0.0
    for k in range(a.shape[1]):
        total += abs(a[idx, k])
    for k in range(a.shape[1]):
        a[idx, k] = a[idx, k] / total


def running_sum(a, out):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[idx, k]
        out[idx, k] = total


def column_sums(a, out):
    if idx < a.shape[1]:
        total = 0.0
        for k in range(a.shape[0]):
            total += a[k, idx]
        out[idx] = total


def sparse_rows(starts, columns, values, x, y):
    total = 0.0
    for k in range(starts[idx], starts[idx + 1]):
        total += values[k] * x[columns[k]]
    y[idx] = total


def sparse_matrix():
    lengths = [3, 0, 70, 1, 16, 0, 17, 5, 33, 2, 0]
    starts = np.cumsum([0, *lengths], dtype="i4")
    columns = np.random.default_rng(2).integers(-W, W, starts[-1], "i4")
    return starts, columns, noise(starts[-1]), noise(W), np.ones(len(lengths), "f4")


@pytest.mark.parametrize("schedule, in_place", [(ROWS, False), (BLOCK_ROWS, True)])
def test_three_loops_over_one_row_are_shared(schedule, in_place):
    a = noise(H, 148 if in_place else 75)
    a[2, 40] = np.nan
    out = shared(softmax, H, [a, a if in_place else np.ones_like(a)], schedule)
    assert_close(out, np.exp(a) / np.exp(a).sum(1, keepdims=True))


@pytest.mark.parametrize("dtype", ["f4", "i1"])
def test_the_extremes_of_a_row_are_found_in_any_order(dtype):
    a = awkward(H, 76) if dtype == "f4" else (noise(H, 80) * 3).astype(dtype)
    outcome, (_, out) = both_ways(extremes, H, [a, np.ones((H, 3), "f4")], BLOCK_ROWS)
    assert outcome.schedule == BLOCK_ROWS
    assert "they share out the iterations" in outcome.report
    assert_same_bits(out, np.float32([(min(row), max(row), min(range(len(row)), key=row.item)) for row in a]))


@pytest.mark.parametrize("dtype", ["f8", "c8"])
def test_rows_are_changed_in_place(dtype):
    a = noise(H, 37, dtype=dtype) * (1 - 2j if dtype == "c8" else 1)
    assert_close(shared(normalise, H, [a], ROWS), a / abs(a).sum(1, keepdims=True))


def test_a_running_sum_is_stored_in_its_order():
    a = noise(H, 148)
    a[0], a[1, 90] = -0.0, np.nan
    assert_same_bits(shared(running_sum, H, [a, np.ones_like(a)], BLOCK_ROWS), np.cumsum(a, 1) + np.float32(0))


def test_columns_are_summed_in_their_order():
    a = noise(75, W)
    assert_same_bits(shared(column_sums, 32, [a, np.ones(W, "f4")], "rows 1 8 4 4 1"), np.cumsum(a, 0)[-1])


def test_sparse_rows_are_shared():
    starts, columns, values, x, y = sparse_matrix()
    expected = [(values * x[columns])[first:last].sum() for first, last in zip(starts, starts[1:])]
    assert_close(shared(sparse_rows, len(y), [starts, columns, values, x, y], ROWS), expected)


def test_a_sparse_row_raises_for_its_first_bad_column():
    starts, columns, values, x, y = sparse_matrix()
    columns[40:42] = 2_000_000_000, -W - 1
    outcome, arrays = both_ways(sparse_rows, len(y), [starts, columns, values, x, y], ROWS)
    assert outcome.schedule == ROWS
    assert isinstance(outcome.fault, IndexError)
    assert "2000000000" in str(outcome.fault)
    assert outcome.fault.thread == (2, 0, 0)
    assert arrays[-1][2] == 1


def test_a_row_that_is_too_short_keeps_the_stores_before_its_fault():
    a = noise(1, 40)
    outcome, (_, out) = both_ways(running_sum, 1, [a, np.ones((1, 39), "f4")], ROWS)
    assert outcome.schedule == ROWS
    assert isinstance(outcome.fault, IndexError)
    assert_same_bits(out, np.cumsum(a, 1)[:, :39])


def strided_columns(a, out):
    for j in range(cuda.grid(1), len(out), cuda.gridsize(1)):
        total = 0.0
        for i in range(a.shape[0]):
            total += a[i, j]
        out[j] = total


def test_a_loop_inside_a_grid_stride_loop_is_shared():
    a = noise(N, 70)
    assert_same_bits(shared(strided_columns, 32, [a, np.zeros(70, "f4")], BLOCK_ROWS), np.cumsum(a, 0)[-1])
    outcome, _ = both_ways(strided_columns, 32, [a, np.zeros(71, "f4")], BLOCK_ROWS)
    assert isinstance(outcome.fault, IndexError)


def sums_by_while(starts, values, out):
    total, at = 0.0, starts[idx]
    while at < starts[idx + 1]:
        total += values[at]
        at += 1
    out[idx] = total


def test_a_while_loop_whose_limit_is_loaded_is_shared():
    arguments = [np.int32([0, 0, 40, 43]), np.arange(43, dtype="f4"), np.zeros(4, "f4")]
    assert shared(sums_by_while, 3, arguments, ROWS).tolist() == [0, 780, 123, 0]
    assert isinstance(both_ways(sums_by_while, 4, arguments, ROWS)[0].fault, IndexError)


def gathered_product(picks, a, b, c):
    total = 0.0
    for k in range(picks.shape[1]):
        total += a[picks[idy, k]] * b[k, idx]
    c[idy, idx] = total


def test_a_tiled_loop_keeps_its_check_on_data():
    picks, a, b = np.arange(H * N).reshape(H, N) % 50 - 25, noise(30), noise(N, W)
    assert_close(shared(gathered_product, (W, H), [picks, a, b, np.zeros((H, W), "f4")], TILES), a[picks] @ b)
    picks[7, 20] = 30
    outcome, _ = both_ways(gathered_product, (1, H), [picks, a, b, np.zeros((H, W), "f4")], TILES)
    assert outcome.schedule == TILES
    assert isinstance(outcome.fault, IndexError)


def recurrence(a):
    for k in range(1, a.shape[1]):
        a[idx, k] = a[idx, k] + a[idx, k - 1]


def sum_until_negative(a):
    total = 0.0
    for k in range(a.shape[1]):
        if a[idx, k] < 0:
            break
        total += a[idx, k]
    a[idx, 0] = total


def halve_until_small(a):
    x = a[idx, 3]
    while x > 3:
        x /= 2
    a[idx, 0] = x


@pytest.mark.parametrize(
    "function, reason, expected",
    [
        (halve_until_small, "its number of iterations is not known when it starts", [2, 2, -4, 8]),
        (recurrence, "one iteration may use an element of `a` that another writes", [1, 3, -1, 7]),
        (sum_until_negative, "threads may leave it early", [3, 2, -4, 8]),
    ],
)
def test_a_loop_that_cannot_be_shared_says_why(function, reason, expected):
    outcome, (a,) = both_ways(function, 2, [np.float32([[1, 2, -4, 8, 0]] * 2)], ROWS)
    assert not outcome.shares_loops
    assert reason in outcome.report
    assert a[1, :4].tolist() == expected


def test_overlapping_arguments_are_declined():
    whole = cp.CudaArray(np.ones((2, 21), "f4"))
    outcome = launch(cp.compile(running_sum), 2, [whole[:, :-1], whole[:, 1:]], ROWS)
    assert not outcome.shares_loops
    assert "overlaps another argument" in outcome.report
    assert whole.toHost()[1].tolist() == [1, *(2**k for k in range(20))]


def lower_product(a, b, c):
    total = 0.0
    for k in range(idy + 1):
        total += a[idy, k] * b[k, idx]
    c[idy, idx] = total


def upper_product(a, b, c):
    total = 0.0
    for k in range(idy + 1, a.shape[1]):
        total += a[idy, k] * b[k, idx] + k
    c[idy, idx] = total


@pytest.mark.parametrize("function", [lower_product, upper_product])
def test_a_loop_over_a_triangle_gets_tiles(function):
    a, b = noise(37, 37), noise(37, 21)
    # What lies outside a thread's limits must not reach it.
    a[np.triu_indices(37, 1) if function is lower_product else np.tril_indices(37)] = np.nan
    assert np.isfinite(shared(function, (21, 37), [a, b, np.zeros((37, 21), "f4")], "tiles 4 8 2 2 4 2 1")).all()


def nearest(points, centres, labels):
    best, at = np.inf, -1
    for k in range(len(centres)):
        squared = 0.0
        for axis in range(centres.shape[1]):
            squared += (points[idx, axis] - centres[k, axis]) ** 2
        if squared < best:
            best, at = squared, k
    labels[idx] = at


@pytest.mark.nvrtc
def test_a_search_is_swept_unless_its_inner_loop_is_short_enough_to_write_out():
    points, centres = np.zeros((4096, 40), "f4"), np.zeros((1 << 15, 40), "f4")
    report = cp.compile(nearest).inspect(points, centres, np.zeros(4096, "i4"), threads=4096).report
    assert "swept" in report
    report = cp.compile(nearest).inspect(points[:, :8], centres[:, :8], np.zeros(4096, "i4"), threads=4096).report
    assert "unrolled the loop's 8 iterations" in report
    assert "schedule: rows" in report


def byte_product(a, b, c):
    total = 7
    for k in range(a.shape[1]):
        total += a[idy, k] * b[k, idx]
    c[idy, idx] = total


@pytest.mark.parametrize("length", [50, 70_000])
def test_a_sum_of_products_of_bytes_is_exact_within_32_bits_and_past_them(length):
    a, b = np.full((2, length), 255, "u1"), np.full((length, 3), 255, "u1")
    c = shared(byte_product, (3, 2), [a, b, np.zeros((2, 3), "i8")], "tiles 4 8 1 1 16 1 1")
    assert (c == 7 + length * 255**2).all()


def cosines(a, b, c):
    c[idy, idx] = dot(a[idy], b[idx]) / (dot(a[idy], a[idy]) * dot(b[idx], b[idx]))


def fourier_sums(a, b, c):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[idy, k] * math.cos(b[idx, 0] * k)
    c[idy, idx] = total


@pytest.mark.parametrize("function", [cosines, fourier_sums])
def test_separate_sums_and_costly_functions_get_tiles(function):
    assert shared(
        function, (21, 19), [noise(19, 37), noise(21, 42), np.zeros((19, 21), "f4")], "tiles 4 8 2 2 4 2 1"
    ).all()
