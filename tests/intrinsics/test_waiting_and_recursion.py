"""Threads that wait for each other or call themselves, and faults among them: nothing may hang or crash."""

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda


def add_under_lock(lock, total, places):
    while cuda.atomic.cas(lock, 0, 0, 1) != 0:
        pass
    cuda.threadfence()
    total[places[idx]] += 1
    cuda.threadfence()
    cuda.atomic.exch(lock, 0, 0)


@pytest.mark.parametrize("checked", [True, False])
def test_a_spin_lock_excludes(checked):
    total = np.zeros(1, np.int32)
    cp.compile(add_under_lock, checked=checked)(1000)(np.zeros(1, np.int32), total, np.zeros(1000, np.int32))
    assert total[0] == 1000


def test_a_fault_with_a_lock_held_ends_those_that_wait_for_it():
    places = np.zeros(1000, np.int32)
    places[300] = 5
    with pytest.raises(IndexError) as caught:
        cp.compile(add_under_lock)(1000)(np.zeros(1, np.int32), np.zeros(1, np.int32), places)
    assert caught.value.thread == (300, 0, 0)


def relay_by_atomics(turn, order):
    while cuda.atomic.add(turn, 0, 0) != 63 - idx:
        pass
    order[idx] = cuda.atomic.add(turn, 0, 1)


def relay_by_loads(turn, order):
    while turn[0] != 63 - idx:
        cuda.nanosleep(20)
    order[idx] = turn[0]
    turn[0] += 1


@pytest.mark.parametrize("checked", [True, False])
@pytest.mark.parametrize("relay", [relay_by_atomics, relay_by_loads])
def test_a_thread_may_wait_for_a_later_one_of_its_block(relay, checked):
    order = np.zeros(64, np.int32)
    cp.compile(relay, checked=checked)(64)(np.zeros(1, np.int32), order)
    assert order.tolist() == list(range(63, -1, -1))


def test_a_fault_ends_those_at_a_barrier_or_a_shuffle():
    def meet(places, out):
        value = out[places[idx]]
        value += cuda.shfl_xor_sync(0xFFFFFFFF, value, 1)
        cuda.syncthreads()
        out[idx] = value + 1

    kernel, places, out = cp.compile(meet), np.arange(256), np.zeros(256)
    with pytest.raises(IndexError) as caught:
        kernel(256, block=128)(np.where(places == 200, 999, places), out)
    assert caught.value.thread == (200, 0, 0)
    kernel(256, block=128)(places, out)
    assert (out == 1).all()


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def tail_call(n):
    return 144 if n == 0 else tail_call(n - 2)


def large_frames(n):
    scratch = cuda.local.array(300, cp.int64)
    for k in range(300):
        scratch[k] = k
    return 144 if n == 0 else large_frames(n - 12) + scratch[n % 300] - 12


@pytest.mark.parametrize("cooperates", [False, True])
@pytest.mark.parametrize("function", [fibonacci, tail_call, large_frames])
def test_recursion_returns_or_faults(function, cooperates):
    def call(values):
        if cooperates:
            cuda.syncthreads()
        values[idx] = function(values[idx])

    launch = cp.compile(call, stack_bytes=8192 if function is large_frames else None)(64, block=32)
    with pytest.raises(RecursionError):
        launch(np.full(64, 10**15 + 1))
    values = np.full(64, 12)
    launch(values)
    assert (values == 144).all()


def test_every_thread_prints_whole_lines(capsys):
    def speak(values):
        print(idx, values[idx], idx % 2 == 0, cp.uint64(-1), -idx)

    cp.compile(speak)(600)(np.arange(600, dtype=np.float32) / 4)
    expected = [f"{i} {i / 4} {i % 2 == 0} {2**64 - 1} {-i}" for i in range(600)]
    assert sorted(capsys.readouterr().out.splitlines()) == sorted(expected)


def test_a_fault_is_reported_whenever_its_thread_was_due_to_give_way():
    def fail_late(cells, steps):
        cuda.threadfence()
        for _ in range(steps):
            cuda.atomic.add(cells, 1, 1)
        cells[2] = 1

    launch = cp.compile(fail_late)(2)
    for steps in range(70):
        with pytest.raises(IndexError):
            launch(np.zeros(2, np.int32), steps)
