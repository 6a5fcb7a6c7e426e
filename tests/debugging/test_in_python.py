"""`kernel.in_python`."""

# ruff: noqa: F821 (kernels need not import `math`)

import bdb
import sys
import threading
import types

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda

TABLE = None


@cuda.jit(device=True)
def place():
    return cuda.blockIdx.x * cuda.blockDim.x + threadIdx.x


@cp.kernel
def cooperating(x, out, counts):
    s = cuda.shared.array(0, cp.int32)
    own = cuda.local.array(2, np.int64)
    own[1] = x[place() % len(x)]
    s[threadIdx.x] = own[1]
    if threadIdx.x >= 60:
        return
    odd = cuda.syncthreads_count(own[1] % 2 == 1)
    mask = cuda.ballot_sync(0xFFFFFFFF, own[1] > 20)
    out[cuda.grid(1), 0] = s[63 - threadIdx.x] + odd + cuda.gridsize(1)
    out[cuda.grid(1), 1] = cuda.popc(mask & cuda.lanemask_lt()) + cuda.ffs(mask)
    out[cuda.grid(1), 2] = cuda.shfl_xor_sync(0xFFFFFFFF, own[1], 1) + cuda.shfl_up_sync(0xFFFFFFFF, own[1], 2)
    cuda.atomic.max(counts, 0, own[1])
    cuda.atomic.inc(counts, 1, 50)


def test_it_gives_what_the_compiled_kernel_gives():
    x, results = np.random.default_rng(0).integers(0, 40, 100, np.int32), []
    for launch in (cooperating, cooperating.in_python):
        out, counts = cp.zeros((128, 3), cp.int64), cp.zeros(2, cp.uint32)
        launch(100, block=64, shared_bytes=256)(x, out, counts)
        results.append((out.toList(), counts.toList()))
    assert results[0] == results[1] and results[0][1] == [x.max(), 120 % 51]


def test_copies_overlap_as_their_arrays_do_and_captured_ones_are_copied_too(monkeypatch):
    from cudapy import idx

    @cp.kernel
    def running(before, after, *, scale=1):
        after[idx] = before[idx] * scale
        TABLE[idx] = after[idx]

    a = cp.ones(8)
    monkeypatch.setitem(globals(), "TABLE", cp.zeros(3))
    running.in_python(3)(a[:-2:2], a[2::2], scale=2)
    assert a.toList() == [1, 1, 2, 1, 4, 1, 8, 1] and TABLE.toList() == [2, 4, 8]
    assert cp.idx is idx


def test_records_have_their_fields_and_methods():
    @cp.struct
    class Point:
        x: cp.float32
        y: cp.float32

        def total(self):
            return self.x + self.y

    @cp.struct
    class Segment:
        start: Point
        end: Point

    @cp.kernel
    def move(segments):
        segments[idx] = Segment(Point(0, 5), Point(0, 0))
        segments[idx].start.x = idx
        segments[idx].end = Point(segments[idx].start.total(), 1)

    segments = cp.zeros(2, Segment.dtype)
    move.in_python(2)(segments)
    assert segments.toHost().tolist() == [((0, 5), (5, 1)), ((1, 5), (6, 1))]


def test_a_thread_may_wait_for_a_later_one():
    @cp.kernel
    def handshake(flag):
        while idx == 0 and cuda.atomic.add(flag, 0, 0) == 0:
            pass
        flag[0] += idx + 1

    flag = np.zeros(1)
    handshake.in_python(2)(flag)
    assert flag[0] == 3


def test_an_error_names_its_thread_and_ends_the_others():
    @cp.kernel
    def overrun(a):
        cuda.syncthreads()
        a[idx] = 1

    a, before = cp.zeros(5), set(threading.enumerate())
    with pytest.raises(IndexError) as caught:
        overrun.in_python(8, block=8)(a)
    assert caught.value.__notes__ == ["raised in a kernel, by thread (5, 0, 0)"]
    assert a.toList() == [1] * 5
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()


def test_a_debugger_stops_in_every_thread_and_sees_its_names():
    @cp.kernel
    def waiting():
        cuda.syncthreads()

    seen = []

    class Stepper(bdb.Bdb):
        def user_line(self, frame):
            if frame.f_code is waiting.py_func.__code__:
                seen.append(eval("idx, cuda.threadIdx.x", frame.f_globals, frame.f_locals))

    trace = sys.gettrace()
    Stepper().runcall(waiting.in_python(4, block=2))
    sys.settrace(trace)
    assert seen == [(0, 0), (1, 1), (2, 0), (3, 1)]


def test_a_kernel_from_text_is_refused():
    with pytest.raises(TypeError, match="Python function"):
        cp.compile("def clear(out):\n    out[idx] = 0\n").in_python(1)


def same_in_python(kernel, make, threads=1, **options):
    """Gives what the arguments hold afterwards."""
    results = []
    for launch in (kernel, kernel.in_python):
        arguments = make()
        launch(threads, **options)(*arguments)
        results.append([each.tolist() if hasattr(each, "tolist") else each for each in arguments])
    assert results[0] == results[1]
    return results[0]


def test_no_global_hides_a_threads_name(monkeypatch):
    @cp.kernel
    def count(out):
        out[idx] += blockDim.x

    monkeypatch.setitem(globals(), "idx", 2)
    monkeypatch.setitem(globals(), "blockDim", None)
    assert same_in_python(count, lambda: [cp.zeros(4)], 3, block=2) == [[2, 2, 2, 2]]


def test_some_names_need_no_import():
    @cp.kernel
    def roots(out):
        for k in xrange(3):
            out[idx] += math.sqrt(double(k * k))

    assert same_in_python(roots, lambda: [cp.zeros(2)], 2) == [[3, 3]]


def test_a_kernel_may_import():
    @cp.kernel
    def importing(out):
        import cudapy.cuda as other
        from cudapy import cuda

        out[cuda.grid(1)] = other.blockDim.x

    assert same_in_python(importing, lambda: [cp.zeros(4)], 3, block=2) == [[2, 2, 2, 2]]


def test_a_helper_that_is_passed_may_need_whole_blocks():
    @cp.kernel
    def call(out, helper):
        out[idx] = helper()

    assert same_in_python(call, lambda: [cp.zeros(4), place], 3, block=2)[0] == [0, 1, 2, 3]


class Holder:
    def __init__(self, array):
        self.array = array

    def put(self, k, value):
        self.array[k] = value


@pytest.mark.parametrize("way", ["tuple", "list", "captured", "attribute", "method"])
def test_arrays_overlap_however_they_are_reached(way):
    whole = cp.zeros(4)
    head, holder = whole[:2], Holder(whole)

    def in_sequence(pair):
        pair[0][idx] = 1
        pair[1][idx + 2] = pair[1][idx] + 1

    def captured(head):
        head[idx] = 1
        whole[idx + 2] = whole[idx] + 1

    def attribute(head):
        head[idx] = 1
        holder.array[idx + 2] = holder.array[idx] + 1

    def method(head):
        head[idx] = 1
        holder.put(idx + 2, 2)

    function = {"captured": captured, "attribute": attribute, "method": method}.get(way, in_sequence)
    cp.kernel(function).in_python(2)({"tuple": (head, whole), "list": [head, whole]}.get(way, head))
    assert whole.toList() == [1, 1, 2, 2] and holder.array is whole


def test_an_overlap_that_cannot_be_followed_is_refused():
    class Tables:
        whole = cp.zeros(4)

    module = types.ModuleType("tables")
    module.whole = Tables.whole

    def in_place(head):
        head[0] = 1
        Tables.whole[1] = 2

    def met_late(head, name="whole"):
        getattr(module, name)[1] = 2

    for function in (in_place, met_late):
        with pytest.raises(TypeError, match="pass both arrays as arguments"):
            cp.kernel(function).in_python(1)(Tables.whole[:2])


@cp.struct
class Body:
    x: cp.float64
    v: cp.float64
    T = 2.0

    def heat(self):
        return self.x * self.T

    def __getitem__(self, k):
        return self.v if k else self.x


@cp.struct
class Bond:
    first: Body
    second: Body


def bodies():
    return [cp.array(np.array([(1, 0), (5, 0), (7, 0)], Body.dtype))]


def swaps(p):
    for i in range(2):
        p[i], p[i + 1] = p[i + 1], p[i]


def rotates_by_name(p):
    a, b, c = p[0], p[1], p[2]
    (
        p[0],
        p[1],
        p[2],
    ) = b, c, a


def keeps_a_reference(p):
    kept = p[0]
    p[0] = p[1]
    p[1] = kept


def keeps_a_copy(p):
    kept = p[0].copy()
    p[0] = p[1]
    kept.v = kept.x
    p[1] = kept


def stores_a_field_first(p):
    p[0].x, p[1] = 9, p[0]


def compares(p):
    for q in p:
        q.v = (q == Body(1.0, 0.0)) + 2 * (Body(5.0, 0.0) != q) + 4 * (q != p[2]) + 8 * isinstance(q, Body)


def uses_members(p):
    p[1].v = p[1].heat() + p[1][0]


@pytest.mark.parametrize(
    "function", [swaps, rotates_by_name, keeps_a_reference, keeps_a_copy, stores_a_field_first, compares, uses_members]
)
def test_records_behave_as_in_a_compiled_kernel(function):
    same_in_python(cp.kernel(function), bodies)


def test_the_fields_of_a_record_swap():
    @cp.kernel
    def turn(bonds):
        bonds[0].first, bonds[0].second = bonds[0].second, bonds[0].first

    assert same_in_python(turn, lambda: [np.array([((1, 2), (3, 4))], Bond.dtype)]) == [[((3, 4), (1, 2))]]


@pytest.mark.parametrize("make", [lambda: [[0, 0], [0, 0]], lambda: cp.array([[0, 0, 0], [0, 0]])])
def test_rows_take_two_indices(make):
    @cp.kernel
    def mark(a):
        a[idx, 1] = a[idx, 0] + 7
        cuda.atomic.add(a, (idx, 0), 1)

    same_in_python(mark, lambda: [make()], 2)


def test_the_rows_of_a_list_can_be_replaced_but_not_sliced_across():
    @cp.kernel
    def replace(a):
        a[0] = [a[1, 1], 9]

    @cp.kernel
    def column(a):
        a[:, 0] = 1

    assert same_in_python(replace, lambda: [[[1, 2], [3, 4]]]) == [[[4, 9], [3, 4]]]
    with pytest.raises(TypeError, match="pass a NumPy array"):
        column.in_python(1)([[1, 2], [3, 4]])


def test_cudas_functions_and_vectors():
    @cp.kernel
    def compute(out):
        out[0] = math.rsqrt(4.0) + cuda.libdevice.sqrt(9.0) + cuda.libdevice.fmaxf(1, 2)
        out[1] = math.sqrtf(2.0)
        out[2] = math.floorf(2.5) + math.fdividef(1.0, 4.0) + math.exp10(0.0)
        out[3] = cuda.float32x3(cuda.float2(1, 0.1), 3).y

    same_in_python(compute, lambda: [cp.zeros(4, cp.float64)])


def test_a_function_that_python_lacks_is_named():
    for function in (lambda: math.j0(1.0), lambda: cuda.libdevice.j0(1.0)):
        with pytest.raises((AttributeError, TypeError), match=r"`in_python` has no `math\.j0`"):
            cp.kernel(function).in_python(1)()
