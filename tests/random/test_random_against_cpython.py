"""Random kernels give what CPython gives under the language's rules for numbers."""

import copy

import pytest

import cudapy as cp
from reference_run import FAULTS, Reference
from typed_expressions import THREADS
from typed_kernels import OUTPUTS, typed_kernel


def reference_of(case):
    return Reference(case.reference_source, case.arguments, OUTPUTS)


def require_allowed(reference, thread, outcome):
    if not any(allowed in (outcome, None) for allowed in reference.outcomes(thread)):
        pytest.fail(f"thread {thread} gave\n{outcome}\nand CPython\n{reference.run(thread, {})}", pytrace=False)


@pytest.mark.filterwarnings("ignore::cudapy.CompileWarning", "ignore:Bitwise inversion:DeprecationWarning")
def test_a_random_kernel_agrees_with_cpython(seed, load_kernel):
    case = typed_kernel(seed)
    reference, results = reference_of(case), copy.deepcopy(case.arguments)
    kernel = cp.compile(load_kernel(case.source))
    try:
        kernel(THREADS)(*results.values())
    except cp.CompileError:
        raise
    except FAULTS as error:
        kind = next(kind for kind in FAULTS if isinstance(error, kind))
        require_allowed(reference, error.thread[0], (kind, error.lineno))
    else:
        for thread in range(THREADS):
            require_allowed(reference, thread, reference.rows(results, thread))


def test_the_language_fixes_the_outcome_of_nearly_every_thread():
    outcomes = [reference_of(typed_kernel(seed)).run(seed % THREADS, {}) for seed in range(200)]
    assert sum(outcome is None for outcome in outcomes) < 10
    assert 0 < sum(isinstance(outcome, tuple) for outcome in outcomes) < 30
