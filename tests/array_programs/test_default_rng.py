"""Random device arrays."""

import pickle

import numpy as np
import pytest

import cudapy as cp
from cudapy._programs import random_arrays

COUNT = 20_001


def has_moments(draw, mean, deviation, dtype=np.float64):
    x = draw.toHost()
    assert x.dtype == dtype and abs(x.mean() - mean) < 5 * deviation / x.size**0.5
    assert abs(x.std() / deviation - 1) < 0.03
    assert max(abs(np.corrcoef(x.ravel()[lag:], x.ravel()[:-lag])[0, 1]) for lag in (1, 2, 3, 4)) < 5 / x.size**0.5


def test_floats():
    rng = cp.random.default_rng(1)
    for dtype in (np.float32, np.float64):
        has_moments(rng.random(COUNT, dtype), 0.5, 12**-0.5, dtype)
        has_moments(rng.standard_normal((3, COUNT), dtype), 0, 1, dtype)
    has_moments(rng.uniform(-1, 5, COUNT), 2, 6 * 12**-0.5)
    has_moments(rng.normal([0, 10], [1, 3], (COUNT, 2))[:, 1], 10, 3)
    assert rng.normal().shape == () and rng.uniform([0, 1], 2).shape == (2,) and rng.random(0).size == 0


def test_the_numbers_are_those_of_the_generator_of_kernels_and_follow_from_the_seed():
    rng = cp.random.default_rng(7)
    first, copy = rng.random(4).toList(), pickle.loads(pickle.dumps(rng))
    assert first[2:] == cp.random.generator(7, (1, 1, random_arrays._TAG)).random(2).tolist()
    expected = cp.random.generator(7, (0, 1, random_arrays._TAG)).normal(size=2)
    np.testing.assert_allclose(cp.random.default_rng(7).normal(size=2).toHost(), expected, 1e-12)
    assert first != rng.random(4).toList() == copy.random(4).toList()
    assert len({cp.random.default_rng(seed).random().item() for seed in (None, None, 2**70, [1, 2], 8)}) == 5


def test_integers():
    rng = cp.random.default_rng(2)
    has_moments(rng.integers(-3, 3, COUNT), -0.5, (35 / 12) ** 0.5, np.int64)
    has_moments(rng.integers(2**64, size=COUNT, dtype=np.uint64), 2.0**63, 2.0**64 * 12**-0.5, np.uint64)
    assert set(rng.integers(254, 255, 99, np.uint8, endpoint=True).toList()) == {254, 255}
    assert [set(column) for column in rng.integers([-1, 5], [1, 6], (99, 2)).T.toList()] == [{-1, 0}, {5}]


def test_permutations_and_choices():
    rng = cp.random.default_rng(3)
    order, m = rng.permutation(200).toList(), cp.arange(60).reshape(2, 30)
    assert order != sorted(order) == list(range(200))
    rng.shuffle(m, 1)
    assert m[0].toList() != sorted(m[0].toList()) == list(range(30)) and (m[1] - m[0] == 30).all()
    assert sorted(rng.choice(9, (3, 3), replace=False).ravel().toList()) == list(range(9))
    assert set(rng.choice([5, 7], 99).toList()) == {5, 7} and rng.choice(m, axis=1).shape == (2,)
    counts = np.bincount(rng.choice(4, COUNT, p=[0.25, 0, 0.75, 0]).toHost(), minlength=4)
    assert counts[1] == counts[3] == 0 and abs(counts[0] / COUNT - 0.25) < 0.02
    for p in ([0.5, 0, 0.5, 0], [0.5, -0.0, 0.5, 0], [1, 0, 1e-320, 0]):
        assert sorted(rng.choice(4, 2, False, p).toList()) == [0, 2]


def test_equal_keys_are_shuffled_evenly():
    keys, order = cp.CudaArray(np.arange(18_000) // 3, np.uint32), cp.CudaArray(np.arange(18_000) % 3, np.uint32)
    random_arrays._shuffle_ties(len(keys))(np.uint64(1), np.uint64(1), keys, order)
    orders, counts = np.unique(order.toHost().reshape(-1, 3), axis=0, return_counts=True)
    assert len(orders) == 6 and abs(counts - 1000).max() < 150


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda rng: rng.integers(3, 3), ValueError, "less than"),
        (lambda rng: rng.integers(300, dtype=np.uint8), ValueError, "fit uint8"),
        (lambda rng: rng.random((-2, -2)), ValueError, "negative"),
        (lambda rng: rng.normal(0, -1), ValueError, "negative"),
        (lambda rng: rng.uniform([0, 1], 2, 3), ValueError, "broadcast"),
        (lambda rng: rng.random(dtype=int), TypeError, "float32 or float64"),
        (lambda rng: rng.choice(2, 3, False), ValueError, "without replacement"),
        (lambda rng: rng.choice(2, p=[0.5, 0.6]), ValueError, "add up to 1"),
        (lambda rng: cp.random.default_rng(-1), ValueError, "negative"),
    ],
)
def test_mistakes(call, error, words):
    with pytest.raises(error, match=words):
        call(cp.random.default_rng(0))


def test_a_graph_would_repeat_its_numbers():
    with pytest.raises(ValueError, match="same numbers"), cp.Graph():
        cp.random.default_rng(0).random(3)
