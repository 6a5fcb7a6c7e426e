"""Indexing by masks and integer arrays, against NumPy."""

import numpy as np
import pytest

import cudapy as cp
from random_arrays import both, check, pair_of, pick

SHAPE = (4, 5, 3)


def random_key(rng):
    """No element is picked twice, since which of two stores wins is unspecified."""
    choices = [lambda n: slice(None, None, -2), lambda n: n - 1, lambda n: rng.permutation(n)[:2] - n]
    items = [pick(rng, choices)(n) for n in SHAPE]
    axis = rng.integers(3)
    items[axis] = pick(rng, [rng.permutation(SHAPE[axis]) < 2, rng.permutation(SHAPE[axis])[:2].reshape(2, 1)])
    items.insert(rng.integers(4), pick(rng, [None, ...]))
    return tuple(items), tuple(cp.CudaArray(item) if isinstance(item, np.ndarray) else item for item in items)


def assign(array, key, value):
    array[key] = value
    return array


def test_random_indices(case_rng):
    array, key = pair_of(case_rng, np.int32, SHAPE), random_key(case_rng)
    if case_rng.random() < 0.5:
        check(lambda a, key: a[key], array, key)
    else:
        check(assign, array, key, pair_of(case_rng, np.int32, array[0][key[0]].shape))


@pytest.mark.parametrize(
    "use",
    [
        lambda a: a[a > 2],
        lambda a: a[a > 9],
        lambda a: a[[True, False]],
        lambda a: a[[]],
        lambda a: a[a[0, 1] > 0],
        lambda a: a[1, False],
        lambda a: assign(a, True, 7),
        lambda a: a[[1, -2, 1]],
        lambda a: np.where(a > 2),
        lambda a: assign(a, a > 2, -1.5),
        lambda a: assign(a, a > 2, [7, 8, 9]),
        lambda a: assign(a, [1, 0], a),
        lambda a: a[[2]],
        lambda a: a[[0.5]],
        lambda a: a[[True]],
        lambda a: a[[0], [0], [0]],
        lambda a: a[[0, 1], [0, 1, 2]],
        lambda a: assign(a, a > 2, [7, 8]),
    ],
)
def test_numpys_rules_for_indices(use):
    check(use, both(np.arange(6).reshape(2, 3)))


def test_records_can_be_picked():
    check(lambda a: a[[1, 1, 0]], both(np.array([(1, 2.5), (3, 4.5)], [("n", "i4"), ("x", "f4")])))
