"""Launches and compiles from many threads."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda


def add(v, step):
    v[idx] += step


def in_threads(work, count=6):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def test_threads_share_a_kernel_from_its_first_launch():
    kernel = cp.compile(add)

    def work(step):
        on_device, on_host = cp.CudaArray.allocate(1000, cp.int64), np.zeros(1000, np.int64)
        for _ in range(200):
            kernel(1000)(on_device, step)
            kernel(1000)(on_host, step)
        return set(on_device.toList()), set(on_host.tolist())

    assert in_threads(work) == [({200 * step}, {200 * step}) for step in range(6)]


def test_threads_compile_kernels_of_their_own():
    def work(value):
        out = np.zeros(2)
        cp.compile(f"def fill(out):\n    out[idx] = {value} + 0.5\n")(2)(out)
        return out.tolist()

    assert in_threads(work, 4) == [[value + 0.5] * 2 for value in range(4)]


def test_a_launch_that_waits_gets_its_own_fault_and_no_other():
    kernel = cp.compile(add)

    def work(thread):
        v, faults = np.zeros(8, np.int64), 0
        for _ in range(100):
            try:
                kernel(8 + thread % 2)(v, 1)
            except IndexError:
                faults += 1
        return faults, int(v.sum())

    assert in_threads(work) == [(0, 800), (100, 0)] * 3


def test_python_runs_while_another_thread_waits(script):
    body = """
        import _thread, signal, threading

        @cp.kernel
        def hold(flag):
            while cuda.atomic.add(flag, 0, 0) == 0:
                pass

        signal.signal(signal.SIGINT, signal.default_int_handler)
        hold(1)(cp.CudaArray([0]))
        try:
            threading.Timer(0.2, _thread.interrupt_main).start()
            cp.synchronize()
        except KeyboardInterrupt:
            print("the other thread ran")
    """
    assert script(body).run(CUDAPY_SYNC=None) == ("the other thread ran\n", "")


def test_python_runs_while_another_thread_compiles(tmp_path, monkeypatch):
    gate, compiler = tmp_path / "gate", tmp_path / "compiler"
    os.mkfifo(gate)
    compiler.write_text(f'#!/bin/sh\ncat "{gate}"\nexec {os.environ.get("CXX", "c++")} "$@"\n')
    compiler.chmod(0o700)
    monkeypatch.setenv("CUDAPY_CXX", str(compiler))
    opener = threading.Thread(target=gate.write_text, args=["go"])
    opener.start()
    v = np.zeros(2)
    with cp.device("cpu"):
        cp.compile(add)(2)(v, 1.5)
    opener.join()
    assert v.tolist() == [1.5, 1.5]


@pytest.mark.gpu
def test_a_device_is_chosen_for_one_thread():
    with cp.device("cpu"):
        assert in_threads(lambda _: cp.current_device(), 1) != [cp.current_device()]


def test_a_launch_that_waits_does_not_hang_behind_a_fault_that_left_a_lock_held():
    def locked(lock, out, at, delay):
        while cuda.atomic.cas(lock, 0, 0, 1) != 0:
            pass
        for _ in range(delay):
            cuda.atomic.add(lock, 1, 1)
        out[at] = 1
        cuda.atomic.exch(lock, 0, 0)

    kernel, lock, on_device = cp.compile(locked), cp.CudaArray([0, 0]), cp.CudaArray([0])
    kernel(1)(lock, [0], 0, 0)
    with pytest.raises(IndexError):
        kernel(1)(lock, on_device, 1, 1_000_000)
        kernel(1)(lock, [0], 0, 0)
