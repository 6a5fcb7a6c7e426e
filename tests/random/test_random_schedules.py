"""Random kernels with loops give the same bits, and the same faults, as written and under a random schedule."""

import random
import re

import numpy as np

import cudapy as cp
from schedule_kernels import schedule_case
from shared_loops import assert_same_bits, described, launch

# A schedule takes long to compile, so there is one kernel for this many of the other tests'.
SEEDS_TO_A_KERNEL = 4


def pytest_generate_tests(metafunc):
    first, count = (metafunc.config.getoption(name) for name in ("first_seed", "random_kernels"))
    metafunc.parametrize("case_seed", range(first, first + -(-count // SEEDS_TO_A_KERNEL)))


def run(case, function, checked, schedule):
    buffers = {name: cp.CudaArray(buffer) for name, buffer in case.buffers.items()}
    outcome = launch(cp.compile(function, checked=checked), case.threads, case.arguments(buffers), schedule)
    return outcome, {name: buffer.toHost() for name, buffer in buffers.items()}


def assert_nothing_stored_around_the_views(case, buffers):
    masks = {name: np.ones(len(buffer), bool) for name, buffer in buffers.items()}
    for view in case.views.values():
        view.of(masks)[...] = False
    for name, outside in masks.items():
        assert_same_bits(buffers[name][outside], case.buffers[name][outside], f"around {name}")


def spoilt_row_of(case, name, buffers):
    """What the thread of that row may store in the argument `name`."""
    array, (h, n) = case.views[name].of(buffers), (case.scalars[size] for size in "hn")
    if name == "z" and case.stores_columns:
        array = array.T
    return (array.reshape(h, n) if array.ndim == 1 else array)[case.spoilt_row]


def test_a_random_kernel_is_the_same_under_a_random_schedule(case_seed, load_kernel, outcome_counts):
    rng = random.Random(case_seed)
    case = schedule_case(rng)
    function = load_kernel(case.source())
    print(case.schedule, case.threads, case.scalars, *case.views.items(), sep="\n")
    plain, expected = run(case, function, True, None)
    shared, actual = run(case, function, plain.fault is not None or rng.random() < 0.85, case.schedule)
    print(shared.report)
    kind = " ".join(re.findall("[a-z]+", shared.schedule)) if shared.shares_loops else "no schedule"
    outcome_counts[f"kernels with loops got {kind}"] += 1
    if plain.fault is not None:
        outcome_counts[f"kernels with loops got {kind}, and of those faulted"] += 1

    assert_nothing_stored_around_the_views(case, actual)
    assert type(shared.fault) is type(plain.fault)
    if plain.fault is None:
        for name in actual:
            assert_same_bits(actual[name], expected[name], name)
    elif case.spoilt_row is not None:
        assert described(shared.fault) == described(plain.fault)
        for name in ("z", "out"):
            assert_same_bits(spoilt_row_of(case, name, actual), spoilt_row_of(case, name, expected), name)
    elif shared.fault.thread == plain.fault.thread:
        assert described(shared.fault) == described(plain.fault)
