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


def test_an_integer_scalar_repeats_a_sequence():
    count, items = cp.arange(3).sum(), [1]
    same = items
    items *= count
    assert [type([0] * count), [0] * count, count * (7,), same] == [list, [0, 0, 0], (7, 7, 7), [1, 1, 1]]
    assert ([1, 2] * cp.asarray(3)).toList() == [3, 6]


@pytest.mark.parametrize(
    "view",
    [np.atleast_1d, np.ravel, np.transpose, np.flip, cp.expand_dims, lambda t: cp.nan_to_num(t, False)],
)
def test_no_view_changes_a_scalar(view):
    total = cp.ones(3).sum()
    assert (operator.iadd(view(total), 1).item(), total.item()) == (4, 3)


def test_the_unstacked_numbers_of_a_vector_are_scalars():
    array = cp.asarray([1.0, 2.0])
    x, y = cp.unstack(array)
    x += 5
    array[1] = 0
    assert (float(x), float(y), array.toList()) == (6, 2, [1, 0])


@pytest.mark.parametrize("number, error", [(2**40, OverflowError), (1e30, OverflowError), (np.nan, ValueError)])
@pytest.mark.parametrize("xp", [np, cp])
def test_a_scalar_that_does_not_fit_is_not_stored(xp, number, error):
    array, scalar = cp.zeros(2**18, np.int32), xp.asarray([number]).sum()
    for key in (0, slice(None), array.argmax()):
        with pytest.raises(error):
            array[key] = scalar
    with pytest.raises(error):
        array.fill(scalar)
    array[0] = xp.asarray([2.5]).sum()
    assert int(array.sum()) == 2


def test_a_graph_may_fill_with_a_wider_scalar():
    array, count = cp.zeros(3, np.int32), cp.arange(4).sum()
    with cp.Graph() as graph:
        array.fill(count)
    graph.launch()
    assert array.tolist() == [6] * 3
