"""Compares gradients with the slopes of the plain function along random directions."""

import numpy as np

import cudapy as cp


def numbers(*shape, low=0.4, high=1.6, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape)


def score(*arrays):
    """One real number, in which every element has a weight of its own."""
    parts = [part for a in arrays for part in ([a.real, a.imag] if a.dtype.kind == "c" else [a])]
    return sum((part * numbers(*part.shape, seed=50 + k)).sum() for k, part in enumerate(parts))


def launched(kernel, threads, *shape, **options):
    """The score of a new array, which the kernel is given after the function's arguments."""

    def function(*arrays):
        out = cp.zeros(shape or threads)
        kernel(threads, **options)(*arrays, out)
        return score(out)

    return function


def check_slopes(function, *inputs, tolerance=2e-6):
    def value_at(k, shift):
        return function(*(cp.CudaArray(x + shift if j == k else x) for j, x in enumerate(inputs))).item()

    value, gradients = cp.value_and_grad(function, tuple(range(len(inputs))))(*inputs)
    np.testing.assert_allclose(value.item(), value_at(0, 0), rtol=1e-12)
    for k, gradient in enumerate(gradients):
        assert (gradient.shape, gradient.dtype) == (inputs[k].shape, inputs[k].dtype)
        gradient = gradient.toHost()
        assert gradient.any()
        for seed in (1, 2):
            direction = numbers(*gradient.shape, low=-1, high=1, seed=seed)
            slope = (value_at(k, 1e-6 * direction) - value_at(k, -1e-6 * direction)) / 2e-6
            np.testing.assert_allclose((gradient * direction).sum(), slope, 0, tolerance * np.abs(gradient).sum())
