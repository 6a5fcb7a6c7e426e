"""Lists, NumPy arrays and buffers as the arguments of a launch."""

import array
import random

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from numpy.testing import assert_array_equal

import cudapy as cp


def accumulate(source, target):
    """Runs in one thread, so that overlapping arguments have one right answer: that of plain Python."""
    for i in range(len(target)):
        target[i] += source[i]


def accumulate_rows(source, target):
    for i in range(len(target)):
        for j in range(len(target[i])):
            target[i][j] += source[i][j]


KERNELS = {function: cp.compile(function) for function in (accumulate, accumulate_rows)}
accumulate_ints = cp.compile(accumulate, "void (int*, int*)")


def check_against_python(function, make):
    """`make` gives what to compare afterwards, then the arguments."""
    (expected, *on_host), (found, *on_device) = make(), make()
    function(*on_host)
    (KERNELS.get(function) or cp.compile(function))(1)(*on_device)
    if isinstance(expected, np.ndarray):
        assert found.tobytes() == expected.tobytes()
    else:
        assert found == expected


def packed(count):
    records = np.zeros(count, [("tag", "u1"), ("a", "i4"), ("b", "i4")])
    records["tag"], records["a"], records["b"] = 7, np.arange(count), 100
    return records


def misaligned(count):
    values = np.zeros(4 * count + 1, np.uint8)[1:].view(np.int32)
    values[:] = np.arange(count)
    return values


MEMORIES = {
    "plain": lambda: (values := np.arange(12, dtype=np.int32), values),
    "byte-swapped": lambda: (values := np.arange(12, dtype=">i4"), values),
    "misaligned": lambda: (values := misaligned(12), values),
    "packed field": lambda: (records := packed(12), records["a"]),
}
VIEWS = {
    "apart": lambda v: (v[:6], v[6:]),
    "same": lambda v: (v, v),
    "shifted": lambda v: (v[:-1], v[1:]),
    "reversed": lambda v: (v[::-1], v),
    "interleaved": lambda v: (v[::2], v[1::2]),
    "different steps": lambda v: (v[::3], v[6::-2]),
    "repeated source": lambda v: (np.broadcast_to(v[3:4], 12), v),
    "repeated target": lambda v: (v[:6], as_strided(v[8:], (6,), (0,))),
    "empty": lambda v: (v, v[:0]),
}


@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("views", VIEWS)
def test_views_of_one_memory_behave_as_on_the_host(memory, views):
    def make():
        whole, values = MEMORIES[memory]()
        return whole, *VIEWS[views](values)

    check_against_python(accumulate, make)


def test_fields_of_one_packed_array():
    check_against_python(accumulate, lambda: (records := packed(5), records["a"], records["b"]))


def test_overlapping_views_of_different_dtypes():
    def make():
        values = np.arange(1, 9, dtype=np.int32)
        return values, values.view(np.uint8)[3:], values[1:]

    check_against_python(accumulate, make)


def reinterpreted(raw, offset, dtype, step=1):
    return np.ndarray(5, dtype, raw, offset, (step * np.dtype(dtype).itemsize,))


def mix(a, b, c, d):
    for i in range(len(a)):
        a[i] = b[i] + c[i] % 100
        c[i] = a[i] // 2
        d[i] = b[i] * (1.5 - 2j)
        b[i] = a[i] % 7 + d[i].imag * 0
    c[:2] = c[1:3]


def test_views_that_are_misaligned_or_in_the_other_byte_order():
    def make():
        raw = np.arange(96, dtype=np.uint8) % 5
        views = (1, "<i4"), (2, ">i2"), (3, "<u2", 2), (22, ">c8")
        return raw, *(reinterpreted(raw, *view) for view in views)

    check_against_python(mix, make)


def test_records_beside_their_own_fields():
    def shuffle(records, field):
        for i in range(1, len(field)):
            field[i] += records[i - 1]["a"]
            records[i]["b"] = field[i] * 2

    for order in "<>":
        check_against_python(
            shuffle, lambda: (records := packed(5).astype(packed(0).dtype.newbyteorder(order)), records, records["a"])
        )
    mixed = np.zeros(3, [("a", ">i4"), ("b", "<i4")])
    with pytest.raises(TypeError, match="`records` has fields in both byte orders"):
        cp.compile(shuffle)(1)(mixed, mixed["a"])


@pytest.mark.parametrize("seed", range(4))
def test_random_overlapping_matrices(seed):
    def make():
        rng, values = random.Random(seed), np.arange(81, dtype=np.int32).reshape(9, 9)

        def corner():
            rows, columns = (slice(rng.randrange(2, 4), None, rng.choice([1, 2])) for _ in range(2))
            return (values.T if rng.random() < 0.5 else values)[:: rng.choice([1, -1])][rows, columns][:3, :3]

        return values, corner(), corner()

    check_against_python(accumulate_rows, make)


def test_windows_that_overlap_themselves():
    def make():
        values = np.arange(8, dtype=np.int32)
        source = sliding_window_view(np.arange(8, dtype=np.int32), 3)
        return values, source, sliding_window_view(values, 3, writeable=True)

    check_against_python(accumulate_rows, make)


LISTS = {
    "twice": (accumulate, lambda: (row := [1, 2, 3], row, row)),
    "ragged twice": (accumulate_rows, lambda: (rows := [[1], [], [2, 3]], rows, rows)),
    "repeated row": (accumulate_rows, lambda: (rows := [[1, 2]] * 3, [[1, 2], [3, 4], [5, 6]], rows)),
    "shallow copy": (accumulate_rows, lambda: (rows := [[1, 2], [3]], rows[:], rows)),
    "shifted rows": (accumulate_rows, lambda: (rows := [[1, 2], [3, 4], [5, 6]], rows, rows[1:])),
    "reversed rows": (accumulate_rows, lambda: (rows := [[1, 2], [3, 4], [5, 6]], rows[::-1], rows)),
    "irregular": (accumulate_rows, lambda: (rows := [row := [1], [2], row], [[1], [2], [3]], rows)),
    "irregular and ragged": (
        accumulate_rows,
        lambda: (rows := [row := [1, 2], [], [3], row], rows[::-1][:1] * 4, rows),
    ),
    "tuples": (accumulate_rows, lambda: (rows := [[1, 2], [3]], [(1, 2), (3,)], rows)),
}


@pytest.mark.parametrize("case", LISTS)
def test_lists_that_share_rows_behave_as_on_the_host(case):
    check_against_python(*LISTS[case])


def test_irregular_rows_have_a_shape_and_slices():
    # total : int (int[:, :] m)
    def total(m):
        return m.size + m[0:0].shape[1] + m.sum()

    # update : void (int[:, :] m, int** other)
    def update(m, other):
        m[2, :] = m[0][::-1]
        cp.cuda.atomic.add(m, (0, 1), total(m))
        other[0][0] = m[2, 1]

    row, other = [1, 2, 3], [4, 5, 6]
    cp.compile(update)(1)([row, other, row], [other])
    assert (row, other) == ([3, 41, 1], [41, 5, 6])


def test_irregular_rows_three_deep():
    def count(cube):
        for plane in cube:
            for row in plane:
                row[0] += cube.shape[1]

    check = cp.compile(count)(1)
    a, b = [0j], [0j]
    check([[a, b], [b, b]])
    assert (a, b) == ([2], [6])


def test_a_column_of_irregular_rows_is_refused():
    def clear(m):
        m[:, 0] = 0

    row = [1]
    with pytest.raises(TypeError, match=r"(?s)share memory as `m` must.*m\[:, 0\]"):
        cp.compile(clear)(1)([row, [2], row])


@pytest.mark.parametrize(
    "types, start",
    [("int*, float*", 1), ("float*, int*", 1), ("float*, double*", 0.5), ("complex64*, uint8*", 1)],
)
def test_one_list_under_two_types(types, start):
    def real(source, target):
        for i in range(1, len(target)):
            target[i] = source[i - 1].real * 2

    values = [start, 0, 0, 0]
    cp.compile(real, f"void ({types})")(1)(values, values)
    assert values == [start, start * 2, start * 4, start * 8]
    assert {type(value) for value in values[1:]} == {float if types.endswith(("float*", "double*")) else int}


def test_a_value_that_one_of_two_types_cannot_hold_is_a_fault():
    def halve(source, target):
        for i in range(1, len(target)):
            target[i][0] = source[i - 1][0] / 2

    kernel = cp.compile(halve, "void (int64**, double**)")(1)
    rows = [[2], [0, 0], [0]]
    kernel(rows, rows)
    assert rows == [[2], [1, 0], [0.5]]
    for first, shown in (1, "0.5"), (2**53 + 1, "9007199254740992"):
        with pytest.raises(TypeError, match=f"under two types holds {shown}.*cannot also be int64"):
            kernel(rows := [[first], [0, 0], [0]], rows)


def test_sharing_is_never_an_error_if_it_is_only_read():
    def read(a, b, c, d, out):
        out[0] = a[2, 0] + b[0][0] + c[0] + d[0] + a.T[0, 1]

    rows, raw, out = [row := [1], [2], row], np.zeros(32, np.uint8), [0]
    kernel = cp.compile(read, "void (int[:, :], float**, int*, int16*, float*)")
    kernel(1)(rows, rows, reinterpreted(raw, 1, "<i4"), reinterpreted(raw, 2, ">i2"), out)
    assert out == [4]


def test_a_list_that_was_tried_under_another_type_is_not_shared_with_itself():
    def add(values):
        cp.cuda.atomic.add(values, 0, 1)

    kernel = cp.cuda.jit(["void(int32[:])", "void(float32[:])"])(add)
    for values in [1], [1.5], [1]:
        before = values[0]
        kernel[1, 1](values)
        assert values == [before + 1]


def test_rows_that_are_numpy_arrays():
    rows = [np.array([1, 2], np.int32), np.zeros(6, ">i4")[::2]]
    KERNELS[accumulate_rows](1)([[10, 20], [1, 2, 3]], rows)
    assert [row.tolist() for row in rows] == [[11, 22], [1, 2, 3]]


ROW_VIEWS = {
    "read beside the matrix": lambda m: (list(m[:-1]), m[1:]),
    "written beside the matrix": lambda m: (m[:-1], list(m[1:])),
    "two lists": lambda m: (list(m), list(m[::-1])),
    "one list twice": lambda m: (rows := list(m[::2]), rows),
    "between the other's rows": lambda m: (m[1::2], list(m[::2])),
    "columns": lambda m: (m, list(m.T)),
    "columns that are apart": lambda m: (np.ones_like(m), [m[:, j] for j in (2, 0, 3, 1)]),
    "one row": lambda m: (m[:, ::-1], [m[0]]),
    "one row in several views": lambda m: (np.ones_like(m), [m[0], m[0], m[0]]),
    "windows": lambda m: (np.ones_like(m), [m[0, :3], m[0, 1:]]),
    "ragged": lambda m: (m, np.split(m.ravel()[2:11], [3, 3, 7])),
    "shuffled": lambda m: (m, [m[2], m[0], m[1]]),
    "two allocations": lambda m: (m, [m[1], m[0].copy(), m[1], m[2]]),
    "a list among them": lambda m: (m, [m[1], [1, 2, 3, 4], m[3]]),
    "two steps": lambda m: (m, [m[1], m[2, ::-1], m[:, 0]]),
    "ragged and out of order": lambda m: (m, [m[1], m[0, :0], m[0, :1], m[3, 1:]]),
    "one row that repeats an element": lambda m: (np.ones_like(m), [as_strided(m[0], (3,), (0,))]),
    "misaligned rows": lambda m: (m, [reinterpreted(m, offset, m.dtype)[:4] for offset in (17, 2, 23)]),
    "two ragged lists": lambda m: (np.split(m.ravel()[:7], [3, 5]), np.split(m.ravel()[1:8], [3, 5])),
}


@pytest.mark.parametrize("dtype", ["i4", ">i4"])
@pytest.mark.parametrize("case", ROW_VIEWS)
def test_rows_that_are_views_behave_as_on_the_host(case, dtype):
    def make():
        matrix = np.arange(16, dtype=dtype).reshape(4, 4)
        return matrix, *ROW_VIEWS[case](matrix)

    check_against_python(accumulate_rows, make)


def test_a_row_that_one_list_shares_with_an_array_and_with_another_list():
    def relay(first, second, whole):
        first[1][0] += whole[0, 0, 0]
        whole[0, 0, 1] = second[0][0][0]

    cube = np.arange(1, 9, dtype=np.int32).reshape(2, 2, 2)
    rows = list(cube[:, 0])
    cp.compile(relay)(1)(rows, [[rows[1], cube[1, 1]], list(cube[1])], cube[:1])
    assert cube.ravel().tolist() == [1, 6, 3, 4, 6, 6, 7, 8]


def test_only_the_items_that_changed_are_replaced():
    target = [0.1, 1, 2, True]
    KERNELS[accumulate](1)([0.0, 0.0, 0.5, 0.0], target)
    assert [(item, type(item)) for item in target] == [(0.1, float), (1, int), (2.5, float), (True, bool)]


def test_a_list_of_structs():
    @cp.struct
    class Counter:
        hits: cp.int16
        weight: float

    def count(counters):
        counters[idx].hits += idx

    counters = [first := Counter(1, 0.1), Counter(2, 0.2)]
    cp.compile(count)(2)(counters)
    assert counters == [Counter(1, 0.1), Counter(3, 0.2)] and counters[0] is first


def test_buffers():
    source, target = memoryview(array.array("i", range(6)))[::-2], array.array("i", [10, 20, 30])
    accumulate_ints(1)(source, target)
    target.append(0)  # Fails while anything still holds the buffer.
    assert target.tolist() == [15, 23, 31, 0]


@pytest.mark.parametrize(
    "target, error, text",
    [
        ([1.0], TypeError, "`target` holds the float 1.0"),
        ([2**31], OverflowError, "`target` holds 2147483648"),
        (["1"], TypeError, "`target` holds a `str`"),
        ((1,), TypeError, "`target`, which is read-only"),
        (np.broadcast_to(np.int32(1), 1), TypeError, "`target`, which is read-only"),
        (np.array(["1"]), TypeError, "`target` has the dtype <U1"),
        (np.ma.masked_array([1], [True], np.int32), TypeError, "`target` is a masked array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_the_parameter(target, error, text):
    with pytest.raises(error, match=text):
        accumulate_ints(1)([1], target)


@pytest.mark.parametrize("make", [lambda: [1, 2, 3], lambda: np.int32([1, 2, 3]), lambda: np.int32([3, 2, 1])[::-1]])
def test_a_fault_leaves_host_arguments_as_they_were(make):
    target = make()
    with pytest.raises(IndexError):
        accumulate_ints(1)([10, 10], target)
    assert_array_equal(target, [1, 2, 3])


def test_a_host_array_shares_with_a_device_array_over_its_memory():
    values = np.arange(1, 5)
    with cp.device("cpu"):
        KERNELS[accumulate](1)(cp.asarray(values), values[1:])
        assert values.tolist() == [1, 3, 6, 10]
        KERNELS[accumulate](1)(values, cp.asarray(values)[1:])
        assert values.tolist() == [1, 4, 10, 20]
