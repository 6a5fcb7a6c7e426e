"""Which thread a fault reaches, and what becomes of the later ones."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cudapy as cp
from cudapy import _core, cuda


@cp.kernel
def store(out, at):
    out[at] = 1


@cp.kernel
def move(source, target):
    target[idx] = source[idx]


@cp.kernel
def count_to(counter, limit):
    while cuda.atomic.add(counter, 0, 1) + 1 < limit:
        pass


@pytest.fixture(autouse=True)
def launches_do_not_wait():
    earlier = _core.set_sync(False)
    yield
    _core.set_sync(earlier)
    cp.synchronize()


def zeros():
    return cp.CudaArray(np.zeros(2))


def elsewhere(action):
    """In a thread that ends."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action).result()


def test_other_threads_go_on_with_their_own_work():
    spoiled, earlier = zeros(), zeros()
    store(1)(earlier, 0)
    store(1)(spoiled, 7)

    def work():
        cp.synchronize()
        on_host = np.zeros(2)
        store(1)(on_host, 1)
        store(1)(earlier, 1)
        return on_host.tolist(), earlier.toList()

    assert elsewhere(work) == ([0, 1], [1, 1])
    with pytest.raises(IndexError, match="7"):
        cp.synchronize()


def test_each_thread_gets_its_own_fault():
    together = threading.Barrier(4)

    def work(at):
        store(1)(zeros(), at)
        together.wait()
        with pytest.raises(IndexError, match=f"index {at} ") as caught:
            cp.synchronize()
        return len(caught.value.__notes__)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [11, 22, 33, 44])) == [1] * 4


def moved(source):
    move(2)(source, target := zeros())
    return target


@pytest.mark.parametrize(
    "read",
    [
        lambda a: a[1:].toList(),
        lambda a: a.copy().toHost(),
        lambda a: moved(a)[0],
        lambda a: move(2)(a, np.zeros(2)),
        lambda a: (store(1)(a, 0), a.toList()),
        lambda a: (cp.synchronize(), a.__dlpack__()),
        lambda a: (a.copy_to_host(cp.pinned_array(2), stream := cp.Stream()), stream.synchronize()),
    ],
    ids=["view", "copy", "computed", "host result", "written again", "export", "queued copy"],
)
def test_any_thread_that_reads_the_array_gets_the_fault_once(read):
    spoiled = zeros()
    store(1, stream=cp.Stream())(spoiled, 7)
    with pytest.raises(IndexError, match="7"):
        elsewhere(lambda: read(spoiled))
    assert spoiled[1] == 0


def test_an_array_that_the_launch_only_read_raises_nothing():
    source, target = zeros(), zeros()
    move(3)(source, target)
    assert elsewhere(source.toList) == [0, 0]
    with pytest.raises(IndexError):
        source.toList()


def test_the_fault_of_a_thread_that_has_ended_waits_for_a_read():
    spoiled, other = zeros(), zeros()
    elsewhere(lambda: cp.compile("def gone(out):\n    out[7] = 1\n")(1)(spoiled))
    gc.collect()
    for _ in range(600):  # Enough for those that are gone to be forgotten.
        cp.compile("def fine(out):\n    out[0] = 1\n")(1)(other)
    cp.synchronize()
    assert elsewhere(lambda: (store(1)(other, 1), other.toList())[1]) == [1, 1]
    with pytest.raises(IndexError, match="7"):
        spoiled.toList()


def test_a_graph_reports_to_the_thread_that_launches_it():
    spoiled, other = zeros(), zeros()
    with cp.Graph() as graph:
        store(1)(spoiled, 7)
    with pytest.raises(IndexError):
        elsewhere(lambda: (graph.launch(), cp.synchronize()))
    store(1)(other, 0)
    graph.launch()
    assert elsewhere(other.toList) == [1, 0]
    with pytest.raises(IndexError):
        elsewhere(spoiled.toList)


@pytest.mark.parametrize("count", [3, 20])
def test_later_faults_are_notes_on_the_first(count):
    out = zeros()
    with cp.Graph() as graph:  # So that none is raised before the last is queued.
        for at in range(100, 100 + count):
            store(500)(out, at)
    graph.launch()
    with pytest.raises(IndexError, match="index 100 ") as caught:
        cp.synchronize()
    _, *notes = caught.value.__notes__
    assert "IndexError: index 101 " in notes[0] and f"{__file__}:" in notes[0] and "index 102 " in notes[1]
    assert len(notes) == 2 if count == 3 else "still later" in notes[-1]


def test_a_fault_does_not_end_the_loops_of_another_threads_kernel():
    counter = cp.CudaArray([0])
    store(1)(zeros(), 7)
    assert elsewhere(lambda: (count_to(1)(counter, 5000), counter[0])[1]) == 5000
    with pytest.raises(IndexError):
        cp.synchronize()


def test_any_wait_writes_what_other_threads_printed(capsys):
    @cp.kernel
    def say(n):
        print(n)

    elsewhere(lambda: say(1)(1))
    say(1)(2)
    cp.synchronize()
    assert capsys.readouterr().out == "1\n2\n"
