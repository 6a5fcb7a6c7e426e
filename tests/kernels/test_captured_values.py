"""A launch sees what Python would see at that moment."""

import enum
import math as maths
import operator
import random
import sys
import types
from math import sqrt as root

import numpy as np
import pytest
from numpy import abs as magnitude

import cudapy as cp
from cudapy import cuda
from cudapy import idx as thread_index
from cudapy.cuda import atomic

LEVEL = 1


def result(kernel, *arguments):
    out = np.zeros(1)
    kernel(1)(*arguments, out)
    return out[0]


def builds():
    info = cp.cache_info()
    return info.hits + info.misses


def test_a_number_that_keeps_changing_is_compiled_twice_only():
    @cp.kernel
    def read(out):
        out[0] = rate

    before = builds()
    for rate in [0.0, -0.0, 1.5, 2.5, float("inf"), 0.0]:
        assert repr(float(result(read))) == repr(rate)
    assert builds() - before == 2


def test_a_number_that_fixes_a_shape_stays_a_constant_and_others_do_not():
    @cp.kernel
    def measure(out):
        out[0] = len(cuda.local.array(size, cp.int8)) * factor

    for size, factor in [(2, 10), (3, 20)]:
        assert result(measure) == size * factor
    before, factor = builds(), 30
    assert result(measure) == 90 and builds() == before


def test_a_global_may_appear_change_and_vanish(monkeypatch):
    @cp.kernel
    def read(out):
        out[0] = abs(-LEVEL)

    assert result(read) == 1
    monkeypatch.setitem(globals(), "abs", lambda v: 100 * v)
    assert result(read) == -100
    monkeypatch.delitem(globals(), "LEVEL")
    with pytest.raises(cp.CompileError, match="LEVEL"):
        result(read)
    monkeypatch.undo()
    assert result(read) == 1


def test_a_helpers_code_and_defaults_are_watched():
    def helper(a=1, *, b=10):
        return a + b

    def other(a=1, *, b=10):
        return a - b

    @cp.kernel
    def call(out):
        out[0] = helper()

    assert result(call) == 11
    helper.__defaults__, helper.__kwdefaults__["b"] = (2,), 20
    assert result(call) == 22
    helper.__code__ = other.__code__
    assert result(call) == -18


def test_a_kernel_whose_code_is_replaced_takes_its_new_parameters():
    def old(out):
        out[0] = 1

    def new(value, out):
        out[0] = value

    kernel = cp.kernel(old)
    assert result(kernel) == 1
    old.__code__ = new.__code__
    assert result(kernel, 5) == 5


def test_a_closure_made_anew_for_each_launch_is_not_compiled_anew():
    @cp.kernel
    def apply(op, out):
        out[0] = op(3)

    def adder(amount):
        return lambda v: v + amount

    before = builds()
    assert [result(apply, adder(k)) for k in range(20)] == [3 + k for k in range(20)]
    assert builds() - before == 2


def test_two_arguments_may_be_one_closure_and_then_two():
    @cp.kernel
    def both(f, g, out):
        out[0] = 10 * f() + g()

    one, two = ((lambda value: lambda: value)(k) for k in (1, 2))
    assert [result(both, *pair) for pair in [(one, one), (one, two), (two, two), (two, one)]] == [11, 12, 22, 21]


class Mode(enum.Enum):
    FAST, EXACT = 1, 2


@pytest.mark.parametrize("pair", [tuple(Mode), [(lambda v: lambda: v)(k) for k in (1, 2)]], ids=["enums", "closures"])
def test_identity_is_decided_anew_for_each_launch(pair):
    first, second = pair

    @cp.kernel
    def compare(given, out):
        out[0] = given is first

    assert [result(compare, given) for given in (second, first, second)] == [0, 1, 0]


def test_a_list_that_holds_itself_is_refused():
    endless = [len]
    endless += [endless] + [len] * 20

    def read(out):
        out[0] = len(endless)

    with pytest.raises(cp.CompileError, match="nested more than"):
        result(cp.compile(read))


def test_closures_that_differ_only_in_an_annotation_differ():
    def narrowing(kind):
        def narrow(v: kind):
            return v

        return narrow

    @cp.kernel
    def apply(op, out):
        out[0] = op(300)

    assert [result(apply, narrowing(kind)) for kind in (cp.uint8, cp.int16)] == [44, 300]


def test_attributes_of_modules_classes_and_instances():
    class Colour(enum.IntEnum):
        RED = 4

    class Model:
        __slots__ = ("bias",)
        GAIN = 2

        def respond(self, v):
            return v * self.GAIN + self.bias

        @staticmethod
        def unit():
            return Colour.RED

    model, module = Model(), types.ModuleType("settings")
    model.bias, module.OFFSET = 1, 100

    @cp.kernel
    def respond(out):
        out[0] = model.respond(Model.unit()) + module.OFFSET

    assert result(respond) == 109
    model, Model.GAIN, module.OFFSET = Model(), 3, 200
    model.bias = 5
    assert result(respond) == 217


def test_a_bound_method_is_a_kernel():
    class Filler:
        def __init__(self, value):
            self.value = value

        def fill(self, out):
            out[idx] = self.value

    filler = Filler(3)
    kernel = cp.compile(filler.fill)
    assert result(kernel) == 3
    filler.value = 4
    assert result(kernel) == 4


def test_pythons_random_numbers_are_refused_in_the_users_file():
    def in_python(out):
        out[0] = random.gauss(0, 1)

    def in_c(out):
        out[0] = random.random()

    for draw in (in_python, in_c):
        with pytest.raises(cp.CompileError, match=r"cp\.random\.generator") as caught:
            result(cp.compile(draw))
        assert caught.value.filename == __file__


def test_a_property_is_refused_without_being_run():
    class Clock:
        @property
        def now(self):
            pytest.fail("the property ran")

    clock = Clock()

    def read(out):
        out[0] = clock.now

    with pytest.raises(cp.CompileError, match="`now` is a property"):
        result(cp.compile(read))


def test_a_variable_with_no_value_yet_does_not_fall_back_to_a_global():
    @cp.kernel
    def read(out):
        out[0] = LEVEL

    with pytest.raises(cp.CompileError, match="no value yet"):
        result(read)
    LEVEL = 8
    assert result(read) == 8


def test_library_functions_are_known_under_any_name():
    plus, kind = operator.add, np.dtype("int8")

    @cp.kernel
    def mix(out):
        atomic.add(
            out, thread_index, plus(root(16 + sys.float_info.min), maths.floor(2.5)) + magnitude(-10) + cp.int8(257)
        )
        out[0] += len(cuda.local.array(100, kind))

    assert result(mix) == 117


@pytest.mark.parametrize("make", [np.array, cp.CudaArray, list], ids=["numpy", "device", "list"])
def test_a_captured_array_is_read_written_and_replaced(make):
    @cp.kernel
    def bump(out):
        counts[0] += 1
        out[0] = counts[0] + len(counts)

    counts = make([10, 0])
    assert [result(bump), result(bump), counts[0]] == [13, 14, 12]
    counts = make([0.5, 0, 0])
    assert result(bump) == 4.5


def test_a_captured_list_keeps_pythons_digits_and_may_hold_functions():
    weights, steps = [0.1, 2**40], [lambda v: v + 1, lambda v: v * 2]

    @cp.kernel
    def read(out):
        out[0] = steps[1](weights[0] + weights[1])

    assert result(read) == (0.1 + 2**40) * 2
    steps.reverse()
    assert result(read) == 0.1 + 2**40 + 1


def test_a_constant_copy_of_an_array_follows_its_contents():
    table = np.array([1, 2, 3])

    @cp.kernel
    def read(out):
        out[0] = cuda.const.array_like(table)[-1] + len(table)

    assert result(read) == 6
    table[2] = 30
    assert result(read) == 33


def test_an_attribute_that_is_never_the_same_is_refused():
    class Restless:
        def __getattr__(self, name):
            if name != "kind":
                raise AttributeError(name)
            return types.ModuleType("new")

    restless = Restless()

    def read(out):
        unused = restless.kind

    with pytest.raises(cp.CompileError, match="another object each time"):
        result(cp.compile(read))


def test_a_numba_dispatcher_is_taken_as_its_function(monkeypatch):
    monkeypatch.delitem(sys.modules, "numba.cuda", raising=False)
    jitted = type("CPUDispatcher", (), {"__module__": "numba.core.registry"})()
    jitted.py_func = lambda v: v * 7

    @cp.kernel
    def call(out):
        out[0] = jitted(6)

    assert result(call) == 42
