"""`kernel.in_python`."""

import bdb
import sys
import threading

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
