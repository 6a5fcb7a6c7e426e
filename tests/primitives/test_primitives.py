"""map, zipWith, reduce, scan and filter, against NumPy and plain Python."""

import itertools
import operator

import numpy as np
import pytest

import cudapy as cp
from cudapy._programs.primitives.selection import compress

# Around a thread's run, a warp's stretch, a tile, and 32 tiles, for elements of four bytes.
LENGTHS = [1, 2, 31, 32, 33, 991, 992, 993, 1024, 7935, 7936, 7937, 8192, 8193, 32 * 7936, 33 * 8192 + 5]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def same(result, expected):
    assert isinstance(result, cp.CudaArray)
    np.testing.assert_array_equal(result.toHost(), expected, strict=True)


@cp.struct
class Affine:
    scale: cp.uint32
    shift: cp.uint32
    steps: cp.uint32


def then(p, q):
    """Associative, and not commutative."""
    return Affine(p.scale * q.scale, p.shift * q.scale + q.shift, p.steps + q.steps)


def random_maps(rng, n):
    maps = np.ones(n, Affine.dtype)
    maps["scale"], maps["shift"] = rng.integers(0, 2**31, (2, n)) * 2 + 1
    return maps


def composed(maps):
    def step(p, q):
        return p[0] * q[0] % 2**32, (p[1] * q[0] + q[1]) % 2**32, p[2] + q[2]

    return list(itertools.accumulate(maps.tolist(), step))


def is_positive(x):
    return x > 0


def test_map_has_the_type_of_the_result():
    small = np.array([200, 100], np.uint8)
    same(cp.map(lambda x: x + x, small), np.array([400, 200]))
    same(cp.map(lambda x: cp.uint8(x + x), small), small + small)
    same(cp.map(lambda x: 0.5 * x, np.float32([1, 3])), np.array([0.5, 1.5], np.float32))
    same(cp.map(abs, np.array([3 + 4j])), np.array([5.0]))


def test_map_keeps_the_shape_of_any_view(rng):
    def mix(x, y, z):
        return x * y - z

    x, y, z = rng.integers(-9, 9, (3, 4, 5))
    same(cp.map(mix, cp.CudaArray(x.T).T, y, cp.CudaArray(z)), x * y - z)
    same(cp.map(mix, x[:0], y[:0], z[:0]), x[:0])
    same(cp.map(mix, np.array(2), np.array(3), np.array(4)), np.array(2))


def test_a_function_may_update_its_operands():
    def merge(p, q):
        p.steps += q.steps
        q.steps = 0
        return p

    maps = cp.CudaArray(np.ones(5000, Affine.dtype))
    assert cp.reduce(merge, maps, Affine(0, 0, 7)).toHost()["steps"] == 5007
    same(cp.scan(merge, maps)["steps"], np.arange(1, 5001, dtype=np.uint32))
    same(maps["steps"], np.ones(5000, np.uint32))


def test_map_gives_tuples_and_structs():
    quotients, is_less = cp.zipWith(lambda x, y: (x / y, x < y), [1, 6], [2, 3])
    same(quotients, np.array([0.5, 2]))
    same(is_less, np.array([True, False]))
    maps = cp.map(lambda k: Affine(k, 2 * k, 1), range(1, 3))
    assert maps.elemType() is Affine
    assert maps.toList() == [(1, 2, 1), (2, 4, 1)]


def test_map_gives_rows_to_a_function_of_rows():
    assert cp.map(sum, [[1, 2], [], [3]]).toList() == [3, 0, 3]
    assert cp.map(sum, [[1, 2], [3, 4]]).toList() == [3, 7]


def test_a_lambda_in_a_loop_is_not_rebuilt_and_sees_its_closure():
    def scaled(k):
        return cp.map(lambda x: k * x, [1, 2]).toList()

    assert [scaled(2), scaled(3)] == [[2, 4], [3, 6]]
    built = cp.cache_info()[:2]
    assert [scaled(k) for k in range(4, 9)] == [[k, 2 * k] for k in range(4, 9)]
    assert cp.cache_info()[:2] == built
    assert scaled(0.25) == [0.25, 0.5]


@pytest.mark.parametrize("n", LENGTHS)
def test_integers_of_any_length(rng, n):
    a = rng.integers(-(2**31), 2**31, n, np.int32)
    same(cp.reduce(operator.add, a), np.array(a.sum(dtype=np.int64)))
    same(cp.scan(operator.add, a), a.cumsum(dtype=np.int32))
    same(cp.scan(operator.add, a, 5, exclusive=True), np.append(5, a[:-1]).cumsum(dtype=np.int32))
    same(cp.filter(is_positive, a), a[a > 0])


@pytest.mark.parametrize("n", [1, 10, 289, 2305, 80_001])
def test_order_is_kept(rng, n):
    maps = random_maps(rng, n)
    expected = composed(maps)
    assert cp.reduce(then, maps).toList() == expected[-1]
    assert cp.scan(then, maps).toList() == expected
    same(cp.filter(lambda p: p.shift % 3 == 0, maps), maps[maps["shift"] % 3 == 0])


def test_initial_comes_first(rng):
    maps = random_maps(rng, 500)
    start, expected = Affine(*maps[0].item()), composed(maps)
    assert cp.reduce(then, maps[1:], start).toList() == expected[-1]
    assert cp.scan(then, maps[1:], start).toList() == expected[1:]
    assert cp.scan(then, maps[1:], start, exclusive=True).toList() == expected[:-1]


def test_the_type_of_a_total():
    same(cp.reduce(max, [3, 9, 4]), np.array(9))
    same(cp.reduce(operator.add, [1, 2], initial=0.5), np.array(3.5))
    same(cp.reduce(operator.add, [1.0, 2.0], initial=cp.reduce(operator.add, [4.0])), np.array(7.0))


def test_empty_arrays():
    nothing = np.zeros(0, np.int32)
    same(cp.reduce(operator.add, nothing, initial=0.5), np.array(0.5))
    same(cp.scan(operator.add, nothing), nothing)
    same(cp.scan(operator.add, nothing, 5, exclusive=True), nothing)
    same(cp.filter(is_positive, nothing), nothing)
    same(cp.filter(is_positive, np.int32([-1, 0])), nothing)


def test_float_sums_are_accurate_and_repeat(rng):
    a = rng.random(1025 * 7936 + 3, np.float32)  # Reaches the third level of totals.
    exact, on_device = a.cumsum(dtype=np.float64), cp.CudaArray(a)
    total, totals = cp.reduce(operator.add, on_device).toHost(), cp.scan(operator.add, on_device).toHost()
    assert abs(total / exact[-1] - 1) < 3e-7
    assert np.abs(totals / exact - 1).max() < 1e-6
    same(cp.reduce(operator.add, on_device), total)
    same(cp.scan(operator.add, on_device), totals)


@pytest.mark.parametrize("dtype", [np.uint8, np.complex128])
def test_narrow_and_wide_elements_in_a_view(rng, dtype):
    a = rng.integers(0, 256, 40_000).astype(dtype)
    view, mask = cp.CudaArray(a)[::-2], rng.random(20_000) < 0.1
    same(cp.scan(operator.add, view), a[::-2].cumsum(dtype=dtype))
    same(compress(view, cp.CudaArray(mask)), a[::-2][mask])


def test_the_function_keeps_its_checks_and_sees_only_real_items():
    def smallest(x, y):
        assert x > 0 and y > 0, "not an item"
        return min(x, y)

    a = np.arange(30_000, 0, -1, dtype=np.int32)
    assert int(cp.reduce(smallest, a)) == 1
    same(cp.scan(smallest, a), a)
    a[9_000] = 0
    with pytest.raises(AssertionError, match="not an item"):
        cp.scan(smallest, a).toHost()
    with pytest.raises(ZeroDivisionError) as fault:
        cp.filter(lambda x: 7 // x, a)
    assert fault.value.filename == __file__


@pytest.mark.gpu
def test_more_than_two_to_the_31_elements():
    n = 2**31 + 12_345
    a = cp.CudaArray.allocate(n, cp.uint8)
    a[...] = 1
    a[n - 2] = 2
    assert int(cp.reduce(operator.add, a)) == n + 1
    assert cp.scan(operator.add, a)[n - 3 :].toList() == [(n - 2) % 256, n % 256, (n + 1) % 256]
    kept = cp.filter(is_positive, a)
    assert (len(kept), kept[n - 3 :].toList()) == (n, [1, 2, 1])
    assert cp.map(is_positive, a)[n - 1]


BAD_CALLS = [
    (lambda: cp.map([1], abs), TypeError, "takes a function first"),
    (lambda: cp.map(abs, 3), TypeError, "expected a list"),
    (lambda: cp.reduce(max, 0.5), TypeError, "expected a list"),
    (lambda: cp.map(then, [1]), TypeError, "with 1 argument"),
    (lambda: cp.map(lambda x: "text", [1]), cp.CompileError, "no array can hold"),
    (lambda: cp.zipWith(max, [1, 2], [1]), ValueError, "one shape"),
    (lambda: cp.reduce(max, []), ValueError, "needs `initial`"),
    (lambda: cp.reduce(max, [[1, 2]]), ValueError, "one-dimensional"),
    (lambda: cp.reduce(max, [1], [0]), TypeError, "a number or a struct"),
    (lambda: cp.reduce(is_positive, [1]), TypeError, "with 2 argument"),
    (lambda: cp.reduce(lambda x, y: (x, y), [1]), cp.CompileError, "tuple"),
    (lambda: cp.scan(max, [1], exclusive=True), ValueError, "needs `initial`"),
    (lambda: cp.scan(np.hypot, [3, 4]), TypeError, "the function gives float64"),
    (lambda: cp.scan(max, [1], 0.5), TypeError, "cannot hold"),
    (lambda: cp.scan(max, np.int32([1]), 2**40), TypeError, "cannot hold"),
    (lambda: cp.scan(max, np.zeros(1, [("m", np.float64, 9)])), TypeError, "up to 64 bytes"),
]


@pytest.mark.parametrize(("call", "error", "message"), BAD_CALLS)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
