"""`kernel.tune` times schedules on copies, and later launches use the winner."""

import numpy as np
import pytest

import cudapy as cp
from optimize_mode import optimize
from shared_loops import assert_same_bits, forcing, noise

# The second would take a thousand blocks of fibers, or a GPU's every processor, to do nothing.
QUICK, SLOW = "rows 4 8 1 4 1", "rows 32 1 32 4 1 parts 2"


def add_row_maxima(x, y):
    best = x[idx, 0]
    for j in range(x.shape[1]):
        best = max(best, x[idx, j])
    y[idx] += best


def test_tune_keeps_the_quickest_and_leaves_the_arguments():
    host = noise(600 if cp.current_device() == "cpu" else 20000, 40)
    x, y = cp.CudaArray(host), cp.zeros(len(host), cp.float32)
    kernel = cp.compile(add_row_maxima)
    with optimize("always"), forcing(f"{SLOW};{QUICK}"):
        table = kernel.tune(len(host))(x, y=y)
        assert [(trial.schedule, trial.kept) for trial in table] == [(SLOW, False), (QUICK, True)]
        assert str(table).splitlines()[1].startswith(QUICK)
        assert not y.toHost().any()
        misses = cp.cache_info().misses
        for each in (kernel, cp.compile(add_row_maxima)):
            each(len(host))(x, y)
        assert cp.cache_info().misses == misses
    assert_same_bits(y.toHost(), 2 * host.max(1))


def test_tune_raises_a_fault_and_leaves_host_arrays():
    x, y = noise(10, 40), np.ones(9, "f4")
    with optimize("always"), forcing(f"{QUICK};rows 8 4 1 4 1"), pytest.raises(IndexError):
        cp.compile(add_row_maxima).tune(10)(x, y)
    assert (y == 1).all()


def test_a_launch_with_no_choice_times_nothing():
    with optimize("off"):
        table = cp.compile(add_row_maxima).tune(10)(noise(10, 40), noise(10))
    assert len(table) == 0
    assert "nothing was timed" in str(table)
