"""Python's ints are exact or raise, NumPy's wrap, and a float that no int holds raises."""

import functools
import math
import pickle

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda

WORD = 2**64 - 1
ODD = 0x9E3779B97F4A7C15
LARGE = 2**62 + 12345


@functools.cache
def kernel_of(f, decorator):
    def apply(args, out):
        out[0] = f(*args)

    return decorator(apply)


def in_kernel(f, *args, dtype=np.int64, decorator=cp.kernel):
    out = np.zeros(1, dtype)
    kernel_of(f, decorator)[1, 1](args, out)
    return out[0].item()


def chosen(functions):
    """One function that calls the one at a position, so that one kernel serves them all."""

    def call(position, *args):
        for number, f in enumerate(functions):
            if number == position:
                return f(*args)
        return 0

    return call


def signed(n):
    return (n + 2**63) % 2**64 - 2**63


OPERATIONS = (
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: a * 3 + 1,
    lambda a, b: -a,
    lambda a, b: abs(a),
    lambda a, b: a // (b or 1),
    lambda a, b: a << (b & 127),
    lambda a, b: 5 << (b & 127),
    lambda a, b: 3 ** (b & 63),
    lambda a, b: a**3,
    lambda a, b: round(a, -1),
    lambda a, b: math.lcm(a, b),
    lambda a, b: len(range(a, b)) if abs(a) < 2**62 and abs(b) < 2**62 else 0,
    lambda a, b: math.factorial(b & 31),
    lambda a, b: math.comb(b & 127, a & 63),
)


def test_each_operation_is_exact_or_raises_just_past_the_ends():
    f = chosen(OPERATIONS)
    edges = [0, 1, -1, 20, 21, 39, 40, 61, 2**21, 3037000500, 2**62, 2**63 - 1, -(2**63) + 1]
    for position, operation in enumerate(OPERATIONS):
        for a, b in [(a, b) for a in edges for b in edges]:
            expected = operation(a, b)
            if -(2**63) <= expected < 2**63:
                assert in_kernel(f, position, a, b) == expected, (position, a, b)
            else:
                with pytest.raises(OverflowError):
                    in_kernel(f, position, a, b)


def times(a, b):
    return a * b


HASHES = (
    lambda n, size: n * n * ODD & 0xFFFF,
    lambda n, size: (n * n + 7) % 2**40,
    lambda n, size: (n * n ^ ~n) & (size - 1),
    lambda n, size: (size - 1) & (n << 40),
    lambda n, size: n * n % size,
    lambda n, size: (n * n >> 40) & 0xFFFFFF,
    lambda n, size: (n * ODD & WORD) >> 33,
    lambda n, size: (n * n % 2**64) % 1000003,
    lambda n, size: (times(n, n) & 1023) + times(size, 3),
    lambda n, size: sum(n * k * ODD for k in range(size)) & (size - 1),
    lambda n, size: (n * n if size > 9 else -n * n) & 255,
)


def test_a_value_of_which_only_low_bits_matter_raises_nothing():
    f = chosen(HASHES)
    for position, hashed in enumerate(HASHES):
        for n in LARGE, -LARGE:
            assert in_kernel(f, position, n, 64) == hashed(n, 64), position


NOT_HASHES = (
    lambda n, size: n * n & -size,
    lambda n, size: n * n % (size + 1),
    lambda n, size: (n * n >> 40) & 0x1FFFFFF,
    lambda n, size: times(n, n) + (times(size, 3) & 1),
    lambda n, size: n * n < 10**30,
    lambda n, size: min(n * n, 10**30) & 1,
    lambda n, size: (n * ODD & WORD) * 3,
    lambda n, size: n * 10**20,
)


def test_a_value_whose_high_bits_matter_raises_only_if_it_has_any():
    f = chosen(NOT_HASHES)
    for position, whole in enumerate(NOT_HASHES):
        with pytest.raises(OverflowError):
            in_kernel(f, position, LARGE, 64)
        if position < 6:
            assert in_kernel(f, position, 1234567, 64) == whole(1234567, 64), position


def test_a_variable_keeps_a_hash_of_64_bits_through_a_loop():
    def digest(seed, text):
        h = seed
        for byte in text:
            h = (h ^ byte) * 0x100000001B3 & WORD
            h ^= h >> 29
        return h

    text = np.frombuffer(b"sixty-four bits", np.uint8)
    assert in_kernel(digest, 7, text, dtype=np.uint64) == digest(7, text.tolist())


def test_numpys_integers_wrap_with_what_joins_them():
    def mix(x, n):
        h = n * n
        for each in x:
            h = h * 6364136223846793005 + each
        return h >> 7

    x = [LARGE, -5, 17]
    expected = functools.reduce(lambda h, each: signed(h * 6364136223846793005 + each), x, LARGE * LARGE) >> 7
    assert in_kernel(mix, np.array(x), LARGE) == expected
    assert in_kernel(lambda n: n * n, np.int64(LARGE)) == signed(LARGE * LARGE)
    with pytest.raises(OverflowError):
        in_kernel(lambda x: int(x[0]) * int(x[0]), np.array(x))


def test_a_negative_start_survives_meeting_the_int_of_a_uint64():
    def find(keys, wanted):
        found = -1
        for key in keys:
            if key % 10 == wanted:
                found = int(key)
        return found

    keys = np.array([13, 27], np.uint64)
    assert [in_kernel(find, keys, 7), in_kernel(find, keys, 5)] == [27, -1]


def test_an_int_that_a_wide_element_cannot_hold_raises():
    with pytest.raises(OverflowError, match="negative"):
        in_kernel(lambda n: n, -1, dtype=np.uint64)
    with pytest.raises(OverflowError, match="int64"):
        in_kernel(lambda n: n, 2**63)
    assert in_kernel(lambda n: n * n, LARGE, dtype=np.int16) == (LARGE * LARGE + 2**15) % 2**16 - 2**15


def constants(x):
    return (
        6 * 10**23,
        10**100 // 10**90,
        (2**200 + 1) / 3,
        602214076000000000000000 * x,
        -(2**64) % 1000003,
        (1 << 70) >> 65,
        1 / math.factorial(30),
        10**23 == 1e23,
        10**23 > 1e23,
        x < 2**64,
        2**64 - 1,
    )


def test_constants_fold_exactly():
    def fill(x, out):
        out[:] = constants(x)

    out = np.zeros(len(constants(0.5)))
    cp.compile(fill)(1)(0.5, out)
    assert out.tolist() == [float(each) for each in constants(0.5)]


def test_a_range_of_any_span_knows_its_members():
    def member(x, start, stop, step):
        return x in range(start, stop, step)

    low, high = -(2**63) + 1, 2**63 - 1
    for args in [
        (5, low, high, 1),
        (high, low, high, 1),
        (high - 2, low, high, 2),
        (4, high, low, -3),
        (5, high, low, -3),
    ]:
        assert in_kernel(member, *args) == member(*args), args


def test_the_length_of_a_range_whose_ends_are_too_far_apart_raises():
    # Where only its low bits are used too, since they would be wrong.
    def length(which, start, stop, step):
        if which == 0:
            return len(range(start, stop))
        if which == 1:
            return len(range(start, stop, step)) % 8
        if which == 2:
            return np.arange(start, stop, step).size
        return np.arange(2**63 - 1, -(2**63) + 1).size

    for which in range(4):
        with pytest.raises(OverflowError, match="range"):
            in_kernel(length, which, -(2**63) + 1, 2**63 - 1, 2**62)
    for which in range(3):
        assert in_kernel(length, which, -3, 2**42, 2**41) == length(which, -3, 2**42, 2**41)


def test_a_float_that_no_int_holds_raises():
    f = chosen((int, round, math.floor, math.ceil, math.trunc))
    for position in range(5):
        assert in_kernel(f, position, -(2.0**63)) == -(2**63)
        for x, error in [(math.nan, ValueError), (-math.inf, OverflowError), (2.0**63, OverflowError)]:
            with pytest.raises(error):
                in_kernel(f, position, x)


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.uint64])
def test_a_float_is_stored_only_within_the_elements_range(dtype):
    least, past = float(np.iinfo(dtype).min), float(np.iinfo(dtype).max + 1)

    def same(x):
        return x

    for x in least - 0.5, np.nextafter(past, 0):
        assert in_kernel(same, float(x), dtype=dtype) == int(x)
    for x, error in [(least - 1, OverflowError), (past, OverflowError), (math.nan, ValueError)]:
        with pytest.raises(error):
            in_kernel(same, x, dtype=dtype)


def test_only_pythons_own_ints_raise_when_divided_by_zero():
    def share(x):
        return sum(x) / sum(each > 0 for each in x)

    with pytest.raises(ZeroDivisionError):
        in_kernel(share, [-1, -2], dtype=float)
    assert in_kernel(share, np.array([-1, -2], np.int8), dtype=float) == -math.inf


@pytest.mark.parametrize("decorator", [cuda.jit, cp.kernel(checked=False)], ids=["jit", "unchecked"])
def test_without_the_checks_integers_wrap_and_conversions_saturate(decorator):
    assert in_kernel(times, LARGE, LARGE, decorator=decorator) == signed(LARGE * LARGE)
    assert in_kernel(lambda x: int(x), 1e300, decorator=decorator) == 2**63 - 1
    assert in_kernel(lambda n: 1 / n + 6 * 10**23, 0, dtype=float, decorator=decorator) == math.inf


@pytest.mark.nvrtc
def test_indices_and_counters_need_no_check():
    def count(a, steps, out, width):
        n = 0
        for row in range(idy - 1, idy + 2):
            for column in range(idx - 1, idx + 2):
                n += a[row * width + column]
        while steps[n] > 0:
            n += 1
        out[idy * width + idx] = n

    arrays = np.zeros(100, np.uint8), np.zeros(9), np.zeros(100, np.int64)
    assert "OverflowError" not in cp.compile(count).inspect(*arrays, 10, threads=(10, 10)).cuda


def test_the_least_int_has_divisors():
    def gcd(a, b, c):
        return math.gcd(a, b, c)

    least = -(2**63)
    for numbers in [(2, least, 0), (least, -12, 0), (0, least, 40), (least, least, -1), (-18, 0, 12), (0, 0, 0)]:
        assert in_kernel(gcd, *numbers) == math.gcd(*numbers)
    assert in_kernel(gcd, np.uint64(WORD - 7), least, 0) == 8
    assert in_kernel(gcd, np.uint64(0), least, 0, dtype=np.uint64) == 2**63
    assert in_kernel(lambda n: math.gcd(n, -(2**63)), 24) == 8
    with pytest.raises(OverflowError):
        in_kernel(gcd, 0, least, 0)


@cp.struct
class Counts:
    sized: cp.int64
    exact: int


@cp.struct
class MoreCounts(Counts):
    inner: Counts


def test_a_field_declared_with_its_size_wraps_and_an_int_field_is_exact():
    def assigned(n):
        counts = Counts(0, 0)
        counts.sized = counts.exact = n
        return counts

    sources = [
        lambda given, n: given,
        lambda given, n: given.inner,
        lambda given, n: Counts(n, n),
        lambda given, n: assigned(n),
    ]
    sized = chosen([lambda given, n, source=source: source(given, n).sized * 5 for source in sources])
    exact = chosen([lambda given, n, source=source: source(given, n).exact * 5 for source in sources])
    given = MoreCounts(LARGE, LARGE, Counts(LARGE, LARGE))
    for position in range(len(sources)):
        assert in_kernel(sized, position, given, LARGE) == signed(5 * LARGE)
        assert in_kernel(exact, position, MoreCounts(3, 3, Counts(3, 3)), 3) == 15
        with pytest.raises(OverflowError):
            in_kernel(exact, position, given, LARGE)
    assert in_kernel(lambda n: Counts(n * n, 0).sized, LARGE) == signed(LARGE * LARGE)
    assert Counts.dtype == np.dtype([("sized", np.int64), ("exact", np.int64)], align=True)


def test_a_copy_of_a_numpy_record_takes_an_int_as_numpy_does():
    def change(records, n, factor):
        record = records[0].copy()
        record["plain_total"] = n * factor
        return record["plain_total"] * 5

    records = np.zeros(1, [("plain_total", np.int64)])
    assert in_kernel(change, records, LARGE, 1) == signed(5 * LARGE)
    with pytest.raises(OverflowError):
        in_kernel(change, records, LARGE, 4)


def test_a_pickled_struct_keeps_which_fields_are_exact():
    @cp.struct
    class Pair:
        sized: cp.int64
        exact: int

    def scale(n, k, out):
        out[0] = Pair(n, n).sized * 5
        out[1] = Pair(n, n).exact * k

    kernel = pickle.loads(pickle.dumps(cp.kernel(scale)))
    out = np.zeros(2, np.int64)
    kernel(1)(LARGE, 1, out)
    assert out.tolist() == [signed(5 * LARGE), LARGE]
    with pytest.raises(OverflowError):
        kernel(1)(LARGE, 5, out)
