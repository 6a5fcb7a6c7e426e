"""A change to a record that is held by value reaches what it would in Python, or is reported."""

import re
import warnings

import numpy as np
import pytest

import cudapy as cp


@cp.struct
class Point:
    x: int
    y: int

    def shift(self, by):
        self.x += by
        return self

    def __lshift__(self, by):
        self.y += by
        return self


@cp.struct
class Box:
    low: Point
    high: Point

    def __getitem__(self, k):
        return self.high if k == 0 else self.low


def low_of(box):
    return box.low


def corner(box, other, k):
    if k == 3:
        return Point(0, 0)
    return other if k == 2 else low_of(box) if k == 1 else box.high


def set_both(first, second):
    first.x = 5
    second.y = 6


@pytest.mark.filterwarnings("error")
def test_a_part_that_a_function_returns_is_the_callers(like_python):
    def change(out):
        for k in range(4):
            box, other = Box(Point(1, 2), Point(3, 4)), Point(5, 6)
            low_of(box).x = 7
            corner(box, other, k).shift(10).y += 20
            box[k].y += 1
            (low_of(box) if k % 2 else other).x += 30
            other << 1 << 2
            out[k] = box.low.x, box.low.y, box.high.x, box.high.y, other.x, other.y

    like_python(change, np.zeros((4, 6), np.int64))


def test_an_item_of_an_array_field_that_a_function_returns(results):
    def cell(table, i, j):
        return table.cells[i, j]

    def row(table, i):
        return table.rows[i]

    def change(table, i, out):
        cell(table, i, -1).x = 5
        row(table, i)[i] = 6
        out[:3] = table.cells[1][2].x, table.cells[0][2].x, table.cells[1][1].x
        out[3:] = table.rows[1, 1], table.rows[0, 1]

    table = np.zeros(1, [("rows", np.int64, (2, 2)), ("cells", [("x", np.int64)], (2, 3))])[0]
    assert results(change, table, 1, count=5) == [5, 0, 0, 6, 0]


@pytest.mark.filterwarnings("ignore:this record is changed through two")
def test_changes_through_two_names_are_both_kept(like_python):
    def change(out):
        a, b = Point(1, 2), Point(3, 4)

        def set_x(p):
            p.x = 7
            a.y = 8

        set_x(a)
        set_both(b, b)
        out[0], out[1], out[2], out[3] = a.x, a.y, b.x, b.y

    like_python(change, [0] * 4)


@pytest.mark.filterwarnings("error")
def test_assignment_copies_a_record(results):
    def copies(out):
        box = Box(Point(1, 2), Point(3, 4))
        restored = low_of(box)
        restored.y = 7
        box.high = restored
        plain = box.low
        plain.x = 5
        for k in range(2):
            out[0] += plain.y
            plain.y += k + 1
        out[1], out[2], out[3] = plain.x, box.low.x, box.high.y

    assert results(copies, count=4) == [5, 5, 1, 7]


@cp.struct
class Segment:
    start: Point
    __steps: int

    @property
    def length(self):
        return self.__twice() + self.start.x

    @property
    def origin(self):
        return self.start

    def __twice(self):
        return 2 * self.__steps


def test_properties_and_private_names(like_python):
    def measure(out):
        segment = Segment(Point(1, 2), 10)
        segment.origin.x += 4
        out[0] = segment.length

    like_python(measure, [0])


PREAMBLE = """
import cudapy as cp

@cp.struct
class Point:
    x: int
    y: int

    def shift(self, by):
        self.x += by

@cp.struct
class Box:
    low: Point
    high: Point

def low_of(box): return box.low
def corners(box): return box.low, box.high
def first(points): return points[0]
def shift_both(p, q): p.shift(1); q.shift(1); return 0
def reuse(p): p.x = 9; p = Point(0, 0); return 0
def clear(*points):
    for p in points:
        p.x = 0
    return 0

# kernel : void (int* out)
def kernel(out):
    a, box = Point(1, 2), Box(Point(3, 4), Point(5, 6))
    {}
    out[0] = a.x + box.low.x
"""


@pytest.mark.parametrize(
    ("code", "original"),
    [
        ("q = low_of(box); q.x = 1", "box"),
        ("p, q = corners(box); p.x += 1", "box"),
        ("for p in (a, a): p.x += 1", "a"),
        ("pair = (a, a); p, q = pair; q.x = 1", "a"),
        ("first((a, a)).x = 1", "a"),
        ("max(a, a, key=lambda p: p.x).x = 1", "a"),
        ("get = lambda: box.low; get().x = 1", "box"),
        ("clear(a)", "points"),
    ],
)
def test_a_store_that_nothing_can_see_is_refused(code, original):
    with pytest.raises(cp.CompileError, match=f"this change is lost: .* in `{original}`"):
        cp.translate(PREAMBLE.format(code))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("b = a; b.x = 1", "`b` is a copy .* in `a`"),
        ("for p in (a, a): p.shift(1)", "`p` is a copy .* in `a`"),
        ("shift = a.shift; shift(1)", "is a copy .* in `a`"),
        ("shift_both(*corners(box))", "is a copy .* in `box`"),
        ("pair = (a, a); reuse(pair[0])", "is a copy .* in `a`"),
        ("q = low_of(box); q.x = 1; out[1] = q.x", "`q` is a copy, so this change does not reach `box`"),
        ("for p in (a, a): p.x += 1; out[1] += p.x", "`p` is a copy, so this change does not reach `a`"),
        ("shift_both(a, a)", "changed through two parameters"),
        ("Point(0, 0).x = 1", "no variable holds"),
    ],
)
def test_a_change_that_may_be_meant_for_a_copy_gets_a_warning(code, message):
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        cp.translate(PREAMBLE.format(code))
    assert [bool(re.search(message, str(each.message))) for each in given] == [True]
