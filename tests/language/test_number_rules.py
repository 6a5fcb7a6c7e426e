"""Integers, floats and their joins: the places where other compilers of Python have given wrong answers."""

import itertools
import math

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda


def test_floor_division_and_modulo_of_every_sign(like_python):
    def table(a, b, out):
        for k in range(len(a)):
            out[k][0], out[k][1] = a[k] // b[k], a[k] % b[k]
            out[k][2], out[k][3] = divmod(a[k], -4)

    a, b = zip(*itertools.product((-9, -8, -1, 0, 7), (-4, -1, 3)), strict=True)
    like_python(table, list(a), list(b), [[0] * 4 for _ in a])
    like_python(table, [v + 0.5 for v in a], list(b), [[0.0] * 4 for _ in a])


def test_division_of_wide_integers_on_both_sides_of_32_bits():
    def table(a, b, out):
        out[idx, 0], out[idx, 1] = a[idx] // b[idx], a[idx] % b[idx]

    edges = [1, 7, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 1, 2**32, 2**32 + 1, 2**63 - 1]
    for dtype, values in [(np.int64, edges + [-edge for edge in edges]), (np.uint64, [*edges, 2**64 - 1])]:
        pairs = list(itertools.product([0, *values], values))
        out = np.zeros((len(pairs), 2), dtype)
        cp.compile(table)(len(pairs))(*np.array(pairs, dtype).T, out)
        assert out.tolist() == [list(divmod(a, b)) for a, b in pairs]


def test_unsigned_mixed_with_signed(results):
    def mixed(u, small, s, out):
        out[0], out[1], out[2], out[3] = u[0] > s[0], s[0] < u[0], u[0] == s[0], s[0] >= u[0]
        out[4], out[5] = small[0] + s[0], small[0] - 2 * small[0] < 0
        out[6], out[7] = max(u[1], s[0]), int(u[1]) - 6 < 0
        out[8] = -9223372036854775808 < 0 < 9223372036854775808

    arguments = np.array([2**64 - 1, 5], np.uint64), np.array([2**32 - 1], np.uint32), np.array([-1], np.int8)
    assert results(mixed, *arguments, count=9, dtype=np.int64) == [1, 1, 0, 0, 2**32 - 2, 1, 5, 1, 1]


def test_rounding_leaves_a_uint64_as_it_is(results):
    def rounded(u, out):
        out[0], out[1], out[2] = round(u[0]) % 1000, math.floor(u[0]) % 1000, math.ceil(u[0] > 0) + 1

    assert results(rounded, np.array([2**64 - 1], np.uint64), count=3) == [615, 615, 2]


def test_an_accumulator_takes_the_type_of_what_it_gathers(results):
    def total(x, out):
        whole, real = 0, 0.0
        for v in x:
            for _ in range(1):
                whole += v
            real += v
        out[0], out[1], out[2] = whole, real, sum(x)

    x = np.array([0.1, 0.2, 0.3], np.float32)
    assert results(total, x, count=3) == [float(x[0] + x[1] + x[2])] * 3
    assert results(total, x.astype(np.float64), count=3) == [float(x[0]) + float(x[1]) + float(x[2])] * 3


def test_a_type_travels_through_several_passes_of_a_loop(like_python):
    def relay(x, out):
        a = b = c = 1
        for v in x:
            a, b, c = b, c, c * v
        out[0] = a

    like_python(relay, [0.5, 0.25, 3.0, 7.0], [0.0])


def test_a_python_float_stays_weak_through_variables_helpers_and_tuples(results):
    def third(n):
        return 1 / n

    def scale(x, out):
        pair = (third(3), 0.1)
        out[0], out[1], out[2] = x[0] * pair[0], x[0] * math.sqrt(2), x[0] * np.sqrt(2)

    for dtype in (np.float32, np.float64):
        x = dtype(7)
        assert results(scale, np.array([x]), count=3) == [float(v) for v in (x * (1 / 3), x * 2**0.5, x * np.sqrt(2))]


def test_cuda_jit_has_numbas_floats():
    @cuda.jit
    def rules(x, small, wide, out):
        out[0], out[1], out[2], out[3] = x[0] * 0.1, x[0] / small[0], x[0] / wide[0], x[0] ** 2
        out[4] = math.floor(x[0] * 1e30)

    x, out = np.float32(1.1), np.zeros(5)
    rules[1, 1](np.array([x]), np.array([3], np.int16), np.array([3], np.int32), out)
    assert out.tolist() == [float(x) * 0.1, float(x / 3), float(x) / 3, float(x * x), float(x) * 1e30]


def test_powers(like_python):
    def powers(n, x, out):
        out[0], out[1], out[2], out[3] = n[0] ** 0, n[0] ** 5, n[0] ** -2, n[0] ** n[1]
        out[4], out[5], out[6], out[7] = x[0] ** 7, x[0] ** 0.5, x[0] ** -0.5, x[0] ** n[0]
        out[8], out[9] = 2 ** x[0], math.pow(n[0], -n[1])

    like_python(powers, [-3, 4], [1.7], [0.0] * 10, rtol=1e-14)


def test_bools(results):
    def logic(v, out):
        yes, no = v[0] > 0, v[0] < 0
        out[0], out[1], out[2], out[3], out[4] = yes + yes, ~yes, ~(yes & no), -yes, max(yes, no) ^ yes

    assert results(logic, np.array([1]), count=5) == [2, 0, 1, -1, 0]


def test_bit_functions_see_the_remembered_width(results):
    def bits(byte, word, out):
        out[0], out[1], out[2] = cuda.popc(byte[0]), cuda.clz(word[0]), cuda.clz(word[0] + 0)
        out[3], out[4], out[5] = cuda.brev(word[0]), cuda.ffs(word[0]), cuda.clz(cp.uint16(word[0]))
        out[6], out[7] = byte[0].bit_length(), cp.float32(1).view(cp.int32)

    arguments = np.array([-2], np.int8), np.array([4], np.uint32)
    assert results(bits, *arguments, count=8) == [7, 29, 61, 2**29, 3, 13, 2, 0x3F800000]


def test_annotations_convert_at_every_assignment(results):
    def step(h: cp.uint8, by: "cp.int16" = 200) -> cp.int8:
        h += by
        return h // 2 + 120

    def wrap(n, out: np.ndarray):
        total: cp.uint8 = 250
        for _ in range(n):
            total += 3
        out[0], out[1] = total, step(356)

    assert results(wrap, 4, count=2) == [6, 142 - 256]


def test_min_and_max_treat_nan_as_python_does(like_python):
    def extremes(x, out):
        out[0], out[1], out[2], out[3] = min(x[0], x[1]), min(x[1], x[0]), max(x), max(reversed(x))
        out[4], out[5] = np.minimum(x[1], x[0]), np.fmax(x[0], x[1])

    like_python(extremes, [math.nan, 1.0], [0.0] * 6)


@pytest.mark.parametrize("dtype, rtol", [(np.complex64, 1e-5), (np.complex128, 1e-13)])
def test_complex_operators(like_python, dtype, rtol):
    def table(z, out):
        a, b = z[0], z[1]
        out[:] = a * b, a / b, b / a, 2 / a, a / 2, 1 - a, a**3, a**-2, a**b, 2**a, a**0.5, (a == b) + (a != 1)

    like_python(table, np.array([1.5 - 2j, -3 + 0.25j], dtype), np.zeros(12, dtype), rtol=rtol)


def test_zero_minus_zero_is_positive():
    def subtract(n, x, out):
        out[0], out[1], out[2] = 0.0 - n[0], 0.0 - abs(x[0]), -abs(x[0]) + 0.0

    out = np.ones(3)
    cp.compile(subtract)(1)(np.zeros(1, np.uint32), np.zeros(1), out)
    assert out.tobytes() == np.zeros(3).tobytes()


def test_int_of_a_uint64_keeps_its_value(like_python):
    def bucket(h, n):
        return h % n

    def uses(u, divisors, whole, real):
        for i in range(len(u)):
            for j in range(len(divisors)):
                h, n = int(u[i]), int(divisors[j])
                whole[i][j][0], whole[i][j][1], whole[i][j][2] = bucket(h, n), h // n, divmod(h, 1000)[1]
                whole[i][j][3], whole[i][j][4], whole[i][j][5] = h >> 11, (h ^ h >> 33) % 1009, (h & n) % 7
                whole[i][j][6], whole[i][j][7], whole[i][j][8] = h > n, min(h, n), max(h, n) % 11
                whole[i][j][9] = abs(h) % 13 + (h % 4 - 6 < 0)
                whole[i][j][10], whole[i][j][11] = n // (h | 1), n % (h | 1) % 17
            real[i] = int(u[i]) * 0.5

    u = np.array([0, 5, 2**63 - 1, 2**63, 2**63 + 12345, 2**64 - 1], np.uint64)
    like_python(uses, u, [3, 1000, -7, -4], np.zeros((6, 4, 12), np.int64), np.zeros(6))


def test_an_int_and_a_python_float_compare_by_value(like_python):
    def order(whole, u, real, out):
        for i in range(len(whole)):
            for j in range(len(real)):
                n, f = whole[i], float(real[j])
                out[i][j] = (n < f) + 2 * (n == f) + 4 * (f <= n) + 8 * (int(u[i]) >= f) + 16 * (n > 2.0**53)

    whole = [-(2**63), -(2**53) - 1, -1, 0, 2**53, 2**53 + 1, 2**60 - 1, 2**63 - 1]
    real = [*map(float, whole), 2.0**64, -1.0000000000000002, 0.5, math.inf, -math.inf, math.nan]
    like_python(order, whole, np.array(whole).view(np.uint64), real, [[0] * len(real) for _ in whole])


def test_an_int_is_rounded_to_meet_a_numpy_float(results):
    def equal(whole, real, out):
        out[0], out[1] = whole[0] == real[0], np.equal(whole[0], float(real[0]))

    assert results(equal, np.array([2**53 + 1]), np.array([2.0**53]), count=2) == [1, 1]


def test_numpy_functions_keep_bools_and_ints(like_python):
    def kinds(flags, n, out):
        out[0], out[1], out[2] = np.add(flags[0], flags[1]), ~np.multiply(flags[0], flags[1]), np.dot(flags, flags)
        out[3], out[4], out[5] = np.reciprocal(n[0]), np.reciprocal(n[1]), np.max((n[1], n[0], 1))
        out[6], out[7] = np.mean(((n[0], 1), (2, 4))), [1, n[0]] == (1, n[0])

    like_python(kinds, np.array([True, True]), np.array([2, -1]), np.zeros(8))


def test_a_power_stays_a_float_when_its_captured_exponent_changes(results):
    def powers(out):
        down = -digits
        out[0], out[1], out[2] = 10**down, 2**-digits, 2**exponent

    kernel = cp.compile(powers)
    for digits, exponent in [(1, -1), (2, -3), (0, 4), (3, -2)]:
        assert results(kernel, count=3) == pytest.approx([10**-digits, 2**-digits, 2**exponent], rel=1e-15)
