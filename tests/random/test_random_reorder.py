"""Under `reorder`, random sums are within rounding of the exact ones, repeat to the bit, and build for every GPU."""

import random

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda
from optimize_mode import optimize
from shared_loops import assert_same_bits, forcing, launch
from sum_kernels import sum_case

SEEDS_TO_A_KERNEL = 7
# Architecture, processors, and the bytes of shared memory that a block can have.
GPUS = ["75 40 65536", "80 108 166912", "86 82 101376", "90 132 232448", "100 148 232448", "120 170 101376"]


def pytest_generate_tests(metafunc):
    first, count = (metafunc.config.getoption(name) for name in ("first_seed", "random_kernels"))
    metafunc.parametrize("case_seed", range(first, first + -(-count // SEEDS_TO_A_KERNEL)))


def test_a_random_sum_is_within_rounding_and_repeats(case_seed, load_kernel, outcome_counts):
    on_hopper = cp.current_device() == "cpu" or cuda.get_current_device().compute_capability == (9, 0)
    case = sum_case(random.Random(case_seed), on_hopper)
    kernel = cp.compile(load_kernel(case.source()), reorder=True)
    print(case.schedule, case.threads, case.scalars, *case.views.items(), sep="\n")
    results = []
    for _ in range(2):
        buffers = {name: cp.CudaArray(buffer) for name, buffer in case.buffers.items()}
        outcome = launch(kernel, case.threads, case.arguments(buffers), case.schedule)
        assert outcome.fault is None
        results.append(case.views["out"].of(buffers).toHost())
    outcome_counts[f"sums got {outcome.schedule.split()[0] if outcome.shares_loops else 'no schedule'}"] += 1
    assert np.all(abs(results[0] - case.expected) <= case.bound), outcome.report
    assert_same_bits(*results)


@pytest.mark.nvrtc
def test_a_random_sum_builds_for_another_gpu(case_seed, load_kernel, outcome_counts, monkeypatch):
    gpu = GPUS[case_seed % len(GPUS)]
    architecture = gpu.split()[0]
    monkeypatch.setenv("_CUDAPY_TARGET", gpu)
    case = sum_case(random.Random(case_seed), architecture == "90")
    kernel = cp.compile(load_kernel(case.source()), reorder=True)
    with forcing(case.schedule), optimize("always"):
        report = kernel.inspect(*case.arguments(case.buffers), threads=case.threads).report
    if f"older than sm_{architecture}" in report:
        pytest.skip(f"this NVRTC is older than sm_{architecture}")
    assert f"for each thread on sm_{architecture}" in report
    outcome_counts[f"sums were built for sm_{architecture}"] += 1
