import re

import numpy as np
import pytest

import cudapy as cp


def test_values_print_as_python_and_numpy_print_them(capsys):
    def show(single, wide, z, big):
        print(single[0], wide, z[0], big, wide > 0, "größe {0} %d")
        print(f"{single[0]} {single[0]:.3f} {wide!r:>8} {big:#x} {wide:8.1%}")

    show(np.float32([0.1]), 1e22, np.complex64([0.1 - 2j]), 2**64 - 1)
    expected = capsys.readouterr().out.replace("0.10000000149011612", "0.1")
    cp.compile(show)(1)(np.float32([0.1]), 1e22, np.complex64([0.1 - 2j]), 2**64 - 1)
    assert capsys.readouterr().out == expected


def test_prints_keep_the_order_of_their_launches_and_precede_a_fault(capsys):
    @cp.kernel
    def say(n, out):
        print(n)
        out[n] = 1

    on_device = cp.CudaArray([0, 0])
    say(1)(0, on_device)
    say(1)(1, [0, 0])
    with pytest.raises(IndexError):
        say(1)(2, on_device)
        cp.synchronize()
    assert capsys.readouterr().out == "0\n1\n2\n"


def test_dropped_output_is_counted(capsys):
    @cp.kernel
    def flood():
        print("x")

    threads = 1_000_000
    flood(threads)()
    cp.synchronize()
    *lines, notice = capsys.readouterr().out.splitlines()
    assert len(lines) + int(re.search(r"(\d+) more prints were dropped", notice)[1]) == threads
