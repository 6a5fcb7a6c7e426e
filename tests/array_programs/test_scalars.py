"""A result with no dimensions is a value, as NumPy's scalars are."""

import operator

import numpy as np
import pytest

import cudapy as cp


@pytest.mark.parametrize(
    "make",
    [
        lambda x: x.sum(),
        lambda x: x.max() + 1,
        lambda x: x.sum().astype(np.float32),
        lambda x: x @ x,
        lambda x: cp.reduce(operator.add, x),
        cp.trapz,
        cp.fuse(lambda x: x.sum()),
        cp.fuse(lambda x: x[1]),
    ],
)
@pytest.mark.parametrize("update", [operator.iadd, operator.ipow])
def test_an_update_leaves_a_scalar_alone(make, update):
    scalar = make(cp.asarray([1.0, 2.0]))
    before = float(scalar)
    assert (float(update(scalar, 2)), float(scalar)) == (update(before, 2), before)


def test_an_integer_scalar_takes_a_float():
    total = cp.arange(4).sum()
    total /= 4
    assert float(total) == 1.5


@pytest.mark.parametrize(
    "make", [lambda: cp.zeros(()), lambda: cp.zeros(2)[0, ...], lambda: cp.zeros(()).astype(float)]
)
def test_an_array_with_no_dimensions_changes_in_place(make):
    array, fused = make(), make()
    operator.iadd(array, 2)
    cp.fuse(lambda x: operator.iadd(x, 2))(fused)
    assert float(array) == float(fused) == 2


def test_an_integer_scalar_is_an_index():
    m = cp.asarray([[1, 2], [7, 4]])
    best = m[:, 0].argmax()
    assert ["first", "second"][best] == "second" and list(range(best)) == [0]
    m[best][1] = 9
    m[best, 0] = 8
    assert m[best:].toList() == [[8, 9]]


@pytest.mark.parametrize("make", [lambda x: x.mean(), lambda x: x.any(), lambda x: x[:1]])
def test_nothing_else_is_an_index(make):
    with pytest.raises(TypeError, match="serves as an integer"):
        operator.index(make(cp.arange(2)))
