import gc
import weakref

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda


@cp.kernel
def add(source, target):
    target[idx] += source[idx]


def ones(n=4):
    return cp.CudaArray(np.ones(n))


def test_recording_runs_nothing_and_each_launch_runs_everything_in_order():
    a, b = ones(), ones()
    with cp.Graph() as graph:
        add(4)(a, b)
        add[1, 4, cp.Stream()](b, a)
    assert (a[0], b[0]) == (1, 1)
    graph.launch()
    assert (a[0], b[0]) == (3, 2)
    graph.launch(cp.Stream())
    assert (a[0], b[0]) == (8, 5)


def test_copies_fills_and_new_arrays_are_replayed():
    source, out = ones(), ones()
    with cp.Graph() as graph:
        total = cp.CudaArray.allocate(4, np.float64)
        total[0] = 10
        add(4)(source, total)
        out[::-1] = total
    for value in (1, 2):
        source[...] = value
        graph.launch()
        assert out.toList() == [value] * 3 + [10 + value]


def test_pinned_memory_is_read_and_written_at_each_launch():
    sent, received, array = cp.pinned_array(4), cp.pinned_array(4), ones()
    with cp.Graph() as graph:
        array.copy_to_device(sent)
        add(4)(array, array)
        array.copy_to_host(received)
    sent[:] = 21
    graph.launch()
    cp.synchronize()
    assert received.tolist() == [42] * 4


def test_memory_lives_exactly_as_long_as_the_last_graph_that_uses_it():
    host, out = np.full(4, 2.0), ones()
    owner = weakref.ref(host) if cp.current_device() == "cpu" else None
    source = cp.asarray(host)
    graphs = [cp.Graph() for _ in range(12)]
    for graph in graphs:
        with graph:
            add(4)(source, out)
    del host, source, graph, graphs[1:]
    others = [cp.CudaArray(np.zeros(4)) for _ in range(8)]
    graphs[0].launch()
    assert out.toList() == [3] * 4
    assert owner is None or owner() is not None
    graphs.clear()
    cp.synchronize()
    assert owner is None or owner() is None


def test_a_graph_outlives_its_kernel_and_has_its_constants():
    table, out = np.arange(4.0), ones()

    def look_up(out):
        out[idx] += table[idx]

    kernel = cuda.jit(look_up)
    with cp.Graph() as graph:
        kernel[1, 4](out)
    kernel[1, 4](out)
    del kernel
    gc.collect()
    graph.launch()
    assert out.toList() == [1, 3, 5, 7]


def test_array_expressions_are_replayed():
    a = ones()
    with cp.Graph() as graph:
        result = (2 * a - a.mean()).cumsum()
    for value in (1, 3):
        a[...] = value
        graph.launch()
        assert result.toList() == [value, 2 * value, 3 * value, 4 * value]


def test_a_graph_inside_a_graph():
    a, b = ones(), ones()
    with cp.Graph() as inner:
        add(4)(a, b)
    with cp.Graph() as outer:
        inner.launch()
        inner.launch()
    del inner, a
    outer.launch()
    assert b[0] == 3


def test_a_fault_is_raised_after_each_launch():
    with cp.Graph() as graph:
        add(4)(ones(), ones(3))
    for _ in range(2):
        graph.launch()
        with pytest.raises(IndexError):
            cp.synchronize()


@pytest.mark.parametrize(
    "action, cause",
    [
        (lambda a: add(4)(np.ones(4), a), "host array `source`"),
        (lambda a: a.toHost(), "reading a result"),
        (lambda a: a[0], "reading a result"),
        (lambda a: cp.synchronize(), "a wait"),
        (lambda a: cp.Event().record(), "an event"),
        (lambda a: cp.Graph().__enter__(), "another"),
    ],
)
def test_what_cannot_be_recorded_is_refused_and_the_graph_discarded(action, cause):
    a = ones()
    with pytest.raises(ValueError, match=f"{cause}.* cannot be recorded"), cp.Graph() as graph:
        add(4)(a, a)
        action(a)
    with pytest.raises(ValueError, match="not recorded"):
        graph.launch()
    add(4)(a, a)
    assert a[0] == 2


def test_a_graph_is_recorded_once_and_may_be_empty():
    with cp.Graph() as graph:
        with pytest.raises(ValueError, match="being recorded"):
            graph.launch()
    graph.launch()
    with pytest.raises(ValueError, match="only once"), graph:
        pass


@pytest.mark.gpu
def test_a_graph_holds_torch_tensors_and_runs_on_a_torch_stream():
    torch = pytest.importorskip("torch")
    out = torch.zeros(4, device="cuda")
    with cp.Graph() as graph:
        add(4)(torch.ones(4, device="cuda"), out)
    others = [torch.full((4,), 9.0, device="cuda") for _ in range(8)]
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        graph.launch(stream)
        assert out.tolist() == [1] * 4


def test_benchmark_warms_up_and_counts_its_calls():
    a, count = ones(1), cp.CudaArray([0.0], np.float64)
    timing = cp.benchmark(lambda: add(1)(a, count), repeat=3, warmup=4)
    assert 0 < timing.min_ms <= float(timing) == timing.median_ms <= timing.max_ms
    assert count[0] - timing.calls in (4, 5)
    with pytest.raises(TypeError, match="takes a function"):
        cp.benchmark(None)
