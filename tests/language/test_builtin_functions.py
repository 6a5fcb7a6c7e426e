"""Builtins give what CPython and NumPy give. One kernel holds a whole family of calls."""

import cmath
import math
import operator

import numpy as np
import pytest

import cudapy as cp

MODULES = {"math": math, "cmath": cmath, "np": np, "operator": operator}


def calls(module, names, arguments):
    return [f"{module}.{name}({arguments})" for name in names.split()]


def agree(expressions, pairs, dtype, out_dtype, rtol=0.0):
    """Compares each expression in `x` and `y`, for each pair of values."""
    lines = "".join(f"    out[idx, {k}] = {text}\n" for k, text in enumerate(expressions))
    source = f"import cmath, operator, numpy as np\ndef table(pairs, out):\n    x, y = pairs[idx]\n{lines}"
    pairs, out = np.array(pairs, dtype), np.zeros((len(pairs), len(expressions)), out_dtype)
    cp.compile(source)(len(pairs))(pairs, out)
    for text, got in zip(expressions, out.T, strict=True):
        with np.errstate(all="ignore"):
            wanted = np.array([eval(text, MODULES | {"x": x, "y": y}) for x, y in pairs.tolist()], out_dtype)
        if rtol:
            np.testing.assert_allclose(got, wanted, rtol=rtol, atol=rtol, err_msg=text)
        else:
            np.testing.assert_array_equal(got, wanted, err_msg=text)


@pytest.mark.parametrize("dtype, rtol", [(np.float32, 3e-6), (np.float64, 1e-13)])
def test_math(dtype, rtol):
    expressions = [
        *calls("math", "acos asin atan asinh atanh cbrt cos cosh erf erfc exp exp2 expm1 fabs gamma lgamma log1p", "x"),
        *calls("math", "sin sinh tan tanh degrees radians floor ceil trunc isnan isinf isfinite", "x"),
        *calls("math", "acosh log log2 log10 sqrt", "y"),
        *calls("math", "atan2 copysign fmod hypot nextafter remainder isclose", "x, y"),
        *["math.log(y, 3)", "math.hypot(x, y, 2)", "math.dist((x, 1), (y, 2))", "math.ldexp(x, 5)", "math.pow(y, x)"],
        *["math.frexp(y)[0]", "math.frexp(x)[1]", "math.modf(-y)[0]", "math.modf(-y)[1]", "math.prod((x, y, 3))"],
        *["math.tau * math.e", "float('-inf')", "y.is_integer()", "math.isclose(x, x + 0.01, abs_tol=0.1)"],
    ]
    agree(expressions, [(-0.75, 1.5), (0.3, 8.0)], dtype, np.float64, rtol)


def test_rounding():
    expressions = [
        "round(x)",
        "round(float(x), 2)",
        "round(float(x), int(y))",
        "np.round(x)",
        "np.round(x, int(y))",
        "int(x)",
    ]
    agree(expressions, [(2.675, 1), (0.125, 2), (-2.5, 0), (1250.0, -2), (0.285, 2), (1e15, 5)], np.float64, np.float64)


def test_integer_functions():
    expressions = [
        *calls("math", "gcd lcm", "x, y"),
        *calls("math", "comb perm", "abs(x) % 21, abs(y) % 9"),
        *["math.comb(62, 31)", "math.factorial(y % 21)", "math.isqrt(abs(x))", "math.gcd(x, y, 4)", "math.gcd(x)"],
        *["pow(x, abs(y), 1000003)", "pow(x, 2**40 + 1, 2**61 - 1)", "pow(x, 3, -7)", "round(x, -1)", "round(x, 2)"],
        *["x.bit_length()", "x.bit_count()", "np.fmod(x, y)", "np.sign(x)", "np.clip(x, -3, y)", "ord('a')"],
        *calls("operator", "add sub floordiv mod and_ or_ xor eq ne lt le gt ge", "x, y"),
    ]
    agree(expressions, [(-25, 10), (35, -14), (0, 3), (3037000499**2 - 1, 1)], np.int64, np.int64)


@pytest.mark.parametrize("dtype, rtol", [(np.complex64, 1e-5), (np.complex128, 1e-13)])
def test_cmath(dtype, rtol):
    expressions = [
        *calls("cmath", "acos acosh asin asinh atan atanh cos cosh exp log log10 sin sinh sqrt tan tanh", "x"),
        *calls("cmath", "phase isnan isinf isfinite", "x"),
        *calls("np", "sqrt exp log2 arcsin conj real imag angle abs square", "x"),
        *["cmath.log(x, y)", "cmath.rect(*cmath.polar(x))", "cmath.isclose(x, y)", "complex(x, y)", "cmath.sqrt(-4)"],
    ]
    on_the_cuts = [complex(-2, 0.0), complex(2, -0.0), complex(0.0, 2), complex(-0.0, -2)]
    agree(expressions, [(z, 2 + 1j) for z in (0.5 + 0.25j, -1.5 + 2j, -3 - 0.5j, *on_the_cuts)], dtype, dtype, rtol)


def test_numpy():
    expressions = [
        *calls("np", "sin arccos arctanh log sqrt cbrt rint floor ceil trunc fabs sign square reciprocal", "x"),
        *calls("np", "deg2rad rad2deg isnan isfinite signbit negative logical_not", "x"),
        *calls("np", "arctan2 hypot minimum maximum fmin fmax fmod mod power logaddexp heaviside isclose", "x, y"),
        *calls("np", "add divide floor_divide less logical_and logical_xor", "x, y"),
        *["np.clip(x, -1, y)", "np.where(x > 0, x, y)", "np.finfo(np.float32).eps", "np.finfo(np.float16).max"],
        *["np.finfo(float).tiny * 1e300", "np.iinfo(np.int16).min", "np.iinfo(np.uint64).max", "np.euler_gamma"],
    ]
    agree(expressions, [(-2.5, 2), (0.5, 0.25), (0, 3), (math.nan, 1), (1, math.nan)], np.float64, np.float64, 1e-13)


def test_any_and_all_make_every_item_of_a_list(like_python):
    def counted(out, result):
        out[0] += 1
        return result

    def decide(n, out):
        out[1] = any([counted(out, k == 1) for k in range(n)])
        out[2] = all([counted(out, k != 1) for k in range(n)])
        out[3] = any(counted(out, k == 1) for k in range(n))

    like_python(decide, 5, [0] * 4)


def test_a_string_is_cut_and_padded_as_in_python(capsys):
    def show():
        print(f"{'größe':.3}|{'ab':05}|{'abcd':*>4.2}|{'ab':.9}")

    cp.compile(show)(1)()
    cp.synchronize()
    assert capsys.readouterr().out == "grö|ab000|**ab|ab\n"


def test_functions_that_care_for_the_last_digit(like_python):
    def digits(x, special, out):
        out[0, 0], out[0, 1] = math.fsum(x), math.fsum(v * 2 for v in special[:2])
        for k, v in enumerate(special):
            out[k + 1] = math.ulp(v), np.spacing(v), np.nan_to_num(v), np.nan_to_num(v, nan=1, neginf=-2)
            out[k + 8, :2] = np.isposinf(v) + 2 * np.isneginf(v), np.clip(v, min=-1, max=2)

    special = np.array([0, math.inf, -3.5, -math.inf, math.nan, 1e-320, np.finfo(float).max])
    with np.errstate(all="ignore"):
        like_python(digits, [1e100, 1.0, -1e100, 0.25], special, np.zeros((15, 4)))


def test_sinc_and_logaddexp2(like_python):
    def both(x, out):
        for k, v in enumerate(x):
            out[k] = np.sinc(v), np.logaddexp2(v, 1.5), np.bitwise_count(k - 3)

    like_python(both, np.array([0, 1.5, -0.3, 2000.25]), np.zeros((4, 3)), rtol=1e-12)


def test_sumprod_counts_bools(results):
    def products(flags, out):
        out[0], out[1] = math.sumprod(flags, flags), math.sumprod((1, 2), (0.5, 4))

    assert results(products, np.array([True, False, True]), count=2) == [2, 8.5]


def test_only_the_widest_floats_are_instances_of_pythons(like_python):
    def classify(single, double, z, out):
        for k, x in enumerate((single[0], double[0], 0.5, z[0], 1j, 2)):
            out[k] = isinstance(x, float) + 2 * isinstance(x, complex) + 4 * isinstance(x, np.float64)
            out[k] += 8 * isinstance(x, (int, np.float32))

    like_python(classify, np.ones(1, np.float32), np.ones(1), np.ones(1, np.complex64), [0] * 6)
