"""Views and assignment, compared with NumPy's."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cudapy as cp


@pytest.fixture(params=["host", "device"])
def gather_on(request, monkeypatch):
    """Small strided transfers are arranged by the host; this sends them the way of large ones too."""
    if request.param == "device":
        monkeypatch.setattr(cp._arrays.transfers, "_SMALL_BYTES", 0)


def pair(shape, dtype=np.int32):
    host = np.arange(np.prod(shape)).astype(dtype).reshape(shape)
    return host, cp.CudaArray(host)


def random_key(rng, shape):
    def bound(extent):
        return rng.choice([None, None, rng.randint(-extent - 2, extent + 2)])

    key = [
        rng.randrange(-n, n) if n and rng.random() < 0.2 else slice(bound(n), bound(n), rng.choice([1, 1, 2, -1, -3]))
        for n in shape
    ]
    begin = rng.randint(0, len(key))
    key[begin : begin + rng.choice([0, 0, 1])] = [...]
    if rng.random() < 0.2:
        key.insert(rng.randint(0, len(key)), None)
    return tuple(key)


def random_views(rng, host, device):
    key = random_key(rng, host.shape)
    axes = rng.sample(range(host[key].ndim), host[key].ndim)
    return host[key].transpose(axes), device[key].transpose(axes)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "c16", "u1,u1,u1"])
def test_random_views_read_copy_and_assign_as_numpy(dtype, gather_on):
    rng = random.Random(dtype)
    host, device = pair((4, 6, 5), dtype)
    for round_ in range(60):
        expected, view = random_views(rng, host, device)
        assert view.shape == expected.shape and view.is_c_contiguous() == expected.flags.c_contiguous
        assert_array_equal(view.toHost(), expected, strict=True)
        assert_array_equal(view.copy().toHost(), expected, strict=True)
        shape = [extent if rng.random() < 0.7 else 1 for extent in expected.shape][rng.randint(0, expected.ndim) :]
        value = (np.arange(np.prod(shape)) + round_ % 2 * round_).reshape(shape).astype(dtype)
        expected[...] = value
        view[...] = cp.CudaArray(value) if rng.random() < 0.3 else value
        assert_array_equal(device.toHost(), host)


@pytest.mark.parametrize(
    "to, source",
    [np.s_[1:, :-1], np.s_[:-1, 1:], np.s_[:, ::-1], np.s_[::2, :3], np.s_[:, 2], np.s_[:, :]],
    ids=str,
)
def test_overlapping_assignment_reads_first(to, source):
    host, device = pair((6, 6))
    for array in (host, device):
        array[to] = array[source]
        array[...] = array.T
    assert_array_equal(device.toHost(), host)


def test_large_fills_and_strided_copies():
    host, device = pair((600, 1000))
    for array in (host, device):
        array[:300] = -1
        array[300:590] = 3
        array[::7, 1::3] = array[0, :333]
    assert_array_equal(device[::-1, ::2].toHost(), host[::-1, ::2])


def test_assignment_converts_as_numpy():
    device = cp.CudaArray.allocate(4, cp.int8)
    device[0], device[np.int64(1)], device[2:] = -2.9, True, cp.CudaArray([3.5, 4.5])
    assert device.toList() == [-2, 1, 3, 4]
    for value, error in [(300, OverflowError), ([1, 2], ValueError), (cp.CudaArray([1, 2], "i1"), ValueError)]:
        with pytest.raises(error):
            device[...] = value


@pytest.mark.parametrize(
    "key, error",
    [(2, IndexError), (-3, IndexError), ((0, 3), IndexError), ((0, 0, 0), IndexError), ((..., ...), IndexError)]
    + [(2**70, IndexError), ("x", IndexError), (0.0, TypeError), (np.array([0.0]), IndexError)]
    + [(np.s_[::0], ValueError), ((None,) * 31, IndexError)],
    ids=str,
)
def test_bad_indices(key, error):
    with pytest.raises(error):
        pair((2, 3))[1][key]


def test_random_reshapes_are_views_exactly_where_numpys_are():
    rng = random.Random(1)
    host, device = pair((4, 6, 4))
    views = 0
    for _ in range(150):
        expected, view = random_views(rng, host, device)
        if expected.size < 2:
            continue
        first = rng.choice([n for n in range(1, expected.size + 1) if expected.size % n == 0])
        shape, order = rng.choice([(first, -1), (-1, 1, first), (-1,)]), rng.choice("CF")
        expected, view = expected.reshape(shape, order=order), view.reshape(shape, order=order)
        assert_array_equal(view.toHost(), expected, strict=True)
        is_view = 0 <= view.pointer() - device.pointer() < device.nbytes
        assert is_view == np.shares_memory(expected, host)
        views += is_view
    assert 20 < views < 100


@pytest.mark.parametrize("shape", [(4,), (-1, 4), (-1, -1), (-2, -3), (0, -1)], ids=str)
def test_bad_reshapes(shape):
    with pytest.raises(ValueError, match="cannot reshape"):
        pair((2, 3))[1].reshape(*shape)


def test_other_views():
    host, device = pair((2, 1, 4))
    for take in (
        lambda a: a.squeeze(),
        lambda a: a.T.ravel(),
        lambda a: a[..., ::2].ravel("F"),
        lambda a: a.transpose(-1, 0, 1),
        lambda a: a[::-1].view(np.uint8),
        lambda a: a.view(np.int64),
        lambda a: a.T.view(np.float32),
    ):
        assert_array_equal(take(device).toHost(), take(host), strict=True)
    assert device[::-1, :, ::2].strides == host[::-1, :, ::2].strides
    with pytest.raises(TypeError, match="aligned"):
        device[..., 1:3].view(np.int64)
    with pytest.raises(ValueError):
        device.transpose(0, 0, 1)


def test_structured_arrays():
    dtype = np.dtype([("tag", "S3"), ("at", "f4", (2,)), ("inner", [("a", "i2"), ("b", "i2")])], align=True)
    host = np.array([(b"ab", (1, 2), (3, 4)), (b"c", (5, 6), (7, 8))], dtype)
    device = cp.CudaArray(host)
    for array in (host, device):
        array["at"][:, 1] = -1
        array["inner"]["b"] = [9, 10]
        array[0] = array[1]
        array[1] = (b"xyz", (0, 0), (1, 1))
    assert device.dtype == dtype and device[0] == host[0]
    assert_array_equal(device.toHost(), host)
    with pytest.raises(ValueError, match="read-only"):
        device[0]["at"] = 1
    with pytest.raises(TypeError, match="packed field"):
        cp.CudaArray(np.zeros(2, "u1,f8"))["f1"]


RAGGED = [[[1], [2, 3]], [], [[4, 5, 6], [], [7]], [[8]]]


def test_a_ragged_array_gives_rows_and_runs_of_rows():
    device = cp.CudaArray(RAGGED)
    assert (device.shape, device.ndim, device.size, len(device)) == ((4, None, None), 3, 8, 4)
    assert [row.toList() for row in device] == device.toList() == RAGGED
    assert (device[2:].toList(), device[2:].size, device[2][1:].toList()) == (RAGGED[2:], 5, [[], [7]])
    assert (device[2, 0, -1], device[-2][0][::2].toList(), device[3:1].toList()) == (6, [4, 6], [])
    assert device.toHost()[2][0].tolist() == [4, 5, 6]
    assert cp.CudaArray(device.toHost(), cp.Double).toList() == RAGGED
    for refused in (lambda: device[::2], lambda: device[:, 0], lambda: device.T, lambda: device.reshape(8)):
        with pytest.raises(TypeError, match="ragged"):
            refused()
    with pytest.raises(IndexError):
        device[1, 0]


def test_writing_to_a_ragged_array():
    device = cp.CudaArray(RAGGED)
    tail = device[2:].copy()
    device[0].set([[10], [20, 30]])
    device[2] = 0
    device[2, 0, 1] = 50
    device[3].set([[80]])
    assert device.toList() == [[[10], [20, 30]], [], [[0, 50, 0], [], [0]], [[80]]]
    device[2:] = tail
    assert device[2:].toList() == RAGGED[2:]
    with pytest.raises(ValueError, match="rows"):
        device[0].set([[1, 2], [3]])


@cp.kernel
def add_at(array, place, value):
    array[place] += value


@pytest.mark.parametrize(
    "add",
    [
        lambda a, k, v: a.setitem(k, a[k] + v),
        lambda a, k, v: np.add(a[k, ...], v, out=a[k, ...]),
        lambda a, k, v: add_at(1)(a, k, v),
        lambda a, k, v: cp.fuse(lambda part, v: np.add(part, v, out=part))(a[k : k + 1], v),
    ],
)
def test_a_loop_sees_what_its_body_writes(add):
    forward, backward = cp.ones(20, int), cp.ones(20, int)
    for k, (first, last) in zip(range(1, 20), zip(forward, reversed(backward), strict=True), strict=False):
        add(forward, k, first)
        add(backward, 19 - k, last)
    assert forward.toList() == backward.toList()[::-1] == list(range(1, 21))


def test_a_loop_that_leaves_its_array_alone_copies_it_once(monkeypatch):
    array, other, reads, read = cp.arange(100), cp.zeros(1, int), [], cp._arrays.transfers.read
    monkeypatch.setattr(cp._arrays.transfers, "read", lambda part: reads.append(part.size) or read(part))
    for value in array:
        add_at(1)(other, 0, value)
    assert reads == [100]
