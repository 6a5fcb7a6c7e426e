"""Runs a kernel as written, or under a chosen schedule for its loops, and notes all that it did."""

import contextlib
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
        except (IndexError, ZeroDivisionError, AssertionError, OverflowError) as error:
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
