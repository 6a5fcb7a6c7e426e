"""Random kernels give what CPython gives over NumPy, to the bit, or raise where the language allows it."""

import copy
from collections import Counter

import numpy as np
import pytest

import cudapy as cp
from optimize_mode import optimize
from reference_run import FAULTS, Reference, class_of
from typed_kernels import typed_kernel

MOST_LAUNCHES = 20

pytestmark = pytest.mark.filterwarnings("ignore::cudapy.CompileWarning")


def outcomes_of(case, reference):
    scratch = copy.deepcopy(case.arguments)
    return [reference.run(thread, scratch) for thread in range(case.threads)]


def texts(value, place):
    """Each number's place and text, which tells -0.0 from 0.0, but no NaN from another, nor 1.0 from 1."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if not isinstance(value, list | tuple):
        return [(place, str(float(value) if float(value) == value else value))]
    return [pair for k, item in enumerate(value) for pair in texts(item, f"{place}[{k}]")]


def require_allowed(error, outcome, reference):
    if outcome.fault == (class_of(error), error.lineno):
        return "raised as CPython did"
    if isinstance(error, OverflowError) and outcome.may_overflow and error.lineno not in reference.low_bit_lines:
        return "raised on a big int"
    pytest.fail(
        f"thread {error.thread[0]} raised {error!r} at line {error.lineno}; CPython had {outcome}", pytrace=False
    )


def launch_without_faults(kernel, case, reference, counts):
    """Each thread that raises is judged, and then left out, so that all the others can still be compared."""
    outcomes, skip = outcomes_of(case, reference), case.arguments["skip"]
    doubtful = [bool(outcome.fault or outcome.may_overflow) for outcome in outcomes]
    skip[:] = [outcome.ran_away for outcome in outcomes]
    for launches in range(MOST_LAUNCHES + 1):
        if launches == MOST_LAUNCHES:
            skip |= doubtful
        results = copy.deepcopy(case.arguments)
        try:
            kernel(case.threads)(*results.values())
            break
        except FAULTS as error:
            if not hasattr(error, "thread"):
                raise
            counts[f"threads {require_allowed(error, outcomes[error.thread[0]], reference)}"] += 1
            skip[error.thread[0]] = True
    for thread, outcome in enumerate(outcomes):
        assert skip[thread] or not outcome.fault, f"thread {thread} raised nothing"
    return results


def test_a_random_kernel_agrees_with_cpython(seed, load_kernel, outcome_counts):
    case = typed_kernel(seed)
    kernel, reference = cp.compile(load_kernel(case.source)), Reference(case.reference_source)
    try:
        with optimize("always" if case.meets or seed % 2 else "auto"):
            results = launch_without_faults(kernel, case, reference, outcome_counts)
    except (cp.CompileError, TypeError):
        if not case.may_be_refused:
            raise
        outcome_counts["kernels were refused"] += 1
        return
    expected = copy.deepcopy(case.arguments)
    compared = np.flatnonzero(~expected["skip"]).tolist()
    for thread in compared:
        reference.run(thread, expected)
    pairs = [
        pair for name in results for pair in zip(texts(results[name], name), texts(expected[name], name), strict=True)
    ]
    wrong = [f"{got[0]} is {got[1]}, and in CPython {wanted[1]}" for got, wanted in pairs if got != wanted]
    if wrong:
        pytest.fail("\n".join(wrong[:10]), pytrace=False)
    outcome_counts[
        "kernels agreed" + ("" if len(compared) == case.threads else " in the threads that did not raise")
    ] += 1
    outcome_counts["threads agreed"] += len(compared)


def test_few_kernels_may_be_refused_and_few_threads_may_raise():
    counts = Counter()
    for seed in range(200):
        case = typed_kernel(seed)
        outcome = Reference(case.reference_source).run(seed % case.threads, case.arguments)
        counts.update(name for name, holds in (vars(outcome) | {"refusable": case.may_be_refused}).items() if holds)
    assert 0 < counts["refusable"] < 30
    assert 0 < counts["fault"] < 30
    assert 0 < counts["may_overflow"] < 70
    assert counts["ran_away"] < 3
