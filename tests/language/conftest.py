import copy

import numpy as np
import pytest

import cudapy as cp


@pytest.fixture
def like_python():
    """Runs a function in CPython and as a kernel of one thread, on copies of the same arguments, and compares them.

    A list is an int64 or float64 array in the kernel and stays a list in CPython, whose numbers are then Python's own.
    """

    def compare(function, *arguments, rtol=0):
        expected = copy.deepcopy(arguments)
        function(*expected)
        actual = [np.array(each) if isinstance(each, list | np.ndarray) else each for each in arguments]
        cp.compile(function)(1)(*actual)
        for got, wanted in zip(actual, expected, strict=True):
            if rtol:
                np.testing.assert_allclose(got, wanted, rtol=rtol, atol=rtol)
            else:
                np.testing.assert_array_equal(got, wanted)

    return compare


@pytest.fixture
def results():
    """Runs a kernel of one thread whose last parameter is its output, and gives that as a list."""

    def run(function, *arguments, count, dtype=np.float64):
        out = np.zeros(count, dtype)
        (function if isinstance(function, cp.Kernel) else cp.compile(function))(1)(*arguments, out)
        return out.tolist()

    return run
