"""Each step of a fused function sees the values of its moment, and Python's own objects behave as in Python."""

import enum
import functools
import itertools
import math
import operator
import pickle
import random
import types

import numpy as np
import pytest

import cudapy as cp

LONG = 40


def plain(value):
    return [plain(item) for item in value] if isinstance(value, list | tuple) else np.asarray(value).tolist()


def assert_agrees(function, *arguments, convert=cp.CudaArray):
    on_device = [convert(each) if isinstance(each, np.ndarray) else each for each in arguments]
    assert plain(cp.fuse(function)(*on_device)) == plain(function(*arguments))


@cp.kernel
def clear(array):
    array[idx] = 0


def clearing_graph(array):
    clear(2)(cp.zeros(2))
    with cp.Graph() as graph:
        clear(2)(array)
    return graph.launch


def clearing_map(array):
    def put(j):
        array[j] = 0
        return j

    return lambda: cp.map(put, range(2))


@pytest.mark.parametrize(
    "make_change",
    [
        lambda w: lambda: w.set([0.0, 0.0]),
        lambda w: lambda: w.copy_to_device(np.zeros(2)),
        lambda w: lambda: w.setitem(..., 0),
        lambda w: lambda: clear[1, 2](w),
        lambda w: functools.partial(clear(2), w),
        lambda w: lambda: cp.cuda.to_device(np.zeros(2), to=w),
        lambda w: lambda: functools.reduce(operator.imul, [w[::-1], 0]),
        clearing_graph,
        clearing_map,
    ],
)
def test_a_step_precedes_a_change_by_any_route(make_change):
    weights = cp.asarray([3.0, 5.0])
    change = make_change(weights)

    @cp.fuse
    def weigh(x):
        product = x * weights
        change()
        return product

    assert (weigh(cp.ones(2)).toList(), weights.toList()) == ([3, 5], [0, 0])


def test_a_step_precedes_a_change_to_memory_that_numpy_shares():
    with cp.device("cpu"):
        host = np.ones(2)

        @cp.fuse
        def twice(x):
            before = x + x
            host.fill(4)
            return before, x + x

        assert plain(twice(cp.asarray(host))) == [[2, 2], [8, 8]]


def through_a_property(change):
    class Switch:
        on = property(lambda self: change())

    switch = Switch()
    return lambda: switch.on


def through_an_operator(change):
    class Switch:
        def __neg__(self):
            change()

    switch = Switch()
    return lambda: -switch


def through_a_callback(change):
    return lambda: sorted([0], key=lambda _: change())


def without_source(change):
    return eval("lambda: change()", {"change": change})


UNSEEN_ROUTES = [through_a_property, through_an_operator, through_a_callback, without_source]


@pytest.mark.parametrize("route", UNSEEN_ROUTES)
@pytest.mark.parametrize("make_change", [lambda w: lambda: clear(2)(w[::-1]), clearing_graph])
def test_a_step_precedes_a_launch_in_code_that_is_not_rewritten(route, make_change):
    weights = cp.asarray([3.0, 5.0])
    change = route(make_change(weights))

    @cp.fuse
    def weigh(x):
        before = x * weights
        change()
        return before, x * weights

    assert plain(weigh(cp.ones(2))) == [[3, 5], [0, 0]]


@pytest.mark.parametrize("route", UNSEEN_ROUTES)
@pytest.mark.parametrize("kind", ["shared", "array", "list"])
def test_each_step_sees_host_memory_as_code_that_is_not_rewritten_has_left_it(route, kind):
    host = [1.0, 1.0] if kind == "list" else np.ones(2)
    change = route(functools.partial(operator.setitem, host, 1, 4.0))

    @cp.fuse
    def twice(x):
        before, items = np.add(x, x), [x[k] + 1 for k in range(len(x))]
        change()
        return before, items, np.add(x, x)

    with cp.device("cpu"):
        assert plain(twice(cp.asarray(host) if kind == "shared" else host)) == [[2, 2], [2, 2], [2, 8]]


def test_a_comprehension_precedes_a_change_to_what_its_helpers_capture():
    class Settings:
        gain = 2.0

    def program(x):
        def apply(v):
            return v * Settings.gain

        Settings.gain = 2.0
        first = [apply(v) for v in x]
        Settings.gain += 1
        return first, [apply(v) for v in x]

    assert_agrees(program, np.arange(LONG, dtype=float))


def test_methods_may_use_super_and_private_names():
    class Layer:
        __bias = 1

        def apply(self, x):
            return x + self.__bias

    class Squaring(Layer):
        def apply(self, x):
            return [v * v for v in super().apply(x)]

    assert_agrees(lambda x: Squaring().apply(x), np.arange(LONG))


def test_a_value_that_outlives_the_call_serves_as_an_array():
    model = types.SimpleNamespace(weights=cp.ones(2))

    @cp.fuse
    def descend(gradient):
        model.weights = model.weights - gradient

    gradient = cp.full(2, 0.25)
    descend(gradient)
    descend(gradient)
    gradient[...] = 9
    assert type(model.weights + 1) is cp.CudaArray
    assert pickle.loads(pickle.dumps(model.weights)).toList() == list(model.weights) == [0.5, 0.5]
    clear(1)(model.weights)
    assert np.asarray(model.weights).tolist() == [0, 0.5]


def test_a_list_of_arrays_gets_its_changes():
    @cp.fuse
    def step(layers, log):
        layers[0] = layers[0] + layers[1]
        log.append(layers[0].sum())

    layers, log = [cp.ones(2), cp.ones(2)], []
    second = layers[1]
    step(layers, log)
    step(layers, log)
    assert type(layers[0]) is cp.CudaArray and layers[1] is second
    assert plain([layers[0], log]) == [[3, 3], [4, 6]]


def catches_its_own_fault(x):
    try:
        [x[i + 1] for i in range(len(x))]
    except IndexError:
        return 1
    return 0


def catches_a_number_that_does_not_fit(x):
    try:
        return x.astype(np.uint8) + 300
    except OverflowError:
        return x + 300


def changes_items_in_order(x):
    def carry(j):
        x[j] += x[j - 1]
        return x[j]

    totals = [carry(j) for j in range(1, len(x))]
    return x + 0, totals


@cp.struct
class Counter:
    count: cp.int64

    def advance(self):
        self.count += 1
        return self.count


def changes_a_record_in_order(x):
    counter = Counter(5)
    tickets = [counter.advance() for _ in x]
    return tickets, np.array([[x[1], counter.count]])


def reads_a_generator_late(x):
    k = 1
    scaled = (v * k for v in x)
    k = 2
    x[0] = 7
    return sum(scaled), sum(scaled)


def exhausts_iterators(x):
    pairs, sizes = zip(x, x), map(abs, x)
    return sum(a * b for a, b in pairs), sum(a * b for a, b in pairs), max(sizes), len(list(sizes))


def steps_through_a_generator(x):
    doubled = (v + v for v in x[:4])
    return next(doubled), next(doubled), sum(doubled)


def keeps_a_list_of_pairs(x):
    pairs = list(enumerate(x))
    x[1] = 100
    return sum(i * v for i, v in pairs)


def draws_each_number_once(x):
    rng = random.Random(1)
    return sum(x * rng.random() for _ in range(3)), rng.random()


def touches_no_array(x):
    terms = [math.factorial(k) for k in range(LONG)]
    return x * (terms[-1] / terms[-2]), sum(map(lambda k: 10**k, range(LONG))) % 7, len(terms + terms)


def passes_a_value_out(x):
    last = 0
    firsts = [last := last + v for v in x[:3]]
    return firsts, last


def stores_a_float_in_a_list(x):
    items = [0 for _ in x]
    same = items
    items[2] += x.mean()
    return same


def changes_rows_through_lists(x):
    m = x.reshape(-1, 4)
    rows = list(m)[1:]
    rows[0][0] = -5
    m[m[:, 0].argmax()][1] = -6
    return x + 0


@pytest.mark.parametrize(
    "function",
    [
        catches_its_own_fault,
        catches_a_number_that_does_not_fit,
        changes_items_in_order,
        changes_a_record_in_order,
        reads_a_generator_late,
        exhausts_iterators,
        steps_through_a_generator,
        keeps_a_list_of_pairs,
        draws_each_number_once,
        touches_no_array,
        passes_a_value_out,
        stores_a_float_in_a_list,
        changes_rows_through_lists,
    ],
)
def test_it_does_as_python_does(function):
    assert_agrees(function, np.arange(LONG))


def test_a_fault_is_raised_even_if_no_result_needs_the_items():
    @cp.fuse
    def count(x):
        return len([x[i + 1] for i in range(len(x))])

    with pytest.raises(IndexError):
        count(np.arange(LONG))


def test_a_helper_that_only_updates_its_variables_stays_fused(monkeypatch):
    def total(row):
        s = 0.0
        for v in row:
            s += v
        return s

    monkeypatch.setattr("cudapy._programs.ops.graph.serial", None)
    assert_agrees(lambda m: [total(row) for row in m], np.ones((LONG, 3)))


class Mode(enum.Enum):
    QUIET, LOGGING = 0, 1


@pytest.mark.parametrize("modes", [(0, 2, 3, 1), tuple(Mode)])
def test_a_helper_may_start_to_write_at_a_later_call(modes):
    log, logging = cp.zeros(1), modes[-1]

    def tick(v):
        if mode == logging:
            log[0] = log[0] * 2 + v
        return v

    @cp.fuse
    def program(x):
        items = [tick(v) for v in x]
        return log + 0, items

    logs = []
    for mode in modes:  # noqa: B007
        logs += program(cp.asarray([1.0, 2.0, 3.0]))[0].toList()
    assert logs == [0] * (len(modes) - 1) + [11]


def test_a_captured_number_may_change_more_often_than_a_kernel_can_specialise(monkeypatch):
    weights = cp.ones(1)

    def weigh(v):
        v *= gain * weights[0]
        return v

    monkeypatch.setattr("cudapy._programs.ops.graph.serial", None)
    program, ones = cp.fuse(lambda x: [weigh(v) for v in x]), cp.ones(LONG)
    for gain in range(1100):  # noqa: B007
        result = program(ones)
    assert result[0] == 1099


def draws(x):
    rng = np.random.default_rng(0)
    return [[v + e for e in rng.integers(0, 100, 3)] for v in x]


def pops(x):
    stack = [np.array([1, 2]), np.array([30, 40])]
    return [v * w for v in x for w in stack.pop()]


def counts_in_a_helper(x):
    calls = 0

    def more():
        nonlocal calls
        calls += 1
        return range(calls)

    return [v + k for v in x for k in more()]


def drains_an_iterator(x):
    rest = iter([1, 2])
    return [v * w for v in x for w in list(rest)]


@pytest.mark.parametrize("function", [draws, pops, counts_in_a_helper, drains_an_iterator])
def test_an_inner_source_is_evaluated_for_each_outer_item(function):
    assert_agrees(function, np.array([1, 2]))


def test_a_pure_inner_source_runs_in_a_kernel():
    def offsets(count):
        return np.arange(count) - math.floor(count / 2)

    table = {"weights": np.ones((1, 3))}
    assert_agrees(
        lambda x: [v * w + k for v in x for k, w in zip(offsets(3), table.get("weights").reshape(len(x[:3])))],
        np.arange(LONG),
    )


@pytest.mark.parametrize("make", [np.asarray, functools.partial(np.array, copy=None)])
def test_numpys_array_of_a_device_array_is_a_copy(make):
    def lower(x):
        host = make(x)
        host -= 1
        return host

    values = cp.ones(2)
    assert plain([cp.fuse(lower)(values), values]) == [[0, 0], [1, 1]]


def test_numpys_array_of_its_own_array_is_that_array():
    def program(x):
        joined = np.concatenate([x, x])
        same = np.asarray(joined)
        same += 1
        return joined

    assert_agrees(program, np.ones(2), convert=np.array)


@pytest.mark.parametrize("make", [cp.asarray, np.ravel, np.flip])
def test_an_array_of_a_list_is_a_copy(make):
    def program(x):
        items = [v * 2 for v in x]
        array = make(items)
        array += 1
        return items, array

    assert_agrees(program, np.arange(3.0))


def test_a_host_argument_is_numpys_to_isinstance():
    def facts(x):
        return [isinstance(x + 1, np.ndarray), np.isscalar(x.sum()), isinstance(x[0], float), np.isscalar(x)]

    assert_agrees(facts, np.ones(2), convert=np.array)


def test_a_list_holds_pythons_numbers():
    large = [2**62] * 3
    assert_agrees(lambda x, items: x + items, np.zeros(2), [1e9 + 0.5, 0.1])
    assert_agrees(lambda items: (sum(items) / 2, sum(v + 0 for v in items) / 2, items[0] * items[1] % 7), large)
    assert cp.fuse(lambda x, c: x * c[0])(np.ones(2, np.float32), [0.1]).dtype == np.float32


@pytest.mark.parametrize(
    "function",
    [
        lambda x, c: [v > 0 for v in c][0] + [v > 0 for v in c][1],
        lambda x, c: (c[1:][0] > 0) + (max(c[1:]) > 0) + (sum(abs(v) for v in c) > 0),
        lambda x, c: [bool(v) for v in x][0] + [not v < 0 for v in x][1],
        lambda x, c: x * [v * 2 for v in c][0],
        lambda x, c: x * list(map(float, x))[0] / sum(1 for v in c if v > 0),
        lambda x, c: x * [np.sqrt(v) for v in c][0],
        lambda x, c: x * [v / 2 for v in x.astype(np.int32)][0],
    ],
)
def test_an_item_of_a_list_is_pythons_number_or_numpys(function):
    arguments = np.ones(2, np.float32), [0.1, 0.3]
    result, expected = cp.fuse(function)(*arguments), np.asarray(function(*arguments))
    assert (result.dtype, plain(result)) == (expected.dtype, plain(expected))


def test_a_division_of_a_lists_items_by_zero_raises():
    with pytest.raises(ZeroDivisionError):
        cp.fuse(lambda c: operator.truediv(*[v * 2 for v in c]))([1.0, 0.0])


def test_a_tuple_in_a_list_is_a_tuple():
    assert_agrees(lambda p: [p[0] == (1, 2), isinstance(p[1:][0], tuple), list(p[0]) == [1, 2]], [(1, 2), (3, 4)])
    assert cp.fuse(lambda items: operator.add(items, (5, 6)))([1, 2]).toList() == [6, 8]
    with pytest.raises(cp.CompileError, match="tuples"):
        cp.fuse(lambda p: operator.add(p[0], (5, 6)))([(1, 2), (3, 4)])


@pytest.mark.parametrize(
    "function",
    [
        lambda items: [v * 4 for v in items],
        lambda items: [items[i] * 4 for i in range(LONG)],
        lambda items: sum(items),
        lambda items: [(v, v * 4) for v in items],
    ],
)
def test_a_lists_ints_never_wrap(function):
    with pytest.raises(OverflowError):
        cp.fuse(function)([2**62] * LONG)


def test_a_sum_of_pythons_ints_on_the_device_is_exact_or_raises():
    total = cp.fuse(lambda x, step: sum(i * step for i in range(len(x)) if x[i] > 0))
    assert int(total(cp.ones(LONG), -(2**50) - 1)) == sum(range(LONG)) * (-(2**50) - 1)
    with pytest.raises(OverflowError):
        int(total(cp.ones(LONG), 2**57))


@pytest.mark.parametrize("function", [lambda a: a + a, lambda a: 2 * a, lambda a: a.append(3)])
def test_a_list_argument_is_not_taken_for_an_array(function):
    with pytest.raises(cp.CompileError, match="list"):
        cp.fuse(function)([1, 2])


def test_a_list_argument_that_changes_by_another_name():
    items = [1.0, 2.0]

    def program(same):
        items[0] = 1.0
        before = np.array(same)
        items[0] = 5.0
        return before, np.array(same), list(itertools.accumulate(same))

    assert_agrees(program, items)
