"""Runs a kernel as written, or under a chosen schedule for its loops, and notes all that it did."""

import contextlib
import math
import re
from dataclasses import dataclass

import numpy as np
import pytest

import cudapy as cp
from optimize_mode import optimize


@dataclass
class Outcome:
    fault: Exception | None
    report: str

    @property
    def schedule(self):
        found = re.search(r"schedule: (.*)", self.report)
        return found and found[1]

    @property
    def shares_loops(self):
        return bool(self.schedule) and self.schedule.split()[0] not in ("threads", "unshared")


@contextlib.contextmanager
def forcing(schedule):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("_CUDAPY_SCHEDULE", schedule)
        yield


def launch(kernel, threads, arguments, schedule=None):
    """As written if there is no `schedule`. An empty one leaves the choice to the compiler."""
    with forcing(schedule or ""), optimize("off" if schedule is None else "always"):
        report = "" if schedule is None else kernel.inspect(*arguments, threads=threads).report
        try:
            kernel(threads)(*arguments)
            cp.synchronize()
        except (IndexError, ZeroDivisionError, AssertionError, OverflowError, ValueError) as error:
            if not hasattr(error, "thread"):
                raise
            return Outcome(error, report)
    return Outcome(None, report)


def described(fault):
    return fault and (type(fault), fault.lineno, fault.thread, str(fault))


def assert_same_bits(actual, expected, name=""):
    """All NaNs count as one."""

    def bits(array):
        if array.dtype.kind == "c":
            array = np.stack([array.real, array.imag])
        if array.dtype.kind == "f":
            array = np.where(np.isnan(array), np.nan, array)
        return np.asarray(array).view(f"u{array.itemsize}")

    np.testing.assert_array_equal(bits(actual), bits(expected), name)


def noise(*shape, dtype="f4"):
    return np.random.default_rng(math.prod(shape)).uniform(-2, 2, shape).astype(dtype)


def both_ways(function, threads, arguments, schedule, compiler=cp.compile):
    """Gives the outcome under `schedule`, and the arguments as that left them."""
    outcomes, results = [], []
    for each in (None, schedule):
        copies = {id(value): cp.CudaArray(value) for value in arguments if isinstance(value, np.ndarray)}
        passed = [copies.get(id(value), value) for value in arguments]
        outcomes.append(launch(compiler(function), threads, passed, each))
        results.append([value.toHost() for value in passed if isinstance(value, cp.CudaArray)])
    assert described(outcomes[1].fault) == described(outcomes[0].fault)
    if outcomes[0].fault is None:
        for actual, expected in zip(results[1], results[0], strict=True):
            assert_same_bits(actual, expected)
    return outcomes[1], results[1]


def shared(function, threads, arguments, schedule, compiler=cp.compile):
    """Gives the last array."""
    outcome, arrays = both_ways(function, threads, arguments, schedule, compiler)
    assert outcome.fault is None
    assert outcome.schedule == schedule, outcome.report
    return arrays[-1]
