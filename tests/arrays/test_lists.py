"""A list holds Python's numbers, and a kernel does with it what Python would, or refuses."""

import copy

import numpy as np
import pytest

import cudapy as cp


@cp.struct
class Pair:
    a: float
    b: cp.float32 = 0.5


@cp.struct
class Holder:
    inner: Pair
    counts: np.dtype((np.int32, 2))


def as_in_python(function, *arguments, sig=None):
    expected = copy.deepcopy(arguments)
    function(*expected)
    cp.compile(function, sig)(1)(*arguments)
    assert arguments == expected


def put(out, value):
    out[0] = value


PUT = cp.compile(put)(1)
STAMPS = [1.6e9 + 0.25, 1.6e9 + 7]


def test_arguments_captured_lists_and_long_tuples_keep_64_bits():
    def differences(given, long, ints, out):
        out[0] = given[1] - given[0]
        out[1] = STAMPS[1] - STAMPS[0]
        out[2] = long[17] / 3
        ints[0] *= ints[1]

    as_in_python(differences, list(STAMPS), (0.1,) * 18, [70000, 90000], [0.0] * 3)


@pytest.mark.parametrize(
    "items, dtype",
    [
        ([0.1, 3], "f8"),
        ([[1], [2]], "i8"),
        ([True], "?"),
        ([True, 2], "i8"),
        ([2**63], "u8"),
        ([0.1j, 1], "c16"),
        ([np.float32(0.1)], "f4"),
        ([np.float32(0.1), 0.1], "f8"),
        (range(3), "i8"),
    ],
)
def test_asarray_keeps_every_number_whole(items, dtype):
    array = cp.asarray(items)
    assert array.dtype == dtype and array.toList() == list(items)


def test_an_int_that_the_floats_beside_it_would_round_is_refused():
    for use in cp.asarray, lambda items: PUT(items, 1.0):
        with pytest.raises(TypeError, match="9007199254740993, which would be rounded"):
            use([2**53 + 1, 0.5])


@pytest.mark.parametrize(
    "items, dtype",
    [
        ([0.1, 1e12, 2.0**40, 3e38, 1e-42, np.nan, -np.inf, 2.0**60 + 1024], "f4"),
        ([0.5, 1700000030.0], "f8"),
        ([0.5, 16777217], "f8"),
        ([-1e39], "f8"),
        ([[1.0], [1e-46]], "f8"),
        ([1j], "c8"),
        ([1e60j], "c16"),
    ],
)
def test_the_constructor_takes_32_bits_unless_they_ruin_a_value(items, dtype):
    assert cp.CudaArray(items).dtype == cp.elemType(items) == np.dtype(dtype)


@pytest.mark.parametrize(
    "start, fitting, unfitting",
    [
        (0, [3.0, -7.0], [0.5, np.nan, np.inf, 1e18]),
        (0, [np.uint64(5)], [2**63]),
        (0.0, [3, 2**60], [2**53 + 1, 2**63 - 1]),
        (False, [1, 0], [2, -1]),
        (np.float32(0), [0.5, np.inf], [0.1]),
    ],
)
def test_a_store_arrives_whole_or_raises(start, fitting, unfitting):
    for value in fitting:
        PUT(out := [start], value)
        assert out == [value]
    for value in unfitting:
        with pytest.raises(TypeError, match="cannot take") as caught:
            PUT(out := [start], value)
        assert out == [start] and caught.value.lineno == put.__code__.co_firstlineno + 1


def test_every_kind_of_store_is_checked_even_in_an_unchecked_kernel():
    def store(rows, way):
        if way == 0:
            rows[1][0] += 0.5
        elif way == 1:
            rows[1][:] = (1, 0.5)
        else:
            cp.cuda.atomic.add(rows[1], 0, 0.5)

    kernel = cp.compile(store, checked=False)(1)
    for way in range(3):
        with pytest.raises(TypeError, match=r"cannot take 0\.5"):
            kernel([[0], [0, 0]], way)


def test_a_declared_type_converts_as_an_array_does():
    cp.compile(put, "void (int*, float)")(1)(out := [0], 2.5)
    assert out == [2]


def total(items):
    return sum(items)


def reads_slices_between_stores(a, m):
    for i in range(1, len(a)):
        a[i] = total(a[:i]) + total(a)
    for row in m[1:]:
        row[0] = max(row[1:])
    kept = a[1:]
    m[0][0] = 9
    m[0][1] = kept[0]


def leaves_the_loop_after_its_store(a, m):
    for v in a[1:]:
        if v > 2:
            a[0] = v
            break


def assigns_slices(a, m):
    a[1:] = a[:-1]
    a[:] = a[::-1]
    m[0][:] = m[1]
    a[:2] = (7, 8)


def replaces_rows(a, m):
    m[0] = m[1][:]
    m[1] = [m[0][1], a[0]]


@pytest.mark.parametrize(
    "function", [reads_slices_between_stores, leaves_the_loop_after_its_store, assigns_slices, replaces_rows]
)
def test_forms_that_an_array_can_follow(function):
    as_in_python(function, [1, 2, 3, 4], [[5, 6], [7, 8]])


def keeps_a_slice(a, m):
    old = a[:]
    put(a, 9)
    m[0][0] = total(old)


def stores_while_running_over_a_slice(a, m):
    for i, v in enumerate(a[:-1]):
        a[i + 1] = v


def keeps_a_slice_for_the_next_pass(a, m):
    last = a[:1]
    for i in range(2):
        this = a[i:]
        m[0][i] = last[0]
        if i == 0:
            a[0] = 9
        last = this


def stores_in_a_slice(a, m):
    put(a[1:], 9)


def swaps_rows(a, m):
    m[0], m[1] = m[1], m[0]


def keeps_a_replaced_row(a, m):
    row = m[0]
    m[0] = [0, 0]
    a[0] = row[0]


def replaces_and_changes_rows(a, m):
    m[0] = [0, 0]
    m[0][0] = 1


def repeats_a_slice(a, m):
    a[:] *= 2


def extends_a_row(a, m):
    m[0] += [1, 2]


@pytest.mark.parametrize("sig", [None, "void (int*, int**)"])
@pytest.mark.parametrize(
    "function, text",
    [
        (keeps_a_slice, "cannot keep across a store"),
        (stores_while_running_over_a_slice, "cannot keep across a store"),
        (keeps_a_slice_for_the_next_pass, "cannot keep across a store"),
        (stores_in_a_slice, "which a kernel cannot change"),
        (swaps_rows, "replacing a row"),
        (keeps_a_replaced_row, "kept while items"),
        (replaces_and_changes_rows, "cannot both replace"),
        (repeats_a_slice, "item by item"),
        (extends_a_row, "item by item"),
    ],
)
def test_forms_that_an_array_would_get_wrong_are_refused(function, text, sig):
    with pytest.raises(cp.CompileError, match=text):
        cp.compile(function, sig)(1)([1, 2, 3, 4], [[5, 6], [7, 8]])


def test_one_kernel_tells_a_list_from_an_array():
    def clear(a):
        a[1:] = 0

    kernel = cp.compile(clear)(1)
    kernel(array := np.ones(2))
    assert array.tolist() == [1, 0]
    with pytest.raises(cp.CompileError, match="takes a sequence"):
        kernel([1.0, 1.0])
    cp.compile(clear, "void (double*)")(1)(declared := [1.0, 1.0])
    assert declared == [1, 0]


def test_rows_that_are_numpy_arrays_keep_their_ways():
    def use(rows):
        tail = rows[0][1:]
        tail[0] = 2.5
        rows[1] += 1

    cp.compile(use)(1)(rows := [np.zeros(2, int), np.zeros(2, int)])
    assert [row.tolist() for row in rows] == [[0, 2], [1, 1]]


def test_a_list_keeps_its_length():
    def splice(a, b):
        a[:2] = b

    with pytest.raises(ValueError, match="cannot change the length"):
        cp.compile(splice)(1)([1, 2, 3], [9])


def test_a_slice_is_not_kept_across_a_store_by_another_name():
    def shift(source, target):
        for i, v in enumerate(source[:-1]):
            target[i + 1] = v

    as_in_python(shift, [1, 2, 3], [0, 0, 0])
    with pytest.raises(TypeError, match="`source` is kept across a store to `target`"):
        cp.compile(shift)(1)(both := [1, 2, 3], both)


def test_replaced_rows_are_new_lists():
    def number(rows):
        rows[idx] = [idx, 1]

    cp.compile(number)(3)(rows := [shared := [0, 0]] * 3)
    assert rows == [[0, 1], [1, 1], [2, 1]] and shared == [0, 0]


def test_records_are_replaced_and_swapped():
    def arrange(pairs):
        pairs[0] = Pair(3)
        pairs[1:] = pairs[:-1]
        pairs[0], pairs[2] = pairs[2], pairs[0]

    as_in_python(arrange, pairs := [first := Pair(1)] * 3)
    assert first == Pair(1) and pairs[2] == Pair(3)


def test_a_record_is_not_kept_while_it_is_replaced():
    def swap(pairs):
        kept = pairs[0]
        pairs[0] = pairs[1]
        pairs[1] = kept

    with pytest.raises(cp.CompileError, match="kept while items"):
        cp.compile(swap)(1)([Pair(1), Pair(2)])


def put_first(pairs, pair):
    pairs[0] = pair


def put_last(pairs, pair, skipped):
    if skipped:
        put_last(pairs, pair, skipped - 1)
    else:
        put_first(pairs, pair)


def test_a_record_is_not_changed_once_a_helper_has_put_it_in_a_list():
    def changed_before(pairs):
        made = Pair(0)
        made.a = 3
        put_first(pairs, made)

    def by_a_helper(pairs):
        made = Pair(0)
        put_last(pairs, made, 2)
        made.a = 3

    def by_a_nested_function(pairs):
        def put(pair):
            pairs[0] = pair

        made = Pair(0)
        put(made)
        made.a = 3

    as_in_python(changed_before, [Pair(7)])
    for kernel in by_a_helper, by_a_nested_function:
        with pytest.raises(cp.CompileError, match="may change a record"):
            cp.compile(kernel)(1)([Pair(7)])


def test_a_record_is_not_changed_once_a_list_holds_it():
    def fill(pairs):
        spare = Pair(9)
        for i in range(0, len(pairs), 2):
            made = Pair(0)
            made.a = i
            pairs[i] = made
            pairs[i + 1] = spare

    def reuse(pairs):
        made = Pair(0)
        for i in range(len(pairs)):
            made.a = i
            pairs[i] = made

    as_in_python(fill, [Pair(7)] * 4)
    with pytest.raises(cp.CompileError, match="may change a record"):
        cp.compile(reuse)(1)([Pair(7)] * 4)


def test_records_are_changed_in_place():
    def change(holders):
        for holder in holders:
            holder.inner.a += 1
            holder.counts[1] = 4

    kernel = cp.compile(change)(1)
    inner, counts = Pair(1, 0.1), np.zeros(2, np.int32)
    kernel([Holder(inner, counts)])
    assert inner == Pair(2, 0.1) and counts.tolist() == [0, 4]
    array = np.zeros(2, Holder.dtype)
    kernel(list(array))
    assert array["inner"]["a"].tolist() == [1, 1] and array["counts"].tolist() == [[0, 4]] * 2
    with pytest.raises(TypeError, match="`holders`, or a part of one, that is also in another place"):
        kernel([Holder(inner, (0, 0)), Holder(inner, (0, 0))])
    assert inner.a == 2


@pytest.mark.parametrize(("update", "sign"), [(cp.cuda.atomic.add, 1), (cp.cuda.atomic.sub, -1)])
def test_an_atomic_on_a_lists_int_is_exact_or_raises(update, sign):
    def bump(items, amount):
        update(items, 0, amount)

    kernel, items, array = cp.compile(bump)(3), [sign * 2**62], np.array([sign * 2**62])
    kernel(items, 2**60)
    assert items == [sign * 7 * 2**60]
    with pytest.raises(OverflowError):
        kernel(items, 2**60)
    kernel(array, 2**62)
    assert array.tolist() == [0]


def test_the_old_value_from_an_atomic_on_a_list_is_pythons_int():
    def scale(items, out):
        out[0] = float(cp.cuda.atomic.exch(items, 0, 1) * 2**40)

    out = [0.0]
    cp.compile(scale)(1)([3], out)
    assert out == [3.0 * 2**40]
    with pytest.raises(OverflowError):
        cp.compile(scale)(1)([2**40], out)
