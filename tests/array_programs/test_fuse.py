"""Fused functions give what they give in plain Python, in few kernels."""

import copy
import inspect
import math

import numpy as np
import pytest

import cudapy as cp
from cudapy import _core
from cudapy._programs.ops import plans, writing
from random_arrays import assert_same

X = np.random.default_rng(0).normal(size=41)
M = np.arange(12).reshape(3, 4)
ROWS = [[1, 2, 3], [], [4], [5, 6]]
SCALE = 2


def mix(t, u, v):
    return t * u + (1 - t) * v


def spmv(values, columns, x):
    return [sum(v * x[j] for v, j in zip(vs, js)) for vs, js in zip(values, columns)]


def dot(xs, ys):
    return sum(x * y for x, y in zip(xs, ys))


def standardise(m):
    centred = m - m.mean(axis=0)
    centred /= np.sqrt(dot(m[0], m[1]))
    return centred, m.min(), m.max()


def chained(xs, k):
    def shifted(x):
        return x + xs[0] * k

    squares = [x * x for x in xs + 1]
    return list(map(shifted, squares))


def steps(x):
    while x.max() > 0.5:
        x = x / 2
    return x[1:] - x[:-1], len(x)


def as_lists(value):
    if isinstance(value, cp.CudaArray):
        return value.toList()
    if isinstance(value, list | tuple):
        return [as_lists(item) for item in value]
    return np.asarray(value).tolist()


def test_an_expression_rounds_as_numpy_does():
    u = X.astype(np.float32)
    assert_same(cp.fuse(mix)(0.3, u, v=cp.CudaArray(u[::-1])), mix(0.3, u, u[::-1]))


@pytest.mark.parametrize(
    "function, arguments",
    [
        (spmv, ([[1.0, 2.0], [], [3.0]], [[0, 5], [], [2]], X)),
        (standardise, (M,)),
        (chained, (X, 3)),
        (steps, (X,)),
        (lambda xs: dot(xs, xs[1:]), (X,)),
        (lambda xs: [math.log(x) * i for i, x in enumerate(xs, 1) if x > 0], (X,)),
        (lambda xs: sum(1 for x in xs if x > 0), (X,)),
        (lambda xs: max(xs) - min(x for x in xs), (np.array([1, np.nan, 3]),)),
        (lambda a, b: [[dot(row, column) for column in b.T] for row in a], (M, M.T)),
        (lambda xs: [(x, x + 1) for x in xs], (X,)),
        (lambda x: sum(x**k for k in range(3)), (X,)),
        (lambda m: m @ m.T + 1, (M,)),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_the_result_is_that_of_plain_python(function, arguments):
    result, expected = cp.fuse(function)(*arguments), function(*arguments)
    assert_same(result, expected if isinstance(expected, tuple) else np.array(expected), ulps=50)


@pytest.mark.parametrize(
    "function",
    [
        lambda rows: [[v * SCALE for v in row] for row in rows],
        lambda rows: [v for row in rows if len(row) != 1 for v in reversed(row)],
        lambda rows: [[j for j in range(i, 0, -2) if j != 3] for i in range(len(rows))],
        lambda rows: [sum(map(abs, row)) + len([v for v in row if v > 1]) for row in rows],
        lambda rows: list(map(lambda row: [v + 1 for v in row], rows)),
        lambda rows: [n * v for row in rows if (n := len(row)) > 1 for v in row],
        lambda rows: [i for i in range(len(rows)) if i > 9],
    ],
)
def test_ragged_comprehensions(function):
    assert cp.fuse(function)(ROWS).toList() == function(ROWS)


@pytest.mark.parametrize(
    "function, kernels",
    [
        (lambda x: (mix(0.5, x, x * x), x + 1), 1),
        (lambda x: [y * 2 for y in [v + 1 for v in np.exp(x)]], 1),
        (lambda x: ((x * x).sum(), x.max()), 1),
        (lambda x: x - x.mean(), 2),
    ],
)
def test_steps_share_kernels(function, kernels, monkeypatch):
    launched = []
    monkeypatch.setattr(writing.Writer, "launch", lambda *arguments, **_: launched.append(arguments))
    plans.plan.cache_clear()
    cp.fuse(function)(X[:20])
    plans.plan.cache_clear()
    assert len(launched) == kernels


def test_a_strict_zip_of_rows_compares_their_lengths():
    products = cp.fuse(lambda a, b: [[p * q for p, q in zip(r, s, strict=True)] for r, s in zip(a, b)])
    assert products(ROWS, ROWS).toList() == [[v * v for v in row] for row in ROWS]
    with pytest.raises(ValueError, match="zip"):
        products(ROWS, ROWS[::-1])


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(
    "dtype, start", [(np.uint8, 0), (np.uint8, 0.0), (np.uint8, np.int16(1)), (np.float16, 0), (np.bool_, 0)]
)
def test_the_builtin_sum_has_the_type_of_its_additions(dtype, start):
    values = np.array([200, 200], dtype)
    assert_same(cp.fuse(lambda x: sum(x, start))(values), sum(values, start))


def test_each_call_sees_the_current_globals(monkeypatch):
    scaled = cp.fuse(lambda xs: (xs * SCALE, [x * SCALE for x in xs]))
    for value in (2, 5):
        monkeypatch.setitem(globals(), "SCALE", value)
        assert as_lists(scaled(np.array([1, 2]))) == [[value, 2 * value]] * 2


def test_a_change_to_a_device_array_comes_after_earlier_reads():
    captured = cp.CudaArray([10, 20])

    @cp.fuse
    def update(x):
        before = x + captured
        x += 1
        later = x + captured
        captured[0] = 0
        return before, later

    values = cp.CudaArray([1, 2])
    assert as_lists([*update(values), values, captured]) == [[11, 22], [12, 23], [2, 3], [0, 20]]


def test_a_number_is_not_changed_in_place():
    def halve(x):
        total = first = x.sum()
        total /= 2
        return first, total

    assert_same(cp.fuse(halve)(M), halve(M))


def test_copies_lists_and_fresh_arrays_behave_as_in_python():
    def program(x):
        items = [v for v in x]
        sliced, copied = items[:], copy.copy(x)
        sliced[0] = -1.0
        copied += 1
        shifted = np.zeros_like(x)
        shifted[1:] = x[:-1]
        facts = [items == sliced, items != sliced, items[1:] == sliced[1:], isinstance(items[1:], list)]
        return items, sliced, x + 0, copied, shifted, np.add(items[1:], items[:-1]), np.copy(items) * 2, facts

    assert as_lists(cp.fuse(program)(cp.CudaArray(X))) == as_lists(program(X))
    assert bool(cp.fuse(lambda x: isinstance(x + 1, cp.CudaArray))(cp.CudaArray(X)))


def test_bools_membership_and_effects_behave_as_in_python():
    def program(x):
        def put(j):
            x[j] = -1
            return 0

        before, pairs = x + 0, [(j, j + 1) for j in range(len(x))]
        count = any(v > 0 for v in x) + any(v < 0 for v in x)
        [put(j) for j in range(40)]
        axes = tuple(k for k in range(2) if k)
        return before, x + 0, count, [(1, 7) in pairs, (1, 2) in pairs, 1 in pairs], x.reshape(1, -1).max(axis=axes)

    assert as_lists(cp.fuse(program)(cp.CudaArray(X))) == as_lists(program(X.copy()))


def test_an_error_in_a_comprehension_shows_no_generated_code():
    with pytest.raises(cp.CompileError, match="nested comprehension") as caught:
        cp.fuse(lambda m: [math.sqrt(r) for r in m.reshape(41, 1)])(X)
    assert "[math.sqrt(r) for r in m" in str(caught.value) and "_a0" not in str(caught.value)
    with pytest.raises(cp.CompileError, match="a tuple of numbers or a comprehension") as caught:
        cp.fuse(lambda m: [r * 2 for r in m.reshape(41, 1)])(X)
    assert caught.value.filename == __file__ and "_a0" not in str(caught.value)


def test_a_loop_keeps_few_arrays():
    @cp.fuse
    def peak_bytes(x):
        before = _core.memory_info(None)[2]
        for _ in range(50):
            x = x[::-1] + 1
        cp.synchronize()
        return _core.memory_info(None)[2] - before

    values = cp.zeros(10000)
    assert int(peak_bytes(values)) <= 5 * values.nbytes


def loops(xs):
    for x in xs:  # here
        pass


def changes_the_host(xs):
    xs += 1  # here


def joins_lists(xs):
    return [x for x in xs] + [x for x in xs]  # here


def joins_slices(xs):
    items = [x for x in xs]
    return items[1:] + items[:1]  # here


def joins_tuples(xs):
    return [(x, x) for x in xs][0] + (5, 6)  # here


def extends_by_a_tuple(xs):
    items = [x for x in xs]
    items += (1.0,)  # here


def extends_by_a_range(xs):
    items = [x for x in xs]
    items += range(1)  # here


def orders_tuples(xs):
    return list(map(lambda x: (x, x), xs))[1:][0] < (1.0, 0.0)  # here


def compares_a_tuple_with_a_list(xs):
    return [(x, x) for x in xs][0] == [0.0, 0.0]  # here


def repeats_a_tuple(xs):
    return (1, 2) * (xs > 0).sum()  # here


def joins_by_a_sum(xs):
    return sum([[x, x] for x in xs], [0, 0])  # here


def adds_unknown_bools(xs):
    def is_positive(x):
        return bool(x > 0)

    signs = [is_positive(x) for x in xs]
    return signs[0] + signs[1]  # here


def draws_for_each_row(xs):
    rng = np.random.default_rng(0)
    return [[x + e for e in rng.random(2)] for x in xs]  # here


def runs_over_a_float_range(xs):
    return [k for x in xs for k in range(x / 2)]  # here


def repeats_a_row(xs):
    return 2 * [(x, x) for x in xs][0]  # here


def takes_the_next(xs):
    return next(x for x in xs)  # here


def resumes_a_search(xs):
    signs = (x > 0 for x in xs)
    any(signs)
    return sum(signs)  # here


def swaps_rows(xs):
    pairs = [[x * k for k in range(2)] for x in xs]
    pairs[0], pairs[1] = pairs[1], pairs[0]  # here


def widens_a_row(xs):
    counts = [[0 for _ in range(2)] for x in xs]
    counts[0][1] = 0.5  # here


def shortens_a_list(xs):
    items = [x for x in xs]
    items[1:3] = [0.0]  # here


def compares_a_list_with_a_number(xs):
    return [x for x in xs] == 0  # here


def stores_to_the_host(xs):
    def keep(j):
        xs[j] = 0
        return j

    return [keep(j) for j in range(len(xs))]  # here


def filters_on_what_it_changes(xs):
    seen = cp.zeros(2)

    def mark(j):
        seen[j % 2] = 1
        return j

    return [mark(j) for j in range(len(xs)) if seen[j % 2] == 0]  # here


def changes_a_global_unseen(xs):
    scaled = [x * SCALE for x in xs]  # here
    globals().update(SCALE=3)
    return scaled


def branches(xs):
    return xs if xs > 0 else -xs  # here


def gives_text(xs):
    return [str(x) for x in xs]  # here


def unpacks_a_number(xs):
    return [a for a, b in xs]  # here


def maps_too_few(xs):
    return map(lambda a, b: a, xs)  # here


def carries_a_total(xs):
    total = 0
    return [total := total + x for x in xs]  # here


def reads_too_far(xs):
    return [
        xs[i + 1]  # here
        for i in range(len(xs))
    ]


@pytest.mark.parametrize(
    "function",
    [
        loops,
        changes_the_host,
        joins_lists,
        joins_slices,
        joins_tuples,
        extends_by_a_tuple,
        extends_by_a_range,
        orders_tuples,
        compares_a_tuple_with_a_list,
        repeats_a_tuple,
        joins_by_a_sum,
        adds_unknown_bools,
        draws_for_each_row,
        runs_over_a_float_range,
        repeats_a_row,
        takes_the_next,
        resumes_a_search,
        swaps_rows,
        widens_a_row,
        shortens_a_list,
        compares_a_list_with_a_number,
        stores_to_the_host,
        filters_on_what_it_changes,
        changes_a_global_unseen,
        branches,
        gives_text,
        unpacks_a_number,
        maps_too_few,
        carries_a_total,
        reads_too_far,
    ],
)
def test_an_error_names_the_users_line(function, monkeypatch):
    monkeypatch.setitem(globals(), "SCALE", 2)
    lines, first = inspect.getsourcelines(function)
    with pytest.raises(IndexError if function is reads_too_far else cp.CompileError) as caught:
        cp.fuse(function)(X)
    line = first + next(k for k, text in enumerate(lines) if "# here" in text)
    assert (caught.value.filename, caught.value.lineno) == (__file__, line)
