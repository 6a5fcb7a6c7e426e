"""A change to a record that is held by value reaches what it would in Python, or the kernel is refused."""

import runpy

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


def test_records_that_never_change_may_have_many_names(like_python):
    def span(p, q):
        return p.x * q.y

    def share(out):
        a, b = Point(1, 2), Point(3, 4)
        box, both = Box(a, a), (a, b, a)
        for k in range(3):
            chosen = b if k == 1 else box.high
            out[k] = span(chosen, chosen) + span(both[k], a) + max(a, b, key=lambda p: p.x).y

    like_python(share, [0] * 3)


def test_a_change_is_free_while_only_one_name_is_used(like_python):
    def change(out):
        box = Box(Point(1, 2), Point(3, 4))
        taken = low_of(box)
        taken.y = 7
        out[0] = box.high.x
        box.low = taken
        first = Point(5, 6)
        second = first
        second.shift(1)
        first = Point(second.x, 0)
        first.y += 1
        for each in (Point(1, 1), Point(2, 2)):
            out[1] += each.shift(10).x
        out[2], out[3], out[4] = box.low.y, first.y, second.y

    like_python(change, [0] * 5)


def test_records_that_are_swapped_or_made_in_a_loop_stay_apart(like_python):
    def walk(out):
        old, new = Point(1, 2), Point(3, 4)
        earlier = latest = None
        for k in range(5):
            new.x += old.y + k
            old, new = new, old
            if k % 3 == 1:
                old, new = new, old
            old.y += 1
            earlier = latest
            latest = Point(k, 0)
            latest.y = new.x if earlier is None else earlier.y + 1
            out[k] = 100 * latest.y + new.y + (0 if earlier is None else earlier.x)

    like_python(walk, [0] * 5)


def test_a_record_in_a_tuple_or_a_list_is_changed_there(like_python):
    def change(out):
        points = [Point(k, 0) for k in range(3)]
        mixed = (5, Box(Point(1, 2), Point(3, 4)))
        for k in range(4):
            points[k % 3].shift(10)
            mixed[1].high.y += points[0].x
        out[:] = points[0].x, points[1].x, points[2].x, mixed[1].high.y

    like_python(change, [0] * 4)


def test_a_list_with_one_name_grows(like_python):
    def grow(out):
        a = [1]
        b = a + [2]
        a += [3]
        a *= 2
        t = u = (1,)
        t += (2,)
        out[:] = len(a), sum(a), sum(b), len(t), len(u)

    like_python(grow, [0] * 5)


def test_the_copy_of_an_element_is_a_record_of_its_own(like_python):
    def rotate(p):
        first = p[0].copy()
        p[0] = p[1]
        first["x"] += 10
        p[1] = first

    like_python(rotate, np.array([(1, 2), (3, 4)], Point.dtype))


def test_an_element_that_was_chosen_outlasts_stores_to_other_arrays():
    def farthest(p, out):
        best = Point(0, 0)
        for each in p:
            if each.x > best.x:
                best = each
        out[0].x = best.x
        out[0].y = best.y

    out = np.zeros(1, Point.dtype)
    cp.compile(farthest)(1)(np.array([(1, 2), (5, 6), (3, 4)], Point.dtype), out)
    assert out.tolist() == [(5, 6)]


def test_a_record_chosen_from_a_list_outlasts_stores_to_another():
    def farthest(points, out):
        best = Point(0, 0)
        for each in points:
            if each.x > best.x:
                best = each
        out[0].x = best.x
        out[0].y = best.y

    out = [Point(0, 0)]
    cp.compile(farthest)(1)([Point(1, 2), Point(5, 6), Point(3, 4)], out)
    assert out == [Point(5, 6)]


def clear_first(points):
    points[0].x = 0


def after_clearing(point, points):
    clear_first(points)
    return point.x


def read_after_a_store(p, q, out):
    r = p[0] if idx == 0 else Point(0, 0)
    q[0].x = 0
    out[0] = r.x


def read_in_the_next_iteration(p, q, out):
    r = p[0] if idx == 0 else Point(0, 0)
    for _ in range(len(p)):
        out[0] = r.x
        clear_first(q)


def read_in_a_helper(p, q, out):
    out[0] = after_clearing(p[0] if idx == 0 else Point(0, 0), q)


@pytest.mark.parametrize("function", [read_after_a_store, read_in_the_next_iteration, read_in_a_helper])
@pytest.mark.parametrize("place", [np.array, cp.CudaArray, lambda array: [Point(*each) for each in array.tolist()]])
def test_a_copy_of_an_element_cannot_outlast_a_store_through_a_second_name_of_its_array(function, place):
    p, q = (place(np.array([(1, 2), (3, 4)], Point.dtype)) for _ in range(2))
    kernel, out = cp.compile(function)(1), [0]
    kernel(p, q, out)
    assert out == [1]
    with pytest.raises(TypeError, match="may be the same memory"):
        kernel(p, p, out)


def test_a_copy_of_an_element_can_be_stored_through_a_second_name_of_its_array():
    def clamp(p, q):
        r = p[idx] if p[idx].x > 1 else Point(0, 0)
        q[idx] = r

    p = np.array([(1, 2), (3, 4)], Point.dtype)
    cp.compile(clamp)(2)(p, p)
    assert p.tolist() == [(0, 0), (3, 4)]


def test_arithmetic_on_an_array_field_gives_a_new_array(results):
    def double(given, out):
        row = given[0].copy()
        twice = row.cells + row.cells
        row.cells[0] = 9
        out[:3], out[3] = twice, len(twice)

    assert results(double, np.array([([1, 2, 3],)], [("cells", np.int64, 3)]), count=4) == [2, 4, 6, 3]


def test_the_records_of_an_array_field_swap(results):
    def swap(given, out):
        table = given[0].copy()
        table.cells[0], table.cells[idx + 1] = table.cells[idx + 1], table.cells[0]
        out[0], out[1] = table.cells[0].x, table.cells[1].x

    assert results(swap, np.array([([(1,), (2,)],)], [("cells", [("x", np.int64)], 2)]), count=2) == [2, 1]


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


PROGRAM = """
import dataclasses, operator
import numpy as np
import cudapy as cp

@cp.struct
class Point:
    x: int
    y: int

    def shift(self, by):
        self.x += by
        return self

@cp.struct
class Box:
    low: Point
    high: Point

@cp.struct
class Row:
    cells: np.dtype((np.int64, 3))

@cp.struct
@dataclasses.dataclass(frozen=True)
class Fixed:
    x: int

ORIGIN = Point(0, 0)

def low_of(box): return box.low
def corners(box): return box.low, box.high
def first(points): return points[0]
def add(p, q): p.x += 1; p.y += q.x
def renamed(p): q = p; q.x = 9
def crossed(p, q): p, q = q, p; p.x = 9
def extend(items): items += [3]
def store(p): p[0].x = 9
def clear(*points):
    for p in points:
        p.x = 0
def deep(p, q, n):
    if n == 0:
        p.x = 9
    else:
        deep(q, p, n - 1)

def kernel(out, p):
    a, b, box, row = Point(1, 2), Point(3, 4), Box(Point(5, 6), Point(7, 8)), Row((1, 2, 3))
    {}
    out[0] = a.x + b.x + box.low.x + row.cells[1]
"""

SHARED = "holds a record that may have been changed under another name"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("r = a; r.x = 5", "`a` " + SHARED),
        ("r = a; a.x = 5; out[1] = r.x", "`r` " + SHARED),
        ("r = a if idx else b; r.shift(1)", "`a` " + SHARED),
        ("r = None or a; r.x = 5", "`a` " + SHARED),
        ("r = low_of(box); r.x = 5", "`box.low` " + SHARED),
        ("r, s = corners(box); r.x += 1", "`box.low` " + SHARED),
        ("box.low = a; a.x = 5", "`box.low` " + SHARED),
        ("both = Box(a, a); both.low.x = 5; a = both.high", "`both.high` " + SHARED),
        ("pair = (a, b); b.x = 5; out[1] = pair[idx].x", r"`pair\[idx\]` " + SHARED),
        ("out[1] = (a, a.shift(1))[0].x", SHARED),
        ("for r in (a, b): r.x += 1", "`a` " + SHARED),
        ("for r in (Point(0, 0),) * 2: r.x += 1", "`r` " + SHARED),
        ("for k in range(3): a.x += 1; out[k] = b.x; b = a", "`b` " + SHARED),
        ("first((a, b)).x = 5", "`a` " + SHARED),
        ("max(a, b, key=lambda r: r.x).x = 5", "`b` " + SHARED),
        ("get = lambda: box.low; get().x = 5", "`box.low` " + SHARED),
        ("get = lambda r=a: r.x; a.x = 5; out[1] = get()", "`get` " + SHARED),
        ("out[1] = (lambda r: r.shift(1).y + a.x)(a)", "`a` " + SHARED),
        ("shift = a.shift; shift(1)", "`a` " + SHARED),
        ("renamed(a)", "`a` " + SHARED),
        ("crossed(a, b)", SHARED),
        ("clear(b)", "`b` " + SHARED),
        ("r = b; deep(a, r, idx)", "`b` " + SHARED),
        ("cells = row.cells; cells[1] = 5", "`row.cells` " + SHARED),
        ("row.cells[1:][0] = 5", "`row.cells` " + SHARED),
        ("add(a, a)", "`add` changes a record or a list that it may be given twice"),
        ("add(box.low, low_of(box))", "given twice"),
        ("for v in row.cells: row.cells[1] += v", "may be changed while it is in use"),
        ("for r in [Point(0, 0)] * 40: r.x += 1", "may be changed while it is in use"),
        ("operator.iadd([1], [2])", "`operator.iadd` of a list"),
        ("Fixed(1).x = 2", "a class that is frozen"),
        ("r = ORIGIN; r.x = 5", "a record from outside the kernel"),
        ("ORIGIN.shift(1)", "a record from outside the kernel"),
        ("r = p[0] if idx else a; r.x = 5", "so the array would miss it"),
        ("Box(p[0], p[1]).low.x = 5", "so the array would miss it"),
        ("r = p[0] if idx else a; p['x'][0] = 5; out[1] = r.x", "the array has changed since"),
        ("box.low = p[0]; store(p)", "the array has changed since"),
        ("items = same = [1, 2]; items += [3]; out[1] = len(same)", "`same` holds a list that may have been changed"),
        ("items = [1, 2]; extend(items); out[1] = len(items)", "`items` holds a list that may have been changed"),
    ],
)
def test_a_copy_that_could_be_told_from_the_original_is_refused(code, message, tmp_path):
    path = tmp_path / "program.py"
    path.write_text(PROGRAM.format(code))
    program = runpy.run_path(str(path))
    with pytest.raises(cp.CompileError, match=message):
        cp.compile(program["kernel"])(1)(np.zeros(3, np.int64), np.zeros(2, program["Point"].dtype))
