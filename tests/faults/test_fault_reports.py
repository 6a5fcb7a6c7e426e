import gc
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cudapy as cp
from cudapy import _core, cuda


def fetch(values, index):
    return values[index]


def fetch_twice(values, index):
    return 2 * fetch(values, index)


@cp.kernel
def gather(values, index, out):
    out[0] = 1
    out[1] = fetch_twice(values, index * idy)


@pytest.fixture
def launches_do_not_wait():
    earlier = _core.set_sync(False)
    yield
    _core.set_sync(earlier)


def test_the_traceback_shows_the_kernel_and_each_helper():
    with pytest.raises(IndexError) as caught:
        gather(1, 2)(np.zeros(3), 9, np.zeros(2))
    frames = traceback.extract_tb(caught.value.__traceback__)[-3:]
    assert [(frame.filename, frame.name, frame.line) for frame in frames] == [
        (__file__, "gather", "out[1] = fetch_twice(values, index * idy)"),
        (__file__, "fetch_twice", "return 2 * fetch(values, index)"),
        (__file__, "fetch", "return values[index]"),
    ]
    assert (caught.value.lineno, caught.value.thread) == (frames[-1].lineno, (0, 1, 0))
    assert "thread (0, 1, 0)" in "".join(traceback.format_exception(caught.value))


def test_host_arguments_are_not_copied_back_after_a_fault():
    out = np.zeros(2)
    with pytest.raises(IndexError):
        gather(1, 2)(np.zeros(3), 9, out)
    assert not out.any()


@cp.kernel
def misbehave(kind, n, out):
    if kind == 0:
        out[0] = 1 // (n + 3)
    elif kind == 1:
        out[0] = 1 << n
    elif kind == 2:
        out[0] = 2**n
    elif kind == 3:
        for k in range(0, 5, n + 3):
            out[0] = k
    elif kind == 4:
        out[0] = k
    elif kind == 5:
        assert n > 0, f"n is {n:+03d}, half {cp.float32(n) / 10}"
    else:
        raise KeyError("100% {lost}")


@pytest.mark.parametrize(
    "kind, error, line, message",
    [
        (0, ZeroDivisionError, "1 // (n + 3)", "zero"),
        (1, ValueError, "1 << n", "shift"),
        (2, ValueError, "2**n", "negative"),
        (3, ValueError, "for k in", "zero"),
        (4, UnboundLocalError, "out[0] = k", "k"),
        (5, AssertionError, "assert", "n is -03, half -0.3"),
        (6, KeyError, "raise", "100% {lost}"),
    ],
)
def test_each_kind_raises_pythons_exception_at_its_line(kind, error, line, message):
    with pytest.raises(error) as caught:
        misbehave(1)(kind, -3, np.zeros(1))
    assert isinstance(caught.value, cp.CudaPyError) and message in str(caught.value)
    assert line in traceback.extract_tb(caught.value.__traceback__)[-1].line


def test_the_users_own_exception_class_is_raised():
    class Diverged(ArithmeticError):
        pass

    @cp.kernel
    def check(residual):
        raise Diverged(f"residual {residual:.1e}")

    with pytest.raises(Diverged, match="residual 2.5e") as caught:
        check(1)(250.0)
        cp.synchronize()
    assert isinstance(caught.value, cp.CudaPyError)


def test_stack_bytes_sets_the_depth_of_recursion():
    def depth(n, out):
        if n == 0:
            return 0
        out[0] = depth(n - 1, out) + 1
        return out[0]

    def descend(n, out):
        depth(n, out)

    out = np.zeros(1, np.int64)
    cp.compile(descend, stack_bytes=32 * 1024)(1)(200, out)
    assert out[0] == 200
    with pytest.raises(RecursionError):
        cp.compile(descend, stack_bytes=1024)(1)(200, out)
    cp.compile(descend)(1)(30, out)
    assert out[0] == 30
    with pytest.raises(ValueError, match="stack_bytes"):
        cp.compile(descend, stack_bytes=0)


def test_a_thread_that_faults_with_a_lock_hangs_nobody():
    @cp.kernel
    def guarded(lock, total, bad):
        while cuda.atomic.cas(lock, 0, 0, 1) != 0:
            pass
        cuda.atomic.add(total, 7 if idx == bad else 0, 1)
        cuda.threadfence()
        cuda.atomic.exch(lock, 0, 0)

    with pytest.raises(IndexError):
        guarded(256, block=64)([0], [0], 5)
    total = [0]
    guarded(256, block=64)([0], total, -1)
    assert total == [256]


def test_a_fault_is_raised_once_by_a_later_launch_that_does_not_run(launches_do_not_wait):
    values, out, later = cp.CudaArray([1.0]), cp.CudaArray([0.0, 0.0]), np.zeros(2)
    gather(1, 2)(values, 9, out)
    with pytest.raises(IndexError):
        gather(1)(values, 0, later)
    assert not later.any()
    cp.synchronize()
    gather(1)(values, 0, later)
    assert later.tolist() == [1, 2]


def test_every_launch_waits_when_asked_to():
    earlier = _core.set_sync(True)
    try:
        with pytest.raises(IndexError):
            gather(1, 2)(cp.CudaArray([1.0]), 9, cp.CudaArray([0.0, 0.0]))
    finally:
        _core.set_sync(earlier)


def test_a_fault_outlives_its_kernel(launches_do_not_wait):
    cp.compile("def stray(out):\n    out[5] = 1\n")(1)(cp.CudaArray([0]))
    gc.collect()
    with pytest.raises(IndexError) as caught:
        cp.synchronize()
    assert caught.value.lineno == 2


def test_faults_are_placed_while_many_kernels_come_and_go(launches_do_not_wait):
    out = cp.CudaArray([0])
    for count in range(600):
        cp.compile("def fine(out):\n    out[0] = 1\n")(1)(out)
        if count % 64 == 63:
            with pytest.raises(IndexError):
                cp.compile("def stray(out):\n    out[5] = 1\n")(1)(out)
                cp.compile("def idle():\n    pass\n")(1)()
                cp.synchronize()


def test_a_launch_that_waits_gets_its_own_fault_among_threads():
    def run(index):
        try:
            gather(1, 2)(np.zeros(3), index, np.zeros(2))
        except IndexError as error:
            return str(index) in str(error)
        return None

    indices = [0, 100, 1, 200] * 25
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, indices)) == [True if index > 2 else None for index in indices]


@pytest.mark.gpu
def test_pytorch_goes_on_working_after_a_fault():
    torch = pytest.importorskip("torch")
    ones = torch.ones(4, device="cuda")
    with pytest.raises(IndexError):
        gather(1, 2)(np.zeros(3), 2**40, np.zeros(2))
    assert (ones + 1).sum().item() == 8
