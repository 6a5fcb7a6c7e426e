"""Host memory that several threads' launches write, or that the CPU device shares with NumPy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cudapy as cp


@cp.kernel
def slowly_add(source, target, rounds):
    state = np.int64(idx + 1)
    for _ in range(rounds):
        state = state * 48271 % 2147483647
    target[idx] += source[idx] + (state == 0)


@pytest.mark.parametrize(
    "whole, part",
    [
        (lambda: np.zeros(4), lambda whole, thread: whole),
        (lambda: np.zeros(4), lambda whole, thread: whole[:: 1 if thread % 2 else -1]),
        (lambda: np.zeros(4), lambda whole, thread: memoryview(whole) if thread % 2 else whole),
        (lambda: [0.0] * 4, lambda whole, thread: whole),
    ],
    ids=["array", "views", "buffer", "list"],
)
def test_threads_that_update_one_host_array_lose_nothing(whole, part):
    totals = whole()

    def work(thread):
        for _ in range(25):
            slowly_add(4)(np.ones(4), part(totals, thread), 2000)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert list(totals) == [100] * 4


@pytest.fixture
def on_cpu():
    with cp.device("cpu"):
        yield


SLOW = 3_000_000


def ones(count=1):
    return cp.CudaArray(np.ones(count))


def in_graph(work):
    with cp.Graph() as graph:
        work()
    graph.launch()


def behind_other_work(action):
    slowly_add(1)(ones(), ones(), SLOW)
    action()


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.parametrize(
    "write",
    [
        lambda a: slowly_add(1)(ones(), a, SLOW),
        lambda a: in_graph(lambda: slowly_add(1)(ones(), a, SLOW)),
        lambda a: behind_other_work(lambda: a.__setitem__(..., ones())),
        lambda a: behind_other_work(lambda: a.__setitem__(..., 1)),
    ],
    ids=["launch", "graph", "copy", "upload"],
)
def test_numpy_sees_a_store_when_the_call_returns(on_cpu, exported, write):
    if exported:
        shared = cp.CudaArray(np.zeros(1))
        host = np.from_dlpack(shared)
    else:
        shared = cp.asarray(host := np.zeros(1))
    write(shared)
    assert host[0] == 1


def test_numpy_may_change_an_input_when_the_call_returns(on_cpu):
    host, out = np.ones(1), ones()
    slowly_add(1)(cp.asarray(host), out, SLOW)
    host[0] = 50
    assert out[0] == 2


def test_a_copy_to_pinned_memory_is_finished_when_the_call_returns(on_cpu):
    pinned, source = cp.pinned_array(1), ones()
    behind_other_work(lambda: source.copy_to_host(pinned, cp.Stream()))
    assert pinned[0] == 1


def test_a_launch_on_shared_memory_raises_its_own_fault(on_cpu):
    with pytest.raises(IndexError):
        slowly_add(2)(ones(2), cp.asarray(np.zeros(1)), 0)
