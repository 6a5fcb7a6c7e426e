"""An array of no dimensions reads as a number, and still takes stores."""

import math

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda


def halved(x: float):
    return x / 2


@pytest.mark.parametrize("place", [np.array, lambda value: cp.full((), value)], ids=["host", "device"])
def test_it_serves_wherever_a_number_does(place, capsys):
    captured = place(0.25)

    def use(x, n, values, out):
        total = x
        for i in range(n):
            total += values[i]
        out[0] = total
        out[1] = x if x > captured else 0
        out[2] = sum(values[:n]) + values[n] + (n & 3) - x.real
        out[3] = max(x, captured) + math.floor(x) + abs(-x) + halved(x) + (n and 4)
        out[4] = sum((x, n)) + min((x, n)) + int(x)
        print(x, f"{n:3d}")

    expected, out, values = np.zeros(5), np.zeros(5), np.arange(4.0)
    cp.compile(use)(1)(place(1.5), place(2), values, out)
    captured = 0.25
    use(1.5, 2, values, expected)
    assert out.tolist() == expected.tolist()
    assert capsys.readouterr().out == "1.5   2\n" * 2


def test_it_is_read_after_the_stores_to_it():
    def step(count):
        count[()] = count + 1
        count[()] *= count
        cuda.atomic.add(count, (), count)

    cp.compile(step)(1)(count := cp.full((), 2))
    assert count.item() == 18


def test_a_declared_number_takes_it_without_a_wait():
    # fill : void (float* out, float level, int repeat)
    def fill(out, level, repeat):
        out[idx] = level * repeat

    kernel, out, level, repeat = cp.compile(fill)(2), cp.zeros(2, np.float32), cp.zeros(()), cp.full((), 2)
    with cp.Graph() as graph:
        kernel(out, level, repeat)
    level[()] = 1.5
    graph.launch()
    assert out.toList() == [3, 3]
    with pytest.raises(OverflowError, match="`repeat` does not fit"):
        kernel(out, 1.0, np.array(2**31))
    with pytest.raises(cp.CompileError, match="`repeat` is declared int32"):
        kernel(out, 1.0, level)


def test_an_update_binds_a_number_and_is_refused_where_it_would_be_lost():
    def rescale(step, out):
        step *= 2
        out[0] = step

    def accumulate(total, values):
        for v in values:
            total += v

    step, out = cp.ones(()), [0.0]
    cp.compile(rescale)(1)(step, out)
    assert (step.item(), out) == (1, [2])
    with pytest.raises(cp.CompileError, match=r"update `total\[\(\)\]`"):
        cp.compile(accumulate)(1)(step, out)
