"""Loops over windows are shared among neighbouring threads, and give the bits that they give as written."""

import numpy as np
import pytest

import cudapy as cp
from shared_loops import both_ways, noise, shared

WINDOWS = "windows 2 4 32 8 1"


def correlate(x, h, y):
    total = 0.0
    for k in range(len(h)):
        total += h[k] * x[idx + k]
    y[idx] = total


def convolve_padded(x, h, y):
    total = 0.0
    for k in range(len(h)):
        if 0 <= idx - k + 5 < len(x):
            total += h[k] * x[idx - k + 5]
    y[idx] = total


def highest_since(x, h, y):
    best, at = x[idx], 0
    for k in range(idx, idx + len(h)):
        if x[k] > best:
            best, at = x[k], k
    y[idx] = at


@pytest.mark.parametrize("taps", [3, 47])
@pytest.mark.parametrize(
    ("function", "schedule"),
    [(correlate, "windows 1 12 32 16 1"), (convolve_padded, WINDOWS), (highest_since, WINDOWS)],
)
def test_windows_along_one_axis(function, schedule, taps):
    assert shared(function, (401,), [noise(401 + taps), noise(taps), np.zeros(401, "f4")], schedule).any()


def weighted_places(x, h, y):
    total = 0
    for k in range(len(h)):
        total += (idx + k) * h[k] * x[idx + k]
    y[idx] = total


def test_a_multiple_of_the_place_keeps_the_factor_of_its_iteration():
    x, h = np.arange(447) % 11, np.arange(47) % 5
    places = np.add.outer(range(401), range(47))
    _, arrays = both_ways(weighted_places, (401,), [x, h, np.zeros(401, "i8")], WINDOWS)
    assert arrays[-1].tolist() == ((places * x[places]) @ h).tolist()


def own_steps(x, steps, h, y):
    total = 0.0
    for k in range(len(h)):
        total += x[(idx + k) * steps[idx]] * h[k]
    y[idx] = total


def test_a_multiple_of_the_place_keeps_the_factor_of_its_thread():
    x, steps, h = noise(900), np.arange(401, dtype="i4") % 2 + 1, noise(47)
    places = np.add.outer(range(401), range(47))
    _, arrays = both_ways(own_steps, (401,), [x, steps, h, np.zeros(401, "f4")], WINDOWS)
    np.testing.assert_allclose(arrays[-1], x[places * steps[:, None]] @ h, atol=1e-4)


def test_a_guard_near_the_largest_integer_is_tested_as_written():
    def limited(x, limits, y):
        total = 0.0
        for k in range(len(x) - 100):
            if idx + limits[0] < limits[1] - k:
                total += x[idx + k]
        y[idx] = total

    limits = np.array([2**63 - 100, 2**63 - 1])
    _, arrays = both_ways(limited, 100, [np.ones(200, "f4"), limits, np.zeros(100, "f4")], WINDOWS)
    assert arrays[-1].tolist() == list(range(99, -1, -1))


def test_a_window_that_passes_the_end_faults_as_written():
    outcome, _ = both_ways(correlate, (200,), [noise(238), noise(40), np.zeros(200, "f4")], WINDOWS)
    assert outcome.schedule == WINDOWS
    assert outcome.fault.thread[0] == 199


def match(image, template, out):
    if 2 <= idx < out.shape[1] - 1:
        total = 0.0
        for v in range(template.shape[0]):
            for u in range(template.shape[1]):
                row = image[min(idy + v, image.shape[0] - 1)]
                total += abs(row[min(max(idx + u - 4, 0), len(row) - 1)] - template[v, u] * image[idy, idx])
        out[idy, idx] = total


def down_columns(image, template, out):
    total = 0.0
    for v in range(template.shape[1]):
        total += image[idy + v, idx] * template[0, v]
    out[idy, idx] = total


@pytest.mark.parametrize("function", [match, down_columns])
def test_windows_in_two_dimensions(function):
    assert shared(function, (141, 7), [noise(30, 141), noise(3, 19), np.zeros((7, 141), "f4")], WINDOWS).any()


def running_product(x, y):
    y[idx, -1] = x[idx, -1]
    for k in range(y.shape[1] - 2, -1, -1):
        y[idx, k] = y[idx, k + 1] * x[idx, k] + 1


def test_a_recurrence_through_memory_is_shared():
    assert shared(running_product, (9,), [noise(9, 50), np.zeros((9, 50), "f4")], "rows 4 8 1 4 1").all()


def test_a_large_launch_is_specialised_on_a_small_filter():
    report = cp.compile(correlate).inspect(noise(9), noise(9), noise(9), threads=1 << 20).report
    assert "unrolled the loop's 9 iterations" in report
