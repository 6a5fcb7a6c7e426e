"""Divisions and roots that share a branch are still rounded as NumPy's are."""

import math

import numpy as np
import pytest

import cudapy as cp
from optimize_mode import optimize
from shared_loops import assert_same_bits, both_ways, forcing, launch, noise, shared

ROWS = "rows 4 8 1 8 1"


def quotients_and_roots(a, b, quotients, roots):
    for k in range(a.shape[1]):
        quotients[idx, k] = a[idx, k] / b[idx, k]
        roots[idx, k] = math.sqrt(b[idx, k])


def operands(dtype, rows, seed):
    """The first rows are ordinary but for one zero or extreme in every few; the rest have any bits at all."""
    rng, limits = np.random.default_rng(seed), np.finfo(dtype)
    values = np.frombuffer(rng.bytes(rows * 64 * limits.bits // 8), dtype).reshape(rows, 64).copy()
    ordinary = values[: rows * 3 // 4]
    ordinary[...] = np.ldexp(rng.uniform(-0.1, 2, ordinary.shape), rng.integers(-60, 60, ordinary.shape))
    extremes = [
        0.0,
        -0.0,
        np.inf,
        -np.inf,
        np.nan,
        limits.max,
        limits.tiny,
        limits.smallest_subnormal,
        2.0**-62,
        2.0**62,
    ]
    spoilt = rng.random(ordinary.shape) < 0.05
    ordinary[spoilt] = rng.choice(extremes, spoilt.sum())
    return values


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_every_quotient_and_root_is_correctly_rounded(dtype):
    rows = 64 if cp.current_device() == "cpu" else 1 << 16
    a, b = operands(dtype, rows, 1), operands(dtype, rows, 2)
    quotients, roots = np.zeros_like(a), np.zeros_like(a)
    kernel = cp.compile(quotients_and_roots)
    with forcing(ROWS), optimize("always"):
        assert "cpy::quick_divide(" in kernel.inspect(a, b, quotients, roots, threads=rows).cuda
        kernel(rows)(a, b, quotients, roots)
    with np.errstate(all="ignore"):
        assert_same_bits(quotients, a / b)
        assert_same_bits(roots, np.sqrt(b))


def potentials(x, charge, out):
    total = 0.0
    for j in range(len(x)):
        if j != idx:
            gap = x[idx] - x[j]
            gap -= round(gap / 3) * 3
            total += charge[j] / math.sqrt(gap * gap)
    out[idx] = total


def test_a_loop_over_all_other_points_skips_its_own():
    x, charge = noise(43), noise(44)[1:]
    out = shared(potentials, 43, [x, charge, np.zeros(43, "f4")], "threads xyz 32 1 1 1 1 1")
    gaps = x[:, None] - x
    gaps = abs(gaps - np.round(gaps / 3) * 3) + np.diag([np.inf] * 43)
    np.testing.assert_allclose(out, (charge / gaps).sum(1), rtol=1e-3, atol=1e-3)


def test_the_first_fault_among_points_that_are_taken_together_is_raised():
    x = noise(43)
    x[9], x[10] = np.inf, np.nan
    outcome, _ = both_ways(potentials, 1, [x, noise(43), np.zeros(43, "f4")], "threads xyz 32 1 1 1 1 1")
    assert isinstance(outcome.fault, OverflowError)


def bounded_in_one_assert(a, limits, out, n, rows, pitch):
    total, limit = 0.0, limits[idx]
    for k in range(n):
        assert k < rows and total < limit
        total += a[k * pitch] / limit + limit / (k + 2)
    out[idx] = total


def test_no_load_passes_the_assert_that_keeps_it_in_range():
    arguments = [np.ones(1, "f4"), np.full(256, 100, "f4"), np.zeros(256, "f4"), 64, 1, 2**29 + 1]
    plain, tuned = (launch(cp.compile(bounded_in_one_assert), 256, arguments, each).fault for each in (None, ""))
    assert isinstance(tuned, AssertionError)
    # Every thread faults, and on a GPU any may be first.
    assert (type(tuned), tuned.lineno, str(tuned)) == (type(plain), plain.lineno, "k < rows and total < limit")
