"""The gradients of random kernels agree with dual numbers, which CPython carries through the same text."""

import random
import types

import numpy as np
import pytest

import cudapy as cp
import dual_numbers
from gradient_kernels import THREADS, WIDTH, random_sharing, random_source
from optimize_mode import optimize

COST_OF_A_SEED = 4
SHAPES = [(THREADS, WIDTH), (THREADS, WIDTH), (THREADS, WIDTH + 1), (THREADS, WIDTH), (THREADS,), (THREADS, WIDTH)]


def interpreted(kernel):
    names = dict(kernel.__globals__, math=dual_numbers.MATH, cuda=dual_numbers.CUDA)
    for name in ("shape", "stir", "kernel"):
        names[name] = types.FunctionType(names[name].__code__, names)

    def launch(*arguments):
        for names["idx"] in range(THREADS):
            names["kernel"](*arguments)

    return launch


def run(launch, times, share, keys, a, b, own, twin, each, sums):
    shared = share(a, b, own, twin)
    for _ in range(times):
        launch(*shared[:2], keys, *shared[2:], each, sums)
    return own, twin, each, sums


def reference(kernel, times, share, rng):
    """Inputs that keep clear of the kinks, the results' weights, and the value and gradient of their weighted sum."""
    for _ in range(20):
        inputs, keys = [rng.uniform(-1, 1.5, shape) for shape in SHAPES], rng.integers(0, THREADS, THREADS)
        weights = [rng.uniform(0.5, 1.5, shape) for shape in SHAPES[2:]]
        try:
            results = run(interpreted(kernel), times, share, keys, *dual_numbers.variables(inputs))
            total = sum((result * weight).sum() for result, weight in zip(results, weights, strict=True))
        except dual_numbers.TooClose:
            continue
        return inputs, keys, weights, dual_numbers.lift(total)
    return None


def test_a_random_kernel_has_the_gradient_of_dual_numbers(seed, load_kernel, outcome_counts):
    choices = random.Random(seed)
    function, share, times = load_kernel(random_source(choices)), random_sharing(choices), choices.choice([1, 1, 2])
    found = reference(function, times, share, np.random.default_rng(seed))
    if found is None:
        outcome_counts["gradient kernels that stay at a kink, or grow too large"] += 1
        pytest.skip("no inputs suit this kernel")
    inputs, keys, weights, expected = found
    kernel = cp.kernel(function)

    def program(*arrays):
        return run(kernel(THREADS), times, share, cp.CudaArray(keys), *arrays)

    # Arrays that are left out stay constants until the kernel stores differentiated values in them.
    chosen = tuple(sorted({choices.randrange(4), *(k for k in range(len(SHAPES)) if choices.random() < 0.75)}))
    with optimize(choices.choice(["auto", "auto", "always"])):
        wrapped = cp.checkpoint(program) if choices.random() < 0.25 else program
        results, pullback = cp.vjp(wrapped, *map(cp.CudaArray, inputs), argnums=chosen)
        gradients = pullback(tuple(weights))
    value = sum((result.toHost() * weight).sum() for result, weight in zip(results, weights, strict=True))
    assert value == pytest.approx(expected.value, rel=1e-9, abs=1e-9)
    slopes = np.split(expected.slopes + np.zeros(sum(x.size for x in inputs)), np.cumsum([x.size for x in inputs]))
    scale = 1 + np.abs(expected.slopes).max()
    for k in chosen:
        np.testing.assert_allclose(
            gradients[k].toHost().ravel(), slopes[k], rtol=1e-7, atol=1e-9 * scale, err_msg=f"argument {k}"
        )
    outcome_counts["gradient kernels that agree"] += 1
