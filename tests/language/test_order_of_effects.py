"""Changes that a kernel must make in Python's order, and to the object that Python would change."""

import builtins

import numpy as np
import pytest

import cudapy as cp

unbound = staticmethod


def double(value):
    return 2 * value


@cp.struct
class Cursor:
    at: int

    def shift(self, by) -> "Cursor":
        self.at += by
        return self

    def twice(self, by):
        return self.shift(by).shift(by)

    def moved(self, by):
        return Cursor(self.at + by)

    def take(self):
        self.at += 1
        return self.at

    @unbound
    def aliased(value, factor=10):
        return value * factor

    @builtins.staticmethod
    def dotted(value, factor=100):
        return value * factor

    called = staticmethod(double)


@cp.struct
class Span:
    start: Cursor
    stop: Cursor

    def same(self):
        return self


def bump(counts):
    counts[0] += 1
    return 1


def test_a_chain_of_methods_changes_the_record_that_it_starts_from(like_python):
    def chains(out):
        v = Cursor(0)
        out[0] = v.shift(1).shift(2).twice(10).shift(100).at
        v.moved(5).shift(1000)
        v.shift(1).at += 10
        span = Span(Cursor(0), Cursor(0))
        for k in range(3):
            span.same().stop.shift(k).shift(5)
        out[1], out[2], out[3] = v.at, span.start.at, span.stop.at

    like_python(chains, [0] * 4)


def test_a_chain_from_an_element_stores():
    def chain(p):
        p[0].shift(1).twice(10)

    p = np.zeros(1, Cursor.dtype)
    cp.compile(chain)(1)(p)
    assert p["at"].tolist() == [21]


def test_which_record_a_function_returns_may_be_chosen_at_run_time(like_python):
    def pick(a, b, k):
        if k == 0:
            a = Cursor(50)
        if k == 1:
            return b.moved(0)
        return a if k % 2 == 0 else b

    def chains(out):
        for k in range(4):
            a, b = Cursor(1), Cursor(2)
            pick(a, b, k).shift(10).at += 100
            out[k] = 1000 * a.at + b.at

    like_python(chains, [0] * 4)


def test_a_call_on_the_way_to_a_field_runs_once(like_python):
    def make(counts):
        return Span(Cursor(bump(counts)), Cursor(0))

    def change(counts):
        make(counts).start.at += 1
        counts[1] = make(counts).start.shift(1).shift(2).at

    like_python(change, [0, 0])


def test_an_argument_may_change_the_record_that_is_called(like_python):
    def nested(out):
        v = Cursor(1)
        v.shift(v.take() + v.take())
        out[0] = v.at

    like_python(nested, [0])


def test_an_index_may_change_the_record_that_is_indexed(results):
    def push(stack):
        stack.cells[stack.count] = 7
        stack.count += 1
        return stack.count

    def fill(stack, out):
        stack.cells[push(stack)] = 5
        out[0], out[1], out[2] = stack.cells[0], stack.cells[1], stack.cells[push(stack) - 1]

    stack = np.zeros(1, [("count", np.int64), ("cells", np.int64, 3)])[0]
    assert results(fill, stack, count=3) == [7, 5, 7]


def test_a_parameter_that_is_given_its_own_record_still_changes_the_callers(like_python):
    def advance(v):
        for k in range(3):
            v = v.shift(10 + k)

    def caller(out):
        v = Cursor(0)
        advance(v)
        out[0] = v.at

    like_python(caller, [0])


def test_a_static_method_under_any_spelling(like_python):
    def statics(out):
        v = Cursor(1)
        out[0], out[1], out[2] = v.aliased(3), v.dotted(3), v.called(3)

    like_python(statics, [0] * 3)


def test_a_list_is_made_before_the_other_arguments(like_python):
    def reduce(counts, x, out):
        out[0] = sum([counts[0] for _ in range(2)], bump(counts))
        out[1] = sum([bump(counts) for _ in range(3)], counts[0])
        out[2] = max([counts[0] for _ in range(3)], key=lambda item: item + bump(counts))
        out[3] = min([counts[0] + k for k in (1, 2)], default=bump(counts))
        # These are of unknown length, and nothing in them depends on the order.
        out[4] = sum([each for each in x], bump(counts))
        out[5] = max([bump(counts) + each for each in x], key=lambda item: -item, default=x[0])

    like_python(reduce, [5], [3, 1, 2], [0] * 6)


def start_stores(x):
    x[1] = sum([each for each in x], bump(x))


def list_stores(x):
    x[1] = sum([bump(x) for _ in x], x[0])


def key_stores(x):
    x[1] = min([each for each in x], key=lambda item: bump(x))


def start_assigns(x):
    v = Cursor(0)
    x[1] = sum([v.at for _ in x], v.take())


def list_assigns(x):
    v = Cursor(0)
    x[1] = sum([v.take() for _ in x], v.at)


@pytest.mark.parametrize("kernel", [start_stores, list_stores, key_stores, start_assigns, list_assigns])
def test_a_list_of_unknown_length_is_refused_where_the_order_would_show(kernel):
    with pytest.raises(cp.CompileError, match="cannot make all of this list before the other arguments"):
        cp.compile(kernel, "void (int*)")
