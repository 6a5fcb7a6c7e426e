"""Making arrays, and reading them back."""

import array
import copy
import gc
import sys
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cudapy as cp

NUMPY_TYPES = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()


def bytes_in_arrays():
    return cp._core.memory_info(None)[2]


@pytest.mark.parametrize(
    "items, kind",
    [
        ([True, np.False_], cp.Bool),
        ([True, 2], cp.Int),
        ([-(2**31), 2**31 - 1], cp.Int),
        ([0, 2**31], cp.int64),
        ([-(2**31) - 1], cp.int64),
        ([1, 2**63], cp.uint64),
        ([2**70, 0.5], cp.Float),
        ([np.int8(1), np.float64(2)], cp.Float),
        ([1, 2j], cp.complex64),
        ([], cp.Float),
        ([[1], [2, 2.5]], cp.Float),
        ([np.zeros(2, np.int16), np.ones(1, np.int16)], cp.int16),
    ],
    ids=str,
)
def test_a_list_is_judged_on_all_its_items(items, kind):
    made = cp.CudaArray(items)
    assert made.elemType() is cp.elemType(items) is cp.elemType(made) is kind
    assert made.toList() == [item.tolist() if isinstance(item, np.ndarray) else item for item in items]


@pytest.mark.parametrize("code", NUMPY_TYPES)
def test_lists_and_arrays_convert_as_numpy_does(code):
    items = [0, 1, 2.75, 100, True]
    expected = np.array(items, code)
    for made in (cp.CudaArray(items, code), cp.CudaArray(np.array(items), code), cp.CudaArray(expected)):
        assert made.dtype == expected.dtype and made.nbytes == expected.nbytes
        assert_array_equal(made.toHost(), expected, strict=True)
        assert type(made[2]) is type(expected[2]) and made[2] == expected[2]


def test_float16_rounds_and_overflows_as_numpy_does():
    items = [2049.0, 2051.0, 65519.0, 65520.0, -1e9, 6e-8, float("nan")]
    with np.errstate(over="ignore"):
        assert_array_equal(cp.CudaArray(items, cp.float16).toHost(), np.array(items, np.float16))


@pytest.mark.parametrize(
    "data, dtype, expected",
    [
        (range(3), np.int32, [0, 1, 2]),
        ((x / 2 for x in (1, 2)), np.float32, [0.5, 1]),
        (((1, 2), (3, 4)), np.int32, [[1, 2], [3, 4]]),
        (b"ab", np.uint8, [97, 98]),
        (array.array("d", [0.1]), np.float64, [0.1]),
        (memoryview(array.array("h", [1, 2, 3]))[::-2], np.int16, [3, 1]),
        (np.array([1, 256], ">i4"), np.int32, [1, 256]),
        (np.arange(6).reshape(2, 3).T[::-1], np.int64, [[2, 5], [1, 4], [0, 3]]),
        (np.float64(0.1), np.float64, 0.1),
        ([[], []], np.float32, [[], []]),
    ],
)
def test_other_sources(data, dtype, expected):
    made = cp.CudaArray(data)
    assert made.dtype == dtype and made.toList() == expected


def self_containing():
    items = [[]]
    items += [items, items]
    return items


def too_deep():
    items = [1]
    for _ in range(32):
        items = [items]
    return items


@pytest.mark.parametrize(
    "data, dtype, error, text",
    [
        (5, None, TypeError, "allocate"),
        ("12", None, TypeError, "`str`"),
        ([1, "2"], None, TypeError, "`str`"),
        ([1, None], cp.Float, TypeError, "NoneType"),
        ([1, [2]], None, TypeError, "mixes numbers and rows"),
        ([[1], 2], None, TypeError, "mixes numbers and rows"),
        ([[1], [[2]]], None, TypeError, "mixes numbers and rows"),
        ([2**64], None, OverflowError, "does not fit"),
        ([-1, 2**63], None, OverflowError, "does not fit"),
        ([10**5000], cp.Float, OverflowError, "-bit integer"),
        ([256], cp.uint8, OverflowError, "256"),
        ([1j], cp.Float, TypeError, "complex"),
        ([np.zeros(1, "f4"), np.zeros(1, "f8")], None, TypeError, "astype"),
        (np.array(["a"]), None, TypeError, "<U1"),
        (np.zeros(1, [("a", object)]), None, TypeError, "Python objects"),
        (np.ma.masked_array([1], [True]), None, TypeError, "mask"),
        (self_containing(), None, ValueError, "contains itself"),
        (too_deep(), None, ValueError, "32 deep"),
        ([1], cp.Float[:], TypeError, "type of an element"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data_is_refused(data, dtype, error, text):
    with pytest.raises(error, match=text):
        cp.CudaArray(data, dtype)


@pytest.mark.parametrize("kind, dtype", [(bool, "?"), (int, "i4"), (float, "f4"), (np.float64, "f8"), ("u2", "u2")])
def test_allocate_gives_zeros_even_in_reused_memory(kind, dtype):
    cp.CudaArray(np.ones((4, 5), dtype))
    made = cp.CudaArray.allocate((4, 5), kind)
    assert_array_equal(made.toHost(), np.zeros((4, 5), dtype), strict=True)
    assert (made.shape, made.ndim, made.size, len(made), made.length()) == ((4, 5), 2, 20, 4, 4)


@pytest.mark.parametrize("shape, error", [(-1, ValueError), (2.0, TypeError), ((1,) * 33, ValueError)])
def test_allocate_checks_the_shape(shape, error):
    with pytest.raises(error):
        cp.CudaArray.allocate(shape, cp.Float)


@pytest.mark.parametrize("shape", [2**50, (2**40, 2**40)])
def test_running_out_of_memory_leaves_the_device_usable(shape):
    with pytest.raises(MemoryError) as caught:
        cp.CudaArray.allocate(shape, cp.Float)
    assert isinstance(caught.value, cp.CudaError)
    assert cp.CudaArray([1]).toList() == [1]


def test_garbage_is_collected_before_memory_is_said_to_have_run_out():
    cycle = [cp.CudaArray([1])]
    cycle.append(cycle)
    alive = weakref.ref(cycle[0])
    gc.disable()
    try:
        del cycle
        with pytest.raises(MemoryError):
            cp.CudaArray.allocate(2**50, cp.Float)
        assert alive() is None
    finally:
        gc.enable()


def test_memory_goes_with_the_last_view():
    gc.collect()
    before = bytes_in_arrays()
    view = cp.CudaArray(np.arange(1000))[998:]
    assert bytes_in_arrays() == before + 8000 and view.toList() == [998, 999]
    del view
    assert bytes_in_arrays() == before


def test_making_and_reading_arrays_leaks_no_references():
    data, row = np.arange(4.0), [1.5, 2.5]
    watched = (data, row, row[0], cp.CudaArray, cp.Float)
    before = [sys.getrefcount(item) for item in watched]
    for _ in range(20):
        cp.CudaArray(data)[::2].toHost()
        cp.CudaArray([row, row, []]).toList()
    assert [sys.getrefcount(item) for item in watched] == before


def test_arrays_with_no_dimensions_or_no_elements():
    point, empty = cp.CudaArray(np.array(2.5)), cp.CudaArray.allocate((3, 0), cp.Int)
    assert (point.shape, point.size, point[()], float(point), int(point), bool(point)) == ((), 1, 2.5, 2.5, 2, True)
    with pytest.raises(TypeError):
        len(point)
    point[...] = 4
    assert point.copy().toList() == 4
    empty[...] = 7
    assert (empty.T.copy().shape, empty[1:].toList(), empty.nbytes) == ((0, 3), [[], []], 0)


def test_an_array_past_two_to_the_31_elements():
    if cp._core.memory_info(None)[0] < 6 << 30:
        pytest.skip("needs 6 GB of free memory")
    large = cp.CudaArray.allocate(2**31 + 9, cp.uint8)
    large[-1] = 7
    large[:: 2**30] = [1, 2, 3]
    assert large[2**31 - 1 :].toList() == [0, 3, 0, 0, 0, 0, 0, 0, 0, 7]
    assert large[::-1][8 :: 2**30].toList() == [3, 2, 1]


def test_copies_are_independent():
    original = cp.CudaArray([[1, 2], [3, 4]])
    copies = [original.copy(), copy.copy(original), copy.deepcopy(original), cp.CudaArray(original)]
    original[...] = 0
    assert [each.toList() for each in copies] == [[[1, 2], [3, 4]]] * 4
    assert cp.CudaArray(copies[0].T, cp.Double).toHost().tolist() == [[1.0, 3.0], [2.0, 4.0]]


def test_set_wants_the_same_shape_and_kind():
    target = cp.CudaArray([[1, 2], [3, 4]])
    target.T.set([[5, 6], [7, 8]])
    target[0].set(np.array([1, 2], np.int32))
    for wrong, error in [([1, 2], ValueError), ([[0.5] * 2] * 2, TypeError), (np.zeros((2, 2)), TypeError)]:
        with pytest.raises(error):
            target.set(wrong)
    assert target.toList() == [[1, 2], [6, 8]]


def test_to_host_fills_any_view_of_the_same_shape_and_dtype():
    source, canvas = cp.CudaArray([[1, 2, 3], [4, 5, 6]]), np.zeros((3, 4), np.int32)
    for out in (np.zeros((2, 3), np.int32), np.zeros((2, 3), ">i4"), np.zeros((3, 2), np.int32).T, canvas[::2, :0:-1]):
        assert source.toHost(out) is out and out.tolist() == source.toList()
    assert canvas.tolist() == [[0, 3, 2, 1], [0, 0, 0, 0], [0, 6, 5, 4]]
    for wrong, error in [(np.zeros((2, 3)), TypeError), (np.zeros(6, np.int32), ValueError), ([0], TypeError)]:
        with pytest.raises(error):
            source.toHost(wrong)


@pytest.mark.parametrize(
    "use",
    [hash, np.trim_zeros, np.unwrap, float, lambda a: a == "text", lambda a: np.block([a, a])],
)
def test_nothing_else_copies_to_the_host_in_silence(use):
    with pytest.raises(TypeError):
        use(cp.CudaArray([1.0, 2.0]))


def test_what_does_reach_numpy():
    made = cp.CudaArray([[1, 2], [3, 4]])
    assert_array_equal(np.asarray(made, np.float64), np.array([[1.0, 2], [3, 4]]), strict=True)
    assert (np.shape(made), np.transpose(made).toList()) == ((2, 2), [[1, 3], [2, 4]])
    assert [list(reversed(row)) for row in made] == [[2, 1], [4, 3]]
    with pytest.raises(ValueError):
        np.asarray(made, copy=False)
    with pytest.raises(ValueError):
        bool(made)
    assert repr(made) == f"<CudaArray shape=(2, 2), dtype=int32, device={cp.current_device()}>"


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3), (5000,), (40, 7, 8)])
def test_print_shows_what_numpy_does(shape):
    host = np.arange(np.prod(shape), dtype=np.float32).reshape(shape) / 4
    assert str(cp.CudaArray(host)) == f"{cp.CudaArray(host)!s}" == str(host)
    assert f"{cp.CudaArray(host)}" == f"{host}"


def test_print_with_no_edge_items_shows_the_last_element():
    with np.printoptions(edgeitems=0, threshold=3):
        assert str(cp.CudaArray(np.arange(9))) == str(np.arange(9))


def test_an_array_with_no_dimensions_serves_as_a_number():
    number, row = cp.CudaArray(np.float64(2.6789)), cp.CudaArray([1, 2])
    assert (f"{number:.2f}", round(number), round(number, 1), number.item()) == ("2.68", 3, 2.7, 2.6789)
    assert (row.tolist(), row[1:].item(), str(cp.CudaArray([[1], [2, 3]]))) == ([1, 2], 2, "[[1], [2, 3]]")
    for refused in (lambda: f"{row:.2f}", lambda: round(row), row.item):
        with pytest.raises((TypeError, ValueError), match="no dimensions|one element"):
            refused()


@pytest.mark.parametrize("has_ml_dtypes", [False, True])
def test_bfloat16(has_ml_dtypes, monkeypatch):
    if has_ml_dtypes:
        dtype = host_dtype = pytest.importorskip("ml_dtypes").bfloat16
    else:
        monkeypatch.setattr(cp._types.dtypes, "bfloat16_dtype", lambda: None)
        dtype, host_dtype = cp.bfloat16, np.float32
    items, rounded = [257, 259, -1.5, float("inf")], [256, 260, -1.5, float("inf")]
    for made in (cp.CudaArray(items, cp.bfloat16), cp.CudaArray(np.array(items), cp.bfloat16)):
        assert (made.toList(), made.nbytes, made[1]) == (rounded, 8, 260)
        assert made.dtype == dtype and made.toHost().dtype == host_dtype
        assert made.toHost(np.zeros(4, np.float32)).tolist() == rounded
        made[::2] = float("nan")
        assert np.isnan(made.toList()).tolist() == [True, False, True, False]
    assert cp.CudaArray.allocate(1, made.dtype).elemType() is cp.bfloat16
