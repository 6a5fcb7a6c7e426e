"""Changes that a kernel must make in Python's order, and to the object that Python would change."""

import builtins
import math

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


def test_a_list_of_any_length_is_made_before_the_other_arguments(like_python):
    def reduce(x, out):
        v = Cursor(0)
        out[0] = sum([each for each in x], bump(x))
        out[1] = sum([bump(x) * 0.25 for _ in x], x[0])
        out[2] = min([x[0] - each for each in x], key=lambda item: -item * bump(x))
        out[3] = sum([v.at * 0.5 for _ in x], v.take())
        out[4] = math.prod([v.take() for _ in x], start=v.at)
        out[5] = max([bump(x) for each in x if each < 0], default=x[0])
        out[6] = max([(x[0] + each, 0.5, each > 1) for each in x], key=lambda item: bump(x) - item[0])[0]
        out[7] = sum([(last := each) * 0.5 for each in x], last) if (last := 9) else 0

    like_python(reduce, [3, 1, 2], [0.0] * 8)


def halves(x, counts):
    return sum([each * 0.1 for each in x], bump(counts))


def test_whether_a_list_meets_another_argument_is_found_at_run_time():
    def total(x, counts, out):
        out[0] = halves(x, counts)
        out[1] = sum([each * 0.1 for each in x], bump(counts))

    kernel = cp.compile(total)
    for length, arguments in [
        (5000, lambda a: (a, np.zeros(1))),
        (5000, lambda a: (a[1:], a[:1])),
        (1000, lambda a: (a, a)),
        (1000, lambda a: (a, a[7:])),
    ]:
        got, wanted = np.zeros(2), np.zeros(2)
        kernel(1)(*arguments(np.arange(length) / 3), got)
        total(*arguments(np.arange(length) / 3), wanted)
        np.testing.assert_allclose(got, wanted, rtol=1e-13)
    same = np.ones(5000)
    with pytest.raises(ValueError, match="this list must be stored.*room for 1024"):
        kernel(1)(same, same, np.zeros(2))


def test_an_integer_total_and_a_default_need_no_room(like_python):
    def reduce(x, out):
        out[0] = sum([each for each in x], bump(x))
        out[1] = min([each for each in x], default=bump(x))

    like_python(reduce, list(range(5000)), [0, 0])


def subtree(values, node):
    children = range(300 * node + 1, min(300 * node + 301, len(values)))
    return sum([subtree(values, child) for child in children], values[node])


def raise_all(values, depth):
    values[0] += 1
    return sum([raise_all(values, depth - 1) for _ in range(2 * min(depth, 1))], values[0])


def test_a_list_of_recursive_calls(like_python):
    def walk(values, out):
        out[0], out[1] = subtree(values, 0), raise_all(values, 3)

    like_python(walk, [0.5 * k for k in range(700)], [0.0, 0.0])
