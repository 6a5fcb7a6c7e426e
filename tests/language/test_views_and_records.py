"""Indexing, slicing, slice assignment and structs."""

import itertools

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda


def test_negative_indices_and_every_slice(like_python):
    def slices(v, bounds, out):
        for k, (start, stop, step) in enumerate(bounds):
            for part in (v[start:stop:step], v[start::step], v[:stop:step]):
                out[k] = out[k] * 7 + len(part) + (part[-1] + 2 * part[0] if len(part) else 0)

    bounds = list(itertools.product((-9, -2, 0, 3, 9), (-9, -1, 0, 4, 9), (-3, -1, 1, 2)))
    like_python(slices, np.arange(6), np.array(bounds), np.zeros(len(bounds), np.int64))


def test_overlapping_slices_are_copied_as_numpy_does(like_python):
    def copy(rows, cases):
        for row, (to, to_step, source, source_step, count) in zip(rows, cases, strict=True):
            row[to::to_step][:count] = row[source::source_step][:count]

    def copy_through_a_temporary(rows, cases):
        for row, (to, to_step, source, source_step, count) in zip(rows, cases, strict=True):
            row[to::to_step][:count] = row[source::source_step][:count].copy()

    ends = [(start, step) for start in (0, 3, 10, 23) for step in (-2, -1, 1, 2, 3)]
    cases = [(*x, *y, min(len(range(24)[p::s]) for p, s in (x, y))) for x in ends for y in ends]
    rows, expected = (np.tile(np.arange(24), (len(cases), 1)) for _ in range(2))
    copy_through_a_temporary(expected, cases)
    cp.compile(copy)(1)(rows, np.array(cases))
    np.testing.assert_array_equal(rows, expected)


def test_assignment_to_views_of_several_dimensions(like_python):
    def paint(m):
        m[0] = m[0].T
        m[1, 1:, :-1] = m[1, :-1, 1:]
        m[2] = m[2, :, 1]
        m[3] = m[3, ::-1, 2:3]
        m[4, ..., 0] = 1, 2, 3, 4, 5
        m[4, :2, 1:3] += 100
        m[5][:, None, 3:] = [7, 8]

    like_python(paint, np.arange(150).reshape(6, 5, 5))


def test_lengths_that_do_not_match_are_faults():
    def mismatch(v, unpack):
        if unpack:
            v[0], v[1] = v
        v[:2] = v

    kernel = cp.compile(mismatch)
    with pytest.raises(ValueError, match="expected 2 values to unpack, got 3"):
        kernel(1)(np.zeros(3), True)
    with pytest.raises(ValueError, match="broadcast 3 items into 2"):
        kernel(1)(np.zeros(3), False)


def test_array_attributes_and_methods(like_python):
    def facts(m, z, out):
        out[:6] = m.sum(), m.max(), np.min(m[1]), m.mean(), m.all(), np.dot(m[0], m[1])
        out[6:11] = m.strides[0], m.nbytes, m.ravel()[4], m.reshape(-1, 2)[2, 0], m.view(np.uint8)[1, 4]
        out[11], out[12] = z.imag[1], (m.dtype == np.int32) + m.dtype.type(2.5)
        z.real.fill(3)

    like_python(facts, np.arange(6, dtype=np.int32).reshape(2, 3), np.array([1j, 2j]), np.zeros(13))


def test_rows_of_an_array_of_arrays(results):
    # totals : void (int** rows, double* out)
    def totals(rows, out):
        for k, row in enumerate(rows[::-2]):
            out[k] = sum(row) + rows[-1, -1]

    assert results(totals, [[1], [2, 3], [], [4], [5, 6]], count=3) == [17, 6, 7]


@cp.struct
class Point:
    x: cp.float32
    hits: cp.uint8

    def move(self, by):
        self.x += by
        self.hits += 200

    def __add__(self, other):
        return Point(self.x + other.x, self.hits + other.hits)


def test_a_struct_is_a_value_and_an_element_is_a_reference():
    def run(p):
        own = Point(1, hits=100)
        copy = Point(own.x, own.hits)
        for _ in range(2):
            own.move(0.5)
        copy.x = 7
        element = p[0]
        element.move(10)
        p[1], p[2] = p[2], p[1]
        p[3], p[4] = own, copy + element
        best = Point(0, 0)
        for each in p:
            if each.x > best.x:
                best = each
        p[5] = best.x, 1

    p = np.array([(k, k) for k in range(6)], Point.dtype)
    cp.compile(run)(1)(p)
    assert p.tolist() == [(10, 200), (2, 2), (1, 1), (2, 244), (17, 44), (17, 1)]


@cp.struct
class Tally:
    total: int

    def __add__(self, amount):
        return Tally(-1)

    def __iadd__(self, amount):
        self.total += amount
        return self

    def __sub__(self, amount):
        return Tally(self.total - amount)


def test_augmented_assignment_prefers_the_in_place_method():
    def run(p):
        element, own = p[0], Tally(0)
        element += 10
        p[1] += 20
        for k in range(4):
            own += k
        own -= 1
        p[2] = own

    p = np.ones(3, Tally.dtype)
    cp.compile(run)(1)(p)
    assert p["total"].tolist() == [11, 21, 5]


@cp.struct
class Pair:
    first: int
    second: int

    def __getitem__(self, position):
        return (self.second, self.first)[position]

    def __lt__(self, other):
        return self.first < other.first

    @staticmethod
    def scaled(value, factor=10):
        return value * factor

    @classmethod
    def twice(cls, value):
        return cls(value, value)


def test_methods_of_every_kind_and_equality(results):
    def run(p, out):
        own = Pair(1, 2)
        out[0], out[1], out[2] = own[0], p[0][idx + 1], p[0]["second"]
        out[3], out[4] = own.scaled(3), p[0].twice(4).second
        out[5], out[6], out[7] = own == p[0], p[0] == p[1], own != Pair(1, 3)
        out[8], out[9] = own > p[1], max(own, Pair(7, 0)).first

    assert results(run, np.array([(1, 2), (2, 2)], Pair.dtype), count=10) == [2, 1, 2, 30, 4, 1, 0, 1, 0, 7]


def test_packed_nested_records_with_array_fields():
    def run(p, extra):
        extra.inner.grid[1, p[0].tag] = 50
        p[1] = extra
        p[2:] = p[1:-1]
        p["tag"][0] = p[0].inner.grid[1][0] + p[1].weight
        shared = cuda.shared.array(2, p.dtype)
        shared[1] = p[0]
        p[0].weight = shared[1].tag

    dtype = np.dtype([("tag", "u1"), ("weight", "f8"), ("inner", [("grid", "i2", (2, 2))])])
    p = np.array([(k + 1, k, ([[1, 2], [3, k]],)) for k in range(4)], dtype)
    extra = np.array((9, 2.0, ([[5, 6], [7, 8]],)), dtype)[()]
    cp.compile(run)(1, block=1)(p, extra)
    assert (p["tag"].tolist(), p["weight"].tolist()) == ([5, 9, 9, 3], [5, 2, 2, 2])
    assert p["inner"]["grid"][:, 1].tolist() == [[3, 0], [7, 50], [7, 50], [3, 2]]


def test_a_flat_position_in_a_sliced_view(like_python):
    def number(m):
        part = m[:, 1:]
        width = part.shape[1]
        for k in range(len(part) * width):
            part[k // width, k % width] = k

    like_python(number, np.zeros((3, 4), np.int64))


def test_a_bound_of_a_slice_may_be_none_on_some_paths(like_python):
    def sums(a, out):
        for k in range(8):
            start, stop, step = 4 if k & 1 else None, 2 if k & 2 else None, -2 if k & 4 else None
            out[k] = sum(a[start:stop:step]) + 1000 * sum(a[start:stop:-1])

    like_python(sums, [1, 2, 4, 8, 16, 32, 64], [0] * 8)


def test_views_of_two_types_overlap_too(like_python):
    def shift(a, empty):
        a.view(np.uint64)[1:] = a[:-1]
        empty[0] = len(a[:0].reshape(5, 0))

    like_python(shift, np.arange(1, 40), [0])


@cp.struct
class Score:
    count: int

    def __iadd__(self, amount):
        self.count += amount
        return self

    def __abs__(self):
        return abs(self.count)

    def __bool__(self):
        return self.count > 0


def test_a_record_goes_back_from_a_helper_whose_result_is_unused(like_python):
    def lower(score, n):
        score.count -= 5
        if n:
            return n

    def caller(n, out):
        score = Score(1)
        lower(score, n)
        out[0], out[1] = abs(score), 1 if score else 2

    like_python(caller, 0, [0, 0])


def test_a_helper_changes_the_callers_record_until_it_assigns_to_the_name(results):
    def change(score, forget):
        score.count = 7
        for k in range(3):
            if k == forget:
                score = Score(100)
            score += 1
        score.count *= 2

    def caller(out):
        for forget in range(4):
            score = Score(0)
            change(score, forget)
            out[forget] = score.count

    assert results(caller, count=4) == [7, 8, 9, 20]


def test_an_index_into_a_held_record_is_evaluated_once(results):
    row = np.zeros(1, [("cells", [("x", np.int64)], 3)])[0]

    def counted(out):
        out[3] += 1
        return 1

    def update(record, out):
        record.cells[counted(out)].x += 5
        record.cells[counted(out) + 1].x = 7
        out[0], out[1], out[2] = record.cells[0].x, record.cells[1].x, record.cells[2].x

    assert results(update, row, count=4) == [0, 5, 7, 2]


def test_a_view_is_updated_by_a_view_as_in_numpy(like_python):
    def update(m, a, scale):
        m[1] += m[2]
        m[:, 0] -= m[:, 1]
        m[:] += m[0]
        m[1:] *= scale
        m[:, :2] += (1, 2)
        m[:2] -= ((5,), (6,))
        a[1:] += a[:-1]
        a[:-2] -= a[2:]
        a[:] ^= a[-1:]
        a[::2] *= a[::2]

    like_python(update, np.arange(60).reshape(3, 20), np.arange(40) ** 2, np.arange(20, dtype=np.int32))


def test_an_update_that_needs_a_copy_is_a_fault():
    def mirror(a, n):
        a[:] += a[n::-1]

    kernel = cp.compile(mirror)
    with pytest.raises(ValueError, match="overlaps it both ahead and behind"):
        kernel(1)(np.ones(20), 19)
    with pytest.raises(ValueError, match="could not broadcast 3 items into 20"):
        kernel(1)(np.ones(20), 2)


def test_a_view_is_updated_by_a_part_from_its_middle(like_python):
    def centre(m, k):
        m[:] -= m[k]
        m[:] += m[:, k : k + 1]

    like_python(centre, np.arange(100).reshape(5, 20) ** 2, 2)


def test_views_whose_elements_differ_in_size_overlap_too(like_python):
    def convert(wide, narrow, z, p):
        # These have two dimensions because with one NumPy does not always read first.
        wide[:] = wide.view(np.int32)[:, :20]
        narrow.view(np.int32)[:, :20] = narrow
        z[:, 1:] = z.imag[:, :-1]
        p["small"][:, 1:] = p["large"][:, :-1]
        p["large"][:] = p["small"][:, ::-1]

    row = np.arange(1, 21).reshape(1, 20)
    records = np.zeros((1, 20), [("small", "i2"), ("large", "i8")])
    records["large"] = row
    like_python(convert, row, row * 3, row * (1 + 2j), records)


def test_a_conversion_that_needs_a_copy_is_a_fault():
    def mirror(z):
        z[:] = z.real[::-1]

    with pytest.raises(ValueError, match="overlaps it both ahead and behind"):
        cp.compile(mirror)(1)(np.ones(20, complex))
