"""Forms that look like others, and mean something else in Python or NumPy: a kernel follows suit, or refuses."""

import dataclasses
import typing

import numpy as np
import pytest

import cudapy as cp

RECORD = np.dtype([("pos", "f8", 3), ("a", "f8", (2, 3))])


@cp.struct
class Body:
    pos: np.dtype((np.float64, 3))
    mass: cp.float64


class Ranked(typing.NamedTuple):
    name: int
    rank: int

    def __lt__(self, other):
        return self.rank < other.rank


FIRST, SECOND = Ranked(1, 0), Ranked(0, 1)


def relu(x):
    return max(x, 0)


def kick(v):
    v[0] = 100
    return 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_round_follows_numpy_for_its_floats_and_python_for_its_own(like_python, dtype):
    def rounded(x, own, out):
        for i in range(len(x)):
            out[0, i], out[1, i] = round(x[i], 2), round(float(own[i]), 2)

    x = np.arange(1000) / 1000
    like_python(rounded, x.astype(dtype), x, np.zeros((2, 1000)))


def test_kinds_of_values(like_python):
    def ask(x, n, out):
        function = relu if n[0] else None
        out[:5] = function is relu, relu is function, isinstance([1, 2], tuple), x.dtype == "float64", x.dtype == "int8"
        either = [1, 2] if n[0] else (3, 4)
        out[5] = either[n[0]] + len(either) + (7, 9)[len(x) > 0]

    for n in 0, 1:
        like_python(ask, np.ones(1), np.array([n]), np.zeros(6))


def test_a_loop_sees_a_change_to_its_list_or_is_refused():
    def loop(out):
        steps = [0, 1, 2]
        for step in steps:
            for _ in (0, 1):
                out[0] += step
            steps[2] = 10

    with pytest.raises(cp.CompileError, match="changed while it is in use"):
        cp.compile(loop)(1)(np.zeros(1))


def test_rows_of_a_list_swap(like_python):
    def swap(out):
        rows = [[1, 2], [3, 4]]
        rows[0], rows[1] = rows[1], rows[0]
        out[:] = rows[0][0], rows[1][1]

    like_python(swap, np.zeros(2))


def test_a_struct_takes_a_new_small_array(like_python):
    def build(m, out):
        body = Body(np.zeros(3), 1.0)
        out[0] = body.pos[0] + body.mass
        body.pos = m[1] * 2
        out[1] = body.pos[2]

    like_python(build, np.arange(6.0).reshape(2, 3), np.zeros(2))


def test_an_update_reads_its_operands_before_a_later_call_changes_them(like_python):
    def relax(steps):
        a, b = np.ones(3), np.zeros(3)
        for _ in range(steps):
            b[:] = a * 2
            a, b = b, a
        return a

    def update(m, steps):
        v = np.ones(3)
        m[0] = m[0] + m[1] + kick(m[1])
        m[1] = m[1] + v + kick(v)
        m[2] = m[2] + relax(steps)
        m[[0, 2]] += relax(steps)

    like_python(update, np.ones((3, 3)), 3)
    with pytest.raises(TypeError, match="changes an array that it reads"):
        cp.compile(update)(2)(np.ones((3, 3)), 3)


def test_types_and_axes_of_rare_calls(like_python):
    def compute(byte, small, cube, out):
        out[0], out[1] = np.dot(byte, 2), np.abs(small, dtype=np.int32)
        out[2:] = cube[:, [0, 1, 2], ..., [0, 1, 2]]

    arrays = np.full(3, 200, np.uint8), np.full(3, -128, np.int8), np.arange(27.0).reshape(3, 3, 3)
    like_python(compute, *arrays, np.zeros((5, 3)))


def test_a_struct_is_an_instance_of_its_bases():
    @cp.struct
    class Base:
        k: int

    @cp.struct
    class Derived(Base):
        j: int

    @cp.kernel
    def ask(out):
        out[:] = isinstance(Derived(1, 2), Base), isinstance(Base(1), Derived)

    ask(1)(out := np.zeros(2))
    assert out.tolist() == [1, 0]


def bool_index(p, n, m):
    m[0][n[0] < 0] = 0


def tuple_or_field(p, n, m):
    q = p[0].copy()
    m[0, 0] = len((q["pos"] if n[0] else (0.0, 0.0, 0.0)) * 2)


def list_or_tuple_as_index(p, n, m):
    m[0, 0] = np.sum(m[[0, 2] if n[0] else (0, 1)])


def list_or_tuple_compared(p, n, m):
    m[0, 0] = ([1, 2] if n[0] else (3, 4)) == [1, 2]


def rows_of_a_field_swapped(p, n, m):
    q = p[0].copy()
    q["a"][0], q["a"][1] = q["a"][1], q["a"][0]


def field_through_a_list(p, n, m):
    q = p[0].copy()
    q["a"][[0, 1]] = 7


def real_part_of_a_field(p, n, m):
    q = p[0].copy()
    np.real(q["pos"])[0] = 50
    m[0] = q["pos"]


def short_name_of_a_type(p, n, m):
    m[0, 0] = m.dtype == "f8"


def integers_divided(p, n, m):
    n[:] /= 2


def integers_plus_floats(p, n, m):
    n[:] += m[0, :2]


def own_order(p, n, m):
    m[0, 0] = FIRST < SECOND


def bool_index_of_a_field(p, n, m):
    m[0, 0] = p[0].copy()["pos"][n[0] > 0]


def tuple_or_field_ordered(p, n, m):
    m[0, 0] = (p[0].copy()["pos"] if n[0] else (0.0, 0.0, 0.0)) >= (0.0, 5.0, 1.0)


def picks_changed_after_they_are_read(p, n, m):
    m[0][[0, 1]] += kick(m[0])


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (bool_index, "as a mask"),
        (tuple_or_field, "depending on the path"),
        (list_or_tuple_as_index, "depending on the path"),
        (list_or_tuple_compared, "depending on the path"),
        (rows_of_a_field_swapped, "changed under another name"),
        (field_through_a_list, "list of indices"),
        (real_part_of_a_field, "change"),
        (short_name_of_a_type, "a.dtype"),
        (integers_divided, "fractions"),
        (integers_plus_floats, "fractions"),
        (own_order, "defines `__lt__`"),
        (bool_index_of_a_field, "as a mask"),
        (tuple_or_field_ordered, "depending on the path"),
        (picks_changed_after_they_are_read, "has already read"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_refused(function, text):
    with pytest.raises(cp.CompileError, match=text):
        cp.compile(function)(1)(np.zeros(1, RECORD), np.ones(2, np.int64), np.ones((3, 3)))


def test_a_struct_cannot_have_what_a_kernel_would_ignore():
    class Doubled:
        def __post_init__(self):
            self.k *= 2

    class Derived(Doubled):
        k: int

    class Tagged:
        tag: int = dataclasses.field(compare=False)

    for cls, text in (Derived, "__post_init__"), (Tagged, "compare=False"):
        with pytest.raises(TypeError, match=text):
            cp.struct(cls)
