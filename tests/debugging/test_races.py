"""Which accesses race. A kernel takes a `case`, so that one build serves many."""

import inspect
import pickle

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda
from cudapy._callbacks.races import index_at


def marks_of(error, function):
    """The comments that end the two lines."""
    lines, first = inspect.getsourcelines(function)
    return {lines[line - first].rpartition("# ")[2].strip() for line in (error.lineno, error.other_lineno)}


def race_in(kernel, launch, *args):
    """The marks of the lines that race, or None."""
    try:
        with cp.debugging():
            launch(*args)
    except cp.RaceError as error:
        assert error.thread != error.other_thread
        return marks_of(error, kernel.py_func)
    return None


@cp.kernel
def pairs(a, first, second, out):
    """Thread 1 and the last thread each do one thing to `a[0]`."""
    what = first if idx == 1 else second if idx == len(out) - 1 else -1
    if what == 0:
        out[idx] = a[0]  # load
    elif what == 1:
        a[0] = idx  # store
    elif what == 2:
        a[0] = 7  # seven
    elif what == 3:
        a[0] += 1  # update
    elif what == 4:
        a[int(out[0] > 0)] = max(a[int(out[0] > 0)], -1)  # written
    elif what == 5:
        cuda.atomic.add(a, 0, 1)  # atomic


KINDS = ["load", "store", "seven", "update", "written", "atomic"]


@pytest.mark.parametrize("threads", [3, 1000])
def test_each_pair_of_accesses(threads):
    for first, one in enumerate(KINDS):
        for second, other in enumerate(KINDS):
            both = {one, other}
            stores = bool(both & {"store", "seven"}) and both != {"seven"}
            races = stores or both in ({"load", "update"}, {"load", "written"})
            found = race_in(pairs, pairs(threads), cp.zeros(1), first, second, cp.zeros(threads))
            assert found == (both if races else None), (one, other)


@cp.kernel
def three_accesses(a, case, writer, out):
    if case == 0:  # The writer's own load must not hide the others'.
        out[idx] = a[0]  # load
    elif case == 1 and idx == writer:  # Nor a last store of equal bits an earlier one of others.
        a[0] = 1  # earlier
    elif case == 2 and threadIdx.x % 32 < 2:  # Nor the loads of its own warp those of another.
        out[idx] = a[0]  # load
    elif case == 3 and threadIdx.x % 32 < 2:  # Nor those of its own block.
        out[idx] = a[0]  # load
    if case == 2:
        cuda.syncwarp()
    if case == 3:
        cuda.syncthreads()
    if idx == writer or case == 1:
        a[0] = 2  # store


@pytest.mark.parametrize(
    ("case", "blocks", "mark"), [(0, 1, "load"), (1, 1, "earlier"), (2, 1, "load"), (3, 2, "load")]
)
def test_a_race_is_found_whichever_thread_comes_first(case, blocks, mark):
    for writer in (0, 1, 33, 64 * blocks - 1):
        found = race_in(three_accesses, three_accesses[blocks, 64], cp.zeros(1), case, writer, cp.zeros(128))
        assert found == {mark, "store"}


@cp.kernel
def lanes(first_mask, second_mask, reader, out):
    s = cuda.shared.array(1, cp.int32)
    if idx == 0:
        s[0] = 5  # store
    for mask in (first_mask, second_mask):
        if mask >> cuda.laneid & 1:
            cuda.syncwarp(mask)
    if idx == reader:
        out[0] = s[0]  # load


@pytest.mark.parametrize(
    ("first", "second", "reader", "is_ordered"),
    [
        (0xFFFFFFFF, 0, 31, True),
        (0xFFFFFFFF, 0, 32, False),
        (0xFFFF, 0, 15, True),
        (0xFFFF, 0xFFFF0000, 16, False),
        (0b011, 0b110, 2, True),
        (0b110, 0b011, 2, False),
    ],
)
def test_syncwarp_orders_the_lanes_of_its_mask(first, second, reader, is_ordered):
    found = race_in(lanes, lanes[1, 64], first, second, reader, cp.zeros(1, cp.int32))
    assert found == (None if is_ordered else {"store", "load"})


@cp.kernel
def last_block_sums(parts, ticket, fence, out):
    is_last = cuda.shared.array(1, cp.bool_)
    parts[idx] = idx  # store
    cuda.syncthreads()
    if threadIdx.x == 0:
        if fence == 2:
            cuda.threadfence()
        elif fence == 1:
            cuda.threadfence_block()
        is_last[0] = cuda.atomic.add(ticket, 0, 1) == gridDim.x - 1
    cuda.syncthreads()
    if is_last[0]:
        for k in range(threadIdx.x, len(parts), blockDim.x):
            out[0] += parts[k]  # load


def test_a_ticket_hands_data_over_after_a_fence_for_the_device():
    for fence, expected in enumerate([{"store", "load"}, {"store", "load"}, None]):
        out = cp.zeros(1, cp.int64)
        arguments = cp.zeros(640, cp.int64), cp.zeros(1, cp.int32), fence, out
        assert race_in(last_block_sums, last_block_sums[10, 64], *arguments) == expected
    assert out.toList() == [sum(range(640))]


@cp.kernel
def locked(lock, total, intruder):
    while idx != intruder and cuda.atomic.cas(lock, 0, 0, 1) != 0:
        pass
    cuda.threadfence()
    seen = total[0]
    total[0] = seen + 1
    if idx != intruder:
        cuda.threadfence()
        cuda.atomic.exch(lock, 0, 0)


def test_a_lock_orders_those_who_take_it():
    total = cp.zeros(1, cp.int32)
    assert race_in(locked, locked[3, 8], cp.zeros(1, cp.int32), total, -1) is None
    assert total.toList() == [24]
    for intruder in (0, 23):
        assert race_in(locked, locked[3, 8], cp.zeros(1, cp.int32), total, intruder)


@cp.kernel
def rows(total, pick, peeks, out):
    step = np.array([1.0, 2.0, 3.0])
    total[pick[idx]] += step  # update
    total[pick[idx]] = np.maximum(total[pick[idx]], step)  # update
    if peeks and idx == 0:
        out[0] = total[0, 2]  # load


def test_the_update_of_a_row_is_an_update():
    for peeks, expected in enumerate([None, {"update", "load"}]):
        assert race_in(rows, rows(40), cp.zeros((2, 3)), cp.zeros(40, cp.int32), peeks, cp.zeros(1)) == expected


@cuda.jit
def rotate(a, waits):
    grid, i = cuda.cg.this_grid(), cuda.grid(1)
    for _ in range(2):
        value = a[(i + 5) % len(a)]  # load
        grid.sync()
        a[i] = value  # store
        if waits:
            grid.sync()


def test_a_barrier_of_the_grid_orders_all_blocks():
    a = cp.arange(8)
    assert race_in(rotate, rotate[2, 4], a, True) is None
    assert a.toList() == [2, 3, 4, 5, 6, 7, 0, 1]
    assert race_in(rotate, rotate[2, 4], a, False) == {"load", "store"}


def put(row, k, value):
    row[k] = value


@cp.kernel
def shifted(source, target):
    put(target[idy], idx, source[idy, idx] + 1)


def test_arrays_that_overlap_are_one_memory_and_the_report_names_the_element():
    m = cp.zeros((4, 12))
    with cp.debugging():
        shifted(6, 4, block=(2, 2))(m[:, ::2], m[:, 1::2])
        shifted(12, 4)(m, m)
        with pytest.raises(cp.RaceError) as caught:
            shifted(6, 4, block=(2, 2))(m[::-1, :6], m[::-1, 5:11])
    error, text = caught.value, str(caught.value)
    (reader, writer) = sorted([error.thread, error.other_thread], reverse=True)
    assert (reader[0], writer[0]) == (5, 0) and reader[1] == writer[1]
    assert f"`source[{reader[1]}, 5]`" in text or f"`target[{reader[1]}, 0]`" in text
    assert "row[k] = value" in text and "`source" in text and "`target" in text and "two launches" in text
    copy = pickle.loads(pickle.dumps(error))
    assert isinstance(copy, cp.RaceError) and (copy.other_thread, str(copy)) == (error.other_thread, text)


def test_the_index_of_an_offset():
    base = np.arange(120).reshape(4, 5, 6)
    for view in (base, base.T, base[::-1, 1:4, ::-2], base[1:2, :, 3]):
        strides = [stride // base.itemsize for stride in view.strides]
        for index in np.ndindex(view.shape):
            assert tuple(index_at(view[index] - view.flat[0], view.shape, strides)) == index


@cp.struct
class Pair:
    small: cp.int8
    large: cp.float64

    def __add__(self, other):
        return Pair(self.small + other.small, self.large + other.large)


@cp.kernel
def parts_of_elements(pairs, z, words, case):
    if case == 0:
        pairs[0] += Pair(1, 1.0)
        z[0] *= 1j
    elif idx == 0:
        pairs[0].small = 1
        words[0] = 1  # word
    elif idx == 1:
        pairs[0].large = 2
        words.view(cp.uint8)[case] = 9  # byte


def test_records_and_views_of_another_type():
    arguments = cp.zeros(1, Pair.dtype), cp.ones(1, cp.complex64), cp.zeros(2, cp.int32)
    for case, expected in {0: None, 3: {"word", "byte"}, 4: None}.items():
        assert race_in(parts_of_elements, parts_of_elements(40), *arguments, case) == expected


def test_the_cpu_device_names_a_shared_array_and_also_checks_one_sized_at_launch():
    @cp.kernel
    def mirror(case, out):
        tile = cuda.shared.array((4, 8), cp.float32)
        sized = cuda.shared.array(0, cp.int16)
        x, y = threadIdx.x, threadIdx.y
        tile[y, x] = sized[8 * y + x] = 1
        if idx == 9 and idy == 0 and case > 0:
            out[0] = tile[2, 5] if case == 1 else sized[21]
        out[1] = idx  # Only debugging looks at this.

    with cp.device("cpu"):
        launch = mirror[2, (8, 4), 0, 64]
        launch(0, np.zeros(2))
        for case, element in {1: r"`tile\[2, 5\]`", 2: "element 21 of `sized`"}.items():
            with pytest.raises(cp.RaceError, match=rf"(?s){element}.*syncthreads") as caught:
                launch(case, np.zeros(2))
            assert {caught.value.thread, caught.value.other_thread} == {(9, 0, 0), (13, 2, 0)}


def test_the_settings_nest():
    def races():
        try:
            pairs(3)(cp.zeros(1), 0, 1, cp.zeros(3))
        except cp.RaceError:
            return True
        return False

    with cp.debugging():
        with cp.debugging(races=False, nans=False):
            assert not races()
        assert races()


@pytest.mark.parametrize("name", ["cumsum", pytest.param("sort", marks=pytest.mark.gpu)])
def test_the_librarys_kernels_have_no_race(name):
    values = np.random.default_rng(0).integers(0, 1000, 20_000)
    with cp.debugging():
        np.testing.assert_array_equal(getattr(cp, name)(cp.asarray(values)), getattr(np, name)(values))


def test_rows_that_lie_anywhere_in_a_matrix_are_watched():
    @cp.kernel
    def mark(rows, matrix):
        rows[idx][0] = matrix[idx, 1]

    matrix = np.arange(16).reshape(4, 4)
    with cp.debugging():
        mark(3)([matrix[2], matrix[0], matrix[1]], matrix)
        assert matrix[:3, 0].tolist() == [5, 9, 1]
        with pytest.raises(cp.RaceError, match="rows"):
            mark(3)([matrix[2], matrix[0], matrix[2]], matrix)


def test_a_watched_recursion_goes_as_deep_as_a_plain_one():
    if cp.current_device() != "cpu":
        pytest.skip("a GPU's stacks are not enlarged")

    def depth(n, out):
        out[0] = 0 if n == 0 else depth(n - 1, out) + 1
        return out[0]

    @cp.kernel
    def descend(out):
        depth(40, out)

    out = np.zeros(1)
    with cp.debugging():
        descend(1)(out)
    assert out[0] == 40


@cp.struct
class Bytes:
    low: cp.uint8
    high: cp.uint8

    def __or__(self, other):
        return Bytes(self.low | other.low, self.high | other.high)


def gap(first, second):
    return second.large - first.large


@cp.kernel
def around_updates(case, x, total, pairs, flags):
    def term(i):
        return x[i] * x[0]

    def count():
        total[0] += 1  # count

    terms = (x[k] for k in range(2))
    if case == 0:
        total[0] += term(idx) + sum(terms)
        flags[0] |= Bytes(idx, 1)
        pairs[0] = pairs[0] + pairs[1]
    elif case == 1:
        x[idx] = total[0]  # load
        count()
    elif case == 2:
        pairs[idx].large += gap(pairs[idx], pairs[1 - idx])
    elif case == 3:
        pairs[idx] += pairs[1 - idx]


def test_only_the_loads_of_its_own_target_belong_to_an_update():
    arrays = cp.ones(2), cp.zeros(1), cp.zeros(2, Pair.dtype), cp.zeros(1, Bytes.dtype)
    assert race_in(around_updates, around_updates(2), 0, *arrays) is None
    assert race_in(around_updates, around_updates(2), 1, *arrays) == {"load", "count"}
    for case in 2, 3:
        with cp.debugging(), pytest.raises(cp.RaceError, match="pairs"):
            around_updates(2)(case, *arrays)


def test_a_lane_that_has_returned_has_reached_the_barrier_of_its_mask():
    @cp.kernel
    def upper_half(out):
        s = cuda.shared.array(16, cp.int64)
        s[idx] = idx
        if idx >= 8:
            return
        cuda.syncwarp(0xFFFF)
        out[idx] = s[idx + 8]

    with cp.device("cpu"), cp.debugging():
        upper_half(16, block=16)(out := np.zeros(8))
    assert out.tolist() == list(range(8, 16))


def test_a_report_gives_no_index_of_another_view():
    def put(a, i, value):
        a[i] = value

    @cp.kernel
    def columns(x, y):
        put(x, 2, idx)
        put(y, idx, 1)

    @cp.kernel
    def sliced():
        keys = cuda.shared.array(16, cp.int32)[8:]
        keys[1] = idx

    m = cp.zeros((4, 2))
    with cp.debugging():
        with pytest.raises(cp.RaceError, match=r"for (`x\[2\]`|an element of another view of the memory of `y`)"):
            columns(4)(m[:, 0], m[:, 1])
        with pytest.raises(cp.RaceError, match=r"`shared\[9\]`"):
            sliced(4, block=4)()
