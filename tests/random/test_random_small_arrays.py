"""Random kernels on small arrays give what CPython gives over NumPy, to the bit."""

import copy

import numpy as np

import cudapy as cp
from optimize_mode import optimize
from small_array_kernels import THREADS, small_array_kernel

COST_OF_A_SEED = 3


def test_a_random_kernel_on_small_arrays_agrees_with_numpy(seed, load_kernel, outcome_counts):
    source, arguments = small_array_kernel(seed)
    function, expected = load_kernel(source), copy.deepcopy(arguments)
    for thread in range(THREADS):
        function.__globals__["idx"] = thread
        function(*expected)
    try:
        with optimize("always" if seed % 2 else "auto"):
            cp.compile(function)(THREADS)(*arguments)
    except cp.CompileError as error:
        # An array that has to stay in memory cannot outlast its loop's next use of that memory.
        assert "from an earlier iteration of the loop is still in use" in str(error)
        outcome_counts["kernels on small arrays refused"] += 1
        return
    for actual, wanted in zip(arguments, expected, strict=True):
        np.testing.assert_array_equal(actual, wanted)
    outcome_counts["kernels on small arrays agreed"] += 1
