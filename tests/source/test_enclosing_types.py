"""Types that are variables of an enclosing function, named only in annotations that Python leaves as text."""

from __future__ import annotations

import pickle

import pytest

import cudapy as cp
from cudapy import cuda

narrow = cp.int16  # The variables of that name hide it.


def result(kernel):
    kernel[1, 1](out := cp.zeros(1, cp.int32), cp.int32(300))
    return out.toList()[0]


def make(narrow):
    @cp.kernel
    def parameter(out, value: narrow):
        out[0] = value

    def local(out, value):
        kept: narrow = value
        out[0] = kept

    @cuda.jit(device=True)
    def helper(value) -> narrow:
        return value

    @cuda.jit
    def calling(out, value):
        out[0] = helper(value)

    return parameter, cp.kernel(local), calling


def test_a_factory_gives_its_kernels_their_types():
    wide, small = make(cp.int32), make(cp.uint8)
    assert [result(kernel) for kernel in wide] == [300] * 3
    for kernels in small, pickle.loads(pickle.dumps(small)):
        assert [result(kernel) for kernel in kernels[1:]] == [44] * 2
        with pytest.raises((TypeError, OverflowError), match="uint8"):
            kernels[0](1)(cp.zeros(1, cp.int32), 0.5)


def test_a_type_that_is_out_of_reach_is_refused():
    narrow = cp.uint8

    def helper(value: narrow):
        return value

    @cp.kernel
    def calling(out, value):
        out[0] = helper(value)

    with pytest.raises(cp.CompileError, match="(?s)`helper` names `narrow`.*in the body"):
        result(calling)
    with pytest.raises(pickle.PicklingError, match="`helper` names `narrow`"):
        pickle.dumps(calling)


def test_a_function_from_an_earlier_turn_of_a_loop_does_not_get_the_last_type():
    functions = []
    for narrow in cp.uint8, cp.int32:  # noqa: B007

        def store(out, value: narrow):
            out[0] = value

        functions.append(store)
    with pytest.raises(cp.CompileError, match="names `narrow`"):
        result(cp.kernel(functions[0]))


@pytest.mark.parametrize(
    "text",
    [
        "def make(narrow):\n  def f(out, v: 'narrow'):\n    out[0] = v\n  return f\nf = make(int)\n",
        "class A:\n  narrow = int\n  def f(out, v: 'narrow'):\n    out[0] = v\nf = A.f\n",
    ],
    ids=["function", "class"],
)
def test_a_type_in_quotes_is_refused_too(load, text):
    with pytest.raises(cp.CompileError, match="(?s)names `narrow`.*in the body"):
        result(cp.kernel(load(text).f))


def test_a_local_struct_may_name_itself_and_a_helper_a_type_that_it_uses():
    narrow = cp.uint8

    @cp.struct
    class Box:
        value: cp.int32

        def plus(self, other: Box) -> narrow:
            return narrow(self.value + other.value)

    @cp.kernel
    def add(out, value):
        out[0] = Box(value).plus(Box(1))

    assert result(add) == 45
