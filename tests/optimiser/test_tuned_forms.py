"""Kernels in the spellings that the optimiser rewrites give the same results, and faults, tuned and as written."""

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda
from optimize_mode import optimize


def noise(dtype, *shape, high=100):
    return np.random.default_rng(sum(shape)).integers(0, high, shape).astype(dtype)


def rows_of_a_flat_launch(a, out, h, w):
    y, x = idx // w, idx % w
    if 0 < y < h - 1 and 0 < x < w - 1:
        out[idx] = a[y * w + x - 1] + a[idx + 1] - a[(y - 1) * w + x] + y


def periodic_life(cells, out):
    h, w = cells.shape
    alive = -cells[idy, idx]
    for dy in (-1, 0, 1):
        for dx in (-1, 0, 1):
            alive += cells[(idy + dy) % h, (idx + dx + w) % w]
    if alive == 3:
        out[idy, idx] = 1
    elif alive == 2:
        out[idy, idx] = cells[idy, idx]
    else:
        out[idy, idx] = 0


def clamped_filter(a, weights, out):
    radius = len(weights) // 2
    total = 0.0
    for x in range(idx - radius, idx + radius + 1):
        total += weights[x - idx + radius] * a[idy, min(max(x, 0), a.shape[1] - 1)]
    out[idy, idx] = total


def product_in_place(a, b, c):
    i, j = cuda.grid(2)
    c[i, j] = 0
    for k in range(a.shape[1]):
        c[i, j] += a[i, k] * b[k, j]


def default_then_exception(a, out):
    value = a[idx]
    out[idx] = 7
    if value > 50:
        out[idx] = value


def masked_load(mask, a, out):
    out[idx] = a[idx] if mask[idx] else -1


def upsample(a, out):
    out[idy, idx] = a[idy // 2, idx // 2]


def grid_stride_rows(a, out):
    x0, y0 = cuda.grid(2)
    width, height = cuda.gridsize(2)
    for y in range(y0, a.shape[0], height):
        for x in range(x0 + 1, a.shape[1], width):
            out[y, x] += a[y, x - 1]


def grid_stride_while(a, out):
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    while i < len(a):
        out[i] += 2 * a[i]
        i += cuda.blockDim.x * cuda.gridDim.x


def counter_after_a_while(a, out):
    k = a[idx]
    while k <= 50:
        k += 7
    out[idx] = k


def grid_stride_histogram(values, bins):
    for i in range(cuda.grid(1), len(values), cuda.gridsize(1)):
        cuda.atomic.add(bins, values[i], 1)


def statistics(values, total, extremes):
    cuda.atomic.sub(total, 0, values[idx])
    cuda.atomic.min(extremes, 0, values[idx] + 3)
    cuda.atomic.max(extremes, 1, values[idx] + 3)


def move(points, dt):
    points[idx].x += dt * points[idx].speed
    points[idx].age += 1


DIRECTIONS = (0, 1, -1, 2, -2, 0, 3, 1, -1)


def stream_on_a_lattice(cells, out):
    w = cells.shape[2]
    arriving = cuda.local.array(9, np.float32)
    for q in range(9):
        arriving[q] = cells[q, idy, (idx - DIRECTIONS[q]) % w]
    for q in range(9):
        out[q, idy, idx] = arriving[8 - q] * DIRECTIONS[q]


def normalise_rows(a, out):
    top = a[idx, 0]
    for k in range(1, a.shape[1]):
        top = max(top, a[idx, k])
    for k in range(a.shape[1]):
        out[idx, k] = np.sqrt(a[idx, k] / top)


def image(dtype, h, w, high=100):
    return [noise(dtype, h, w, high=high), np.ones((h, w), dtype)]


POINT = np.dtype([("x", "f4"), ("speed", "f4"), ("age", "i8")])
CASES = [
    (rows_of_a_flat_launch, 9 * 132 - 70, [noise("f4", 9 * 132), np.ones(9 * 132, "f4"), 9, 132], "the two indices"),
    (periodic_life, (80, 13), image("u1", 13, 80, high=2), "is stored 8 bytes"),
    (clamped_filter, (150, 5), [noise("f4", 5, 150), noise("f4", 21), np.ones((5, 150), "f4")], "windows overlap"),
    (product_in_place, (18, 20), [noise("f4", 18, 12), noise("f4", 12, 20), np.ones((18, 20), "f4")], "register"),
    (product_in_place, (19, 23), [noise("f4", 19, 12), noise("f4", 12, 23), np.ones((19, 23), "f4")], "register"),
    (default_then_exception, 1003, [noise("u1", 1003), np.ones(1003, "u1")], "is stored 16 bytes"),
    (masked_load, 1003, [np.arange(1003) < 600, noise("f4", 600), np.ones(1003, "f4")], "once for each tile"),
    (upsample, (40, 10), [noise("f4", 5, 20), np.ones((10, 40), "f4")], "is loaded 8 bytes"),
    (grid_stride_rows, (7, 3), image("f4", 11, 44), "became a thread"),
    (grid_stride_while, 256, [noise("i2", 3001), np.ones(3001, "i2")], "became a thread"),
    (counter_after_a_while, 300, [noise("i4", 300), np.ones(300, "i4")], "tuned"),
    (grid_stride_histogram, 70, [noise("u1", 5003, high=256), np.arange(256)], "shared memory"),
    (statistics, 5003, [noise("i4", 5003), np.ones(1), np.array([50, 50], "i4")], "registers and the warp"),
    (move, 301, [np.array([(i, 2 * i, i) for i in range(301)], POINT), 0.5], "is loaded"),
    (stream_on_a_lattice, (132, 3), [noise("f4", 9, 3, 132), np.ones((9, 3, 132), "f4")], "runs 4 of yours"),
    (normalise_rows, 37, image("f4", 37, 140), "real threads share the loops"),
]


@pytest.mark.parametrize("function, threads, arguments, remark", CASES, ids=[case[0].__name__ for case in CASES])
def test_the_tuned_form_equals_the_kernel_as_written(function, threads, arguments, remark):
    kernel, results = cp.compile(function), {}
    for mode in ("off", "always"):
        on_device = [cp.CudaArray(a) if isinstance(a, np.ndarray) else a for a in arguments]
        with optimize(mode):
            kernel(threads)(*on_device)
        results[mode] = [a.toHost().tobytes() for a in on_device if isinstance(a, cp.CudaArray)]
    assert results["always"] == results["off"]
    assert results["off"] != [a.tobytes() for a in arguments if isinstance(a, np.ndarray)]


@pytest.mark.nvrtc
@pytest.mark.parametrize("function, threads, arguments, remark", CASES, ids=[case[0].__name__ for case in CASES])
def test_the_report_names_the_rewrite(function, threads, arguments, remark):
    with optimize("always"):
        on_device = [cp.CudaArray(a) if isinstance(a, np.ndarray) else a for a in arguments]
        assert remark in cp.compile(function).inspect(*on_device, threads=threads).report


def test_a_fault_in_a_grid_stride_loop_ends_that_thread_there():
    def copy_backwards(a, out):
        for i in range(cuda.grid(1), len(out), cuda.gridsize(1)):
            out[i] = a[i - 6]

    out = cp.CudaArray.allocate(8, cp.Int)
    with optimize("always"), pytest.raises(IndexError) as caught:
        cp.compile(copy_backwards)(2)(cp.CudaArray([1] * 5), out)
        cp.synchronize()
    assert caught.value.thread == (0, 0, 0)
    assert out.toList()[::2] == [0] * 4


def test_a_table_shorter_than_its_mask_serves_while_the_indices_fit():
    def look_up(codes, table, out):
        out[idx] = table[codes[idx] & 255]

    kernel, codes, out = cp.compile(look_up), np.arange(999) % 10 + 256, np.zeros(999, np.int64)
    with optimize("always"):
        kernel(999)(codes, np.arange(10) * 3, out)
        assert (out == codes % 256 * 3).all()
        codes[500] = 10
        with pytest.raises(IndexError, match="10") as caught:
            kernel(999)(codes, np.arange(10), out)
    assert caught.value.thread == (500, 0, 0)


@pytest.mark.nvrtc
@pytest.mark.parametrize("checked", [True, False])
def test_an_unchecked_loop_loads_nothing_beyond_a_raise(checked):
    def sum_codes(codes, out):
        for k in range(len(codes)):
            if codes[k, idx] not in range(100):
                raise ValueError("no such code")
            out[idx] += codes[k, idx]

    with optimize("always"):
        form = cp.compile(sum_codes, checked=checked).inspect(noise("i8", 99, 33), noise("i8", 33), threads=33)
    assert ("made together" in form.report) == checked


def test_a_pass_that_cannot_be_skipped_is_named(monkeypatch):
    monkeypatch.setenv("_CUDAPY_SKIP_PASSES", "jam,jelly")
    with pytest.raises(ValueError, match="'jelly'.*batch_loads"):
        cp.compile(upsample)(2, 2)(np.ones((1, 1)), np.ones((2, 2)))


def test_a_fault_in_a_flat_launch_reports_the_users_index():
    def by_rows(a, out, w):
        out[idx // w, idx % w] = a[idx]

    with optimize("always"), pytest.raises(IndexError) as caught:
        cp.compile(by_rows)(400)(np.ones(399, "f4"), np.zeros((2, 200), "f4"), 200)
    assert caught.value.thread == (399, 0, 0)


def test_a_faulting_thread_keeps_its_combined_atomics():
    def count_then_gather(where, bins, total, table, out):
        cuda.atomic.add(bins, where[idx], 1)
        cuda.atomic.add(total, 0, where[idx])
        out[idx] = table[where[idx]]

    where = np.zeros(3000, np.int32)
    where[1234] = 9
    bins, total = cp.CudaArray.allocate(10, cp.Int), cp.CudaArray.allocate(1, cp.Int)
    rest = cp.CudaArray([1.0]), cp.CudaArray.allocate(3000, cp.Float)
    with optimize("always"), pytest.raises(IndexError):
        cp.compile(count_then_gather)(3000)(cp.CudaArray(where), bins, total, *rest)
        cp.synchronize()
    assert (bins[9], total[0]) == (1, 9)


@pytest.mark.nvrtc
def test_neighbours_that_add_to_one_element_share_an_atomic():
    @cp.kernel
    def flow(sources, targets, amounts, totals):
        totals[sources[idx]] -= amounts[idx]
        totals[targets[idx]] += amounts[idx]

    sources, targets = np.sort(noise("i4", 3001, high=900)), noise("i4", 3001, high=3) - 1
    amounts, expected = noise("f4", 3001), np.zeros(5000, "f4")
    arrays = [cp.CudaArray(each) for each in (sources, targets, amounts, expected)]
    with optimize("always"):
        assert flow.inspect(*arrays, threads=3001).report.count("share an atomic") == 2
        flow(3001)(*arrays)
    np.subtract.at(expected, sources, amounts)
    np.add.at(expected, targets, amounts)
    np.testing.assert_array_equal(arrays[-1].toHost(), expected)


def test_threads_beside_a_faulting_one_keep_their_combined_atomics():
    def gather_then_count(where, table, total, ran):
        cuda.atomic.add(total, 0, table[where[idx]])
        ran[idx] = 1

    where = np.zeros(3000, np.int32)
    where[0] = 9
    total, ran = cp.zeros(1, np.int32), cp.zeros(3000, np.int32)
    with optimize("always"), pytest.raises(IndexError):
        cp.compile(gather_then_count)(3000)(cp.CudaArray(where), cp.CudaArray([1]), total, ran)
        cp.synchronize()
    assert total[0] == ran.toHost().sum()


@pytest.mark.parametrize("height, width, border", [(37, 528, 1), (40, 272, 5), (3, 16, 1), (35, 301, 2)])
def test_each_thread_of_a_stencils_edges_runs_once(height, width, border):
    def add_above(a, out, border):
        out[idy, idx] += 1
        if border <= idy < a.shape[0] - border and border <= idx < a.shape[1] - border:
            out[idy, idx] += a[idy - 1, idx] + a[idy, idx]

    a, out = image("u1", height, width)
    expected = out + 1
    expected[border:-border, border:-border] += (np.roll(a, 1, axis=0) + a)[border:-border, border:-border]
    with optimize("always"):
        cp.compile(add_above)(width, height)(a, out, border)
    np.testing.assert_array_equal(out, expected)


def test_a_large_launch_is_tuned_for_the_current_device():
    def blur(a, out):
        if 0 < idy < a.shape[0] - 1:
            out[idy, idx] = a[idy - 1, idx] + a[idy + 1, idx - 1]

    a, out = image("f4", 515, 1030)
    with optimize("auto"):
        cp.compile(blur)(1030, 515)(a, out)
    np.testing.assert_array_equal(out[1:-1], a[:-2] + np.roll(a[2:], 1, axis=1))
    assert (out[[0, -1]] == 1).all()


# A launch of this size gets tiles that `always` does not choose.
@pytest.mark.gpu
@pytest.mark.parametrize("h, w", [(515, 1031), (1030, 1024), (2100, 160)])
def test_a_launch_of_middle_size_equals_the_kernel_as_written(h, w):
    launches = [
        (periodic_life, (w, h), image("u1", h, w, high=2)),
        (clamped_filter, (w, h), [noise("f4", h, w), noise("f4", 7), np.ones((h, w), "f4")]),
        (product_in_place, (h, w), [noise("f4", h, 13), noise("f4", 13, w), np.ones((h, w), "f4")]),
    ]
    for function, threads, arguments in launches:
        outputs = []
        for mode in ("off", "auto"):
            outputs.append(arguments[-1].copy())
            with optimize(mode):
                cp.compile(function)(threads)(*arguments[:-1], outputs[-1])
        np.testing.assert_array_equal(*outputs)
        assert (outputs[0] != arguments[-1]).any()


def test_a_fault_between_two_guards_of_a_short_axis_is_raised():
    @cp.kernel
    def fill_a_share(out, total, parts):
        if idx == 0:
            return
        share = total // parts
        if idx < share:
            out[idy, idx] = 1

    with optimize("auto"), pytest.raises(ZeroDivisionError):
        fill_a_share(8, 40000)(np.zeros((40000, 8), "f4"), 7, 0)
        cp.synchronize()


def test_a_grid_stride_loop_that_runs_into_the_next_row_keeps_its_order():
    @cp.kernel
    def spill(a, n):
        for x in range(idx, n, cuda.gridsize(2)[0]):
            for y in range(idy, n, cuda.gridsize(2)[1]):
                a.ravel()[y * a.strides[0] + 2 * x] = y + 1

    a, expected = np.zeros((40, 15), "u1"), np.zeros(600, "u1")
    with optimize("always"):
        spill(5, 2)(a, 30)
    # The iterations that meet belong to one thread.
    for x, y in np.ndindex(30, 30):
        expected[y * 15 + 2 * x] = y + 1
    assert a.ravel().tolist() == expected.tolist()


@pytest.mark.parametrize("spread", [False, True])
def test_combined_atomics_that_cancel_leave_a_positive_zero(spread):
    @cp.kernel
    def add_up(values, totals):
        cuda.atomic.add(totals, idx // 32 if spread else 0, values[idx])

    totals = np.full(3, -0.0, "f4")
    with optimize("always"):
        add_up(64)(np.tile(np.float32([1, -1]), 32), totals)
    assert np.signbit(totals).tolist() == [False, not spread, True]
