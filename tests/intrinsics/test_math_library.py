"""CUDA's math library, against references that need only Python and NumPy."""

import math
import statistics
from decimal import Decimal

import numpy as np
import pytest

import cudapy as cp

ANGLES = (np.arange(4000) + 0.5) * math.pi / 4000


def bessel_j(order, x):
    return np.cos(order * ANGLES - x * np.sin(ANGLES)).mean()


def bessel_i(order, x):
    return (np.exp(x * np.cos(ANGLES)) * np.cos(order * ANGLES)).mean()


def erfcx(x):
    if x < 20:
        return float((Decimal(x) ** 2).exp() * Decimal(math.erfc(x)))
    fraction = x
    for k in range(40, 0, -1):
        fraction = x + k / 2 / fraction
    return 1 / (math.sqrt(math.pi) * fraction)


normcdfinv = statistics.NormalDist().inv_cdf

WIDE, UNIT, POSITIVE = (-9.0, 9.0), (-0.99, 0.99), (0.01, 30.0)


def like_python(names, domain):
    return {name: (getattr(math, name), domain) for name in names.split()}


UNARY = {
    **like_python("sin cos tan atan sinh cosh tanh asinh exp exp2 expm1 erf erfc cbrt fabs", WIDE),
    **like_python("asin acos atanh", UNIT),
    **like_python("log log2 log10 log1p sqrt lgamma", POSITIVE),
    "acosh": (math.acosh, (1.0, 50.0)),
    "tgamma": (math.gamma, POSITIVE),
    "exp10": (lambda x: 10**x, WIDE),
    "rint": (round, WIDE),
    "nearbyint": (round, WIDE),
    "round": (lambda x: math.copysign(math.floor(abs(x) + 0.5), x), WIDE),
    "logb": (lambda x: math.frexp(x)[1] - 1, POSITIVE),
    "rsqrt": (lambda x: x**-0.5, POSITIVE),
    "rcbrt": (lambda x: 1 / math.cbrt(x), POSITIVE),
    "sinpi": (lambda x: math.sin(math.pi * x), WIDE),
    "cospi": (lambda x: math.cos(math.pi * x), WIDE),
    "erfinv": (lambda y: normcdfinv((1 + y) / 2) / math.sqrt(2), UNIT),
    "erfcinv": (lambda y: -normcdfinv(y / 2) / math.sqrt(2), (1e-30, 1.99)),
    "erfcx": (erfcx, (-4.0, 60.0)),
    "normcdf": (lambda x: math.erfc(-x / math.sqrt(2)) / 2, WIDE),
    "normcdfinv": (normcdfinv, (1e-30, 0.999)),
    "j0": (lambda x: bessel_j(0, x), WIDE),
    "j1": (lambda x: bessel_j(1, x), WIDE),
    "cyl_bessel_i0": (lambda x: bessel_i(0, x), (-40.0, 40.0)),
    "cyl_bessel_i1": (lambda x: bessel_i(1, x), (-40.0, 40.0)),
}
# Near their zeros, only the absolute error of these is small.
WITH_ZEROS = {"sinpi", "cospi", "j0", "j1", "lgamma"}

SEVERAL = {
    "atan2(x, y)": math.atan2,
    "hypot(x, y)": math.hypot,
    "copysign(y, x)": lambda x, y: math.copysign(y, x),
    "fmod(x, y)": math.fmod,
    "remainder(x, y)": math.remainder,
    "pow(y, x)": lambda x, y: y**x,
    "fmin(x, y)": min,
    "fmax(x, y)": max,
    "fdim(x, y)": lambda x, y: max(x - y, 0),
    "fma(x, y, x)": lambda x, y: x * y + x,
    "ldexp(x, 3)": lambda x, y: 8 * x,
    "scalbn(x, -1)": lambda x, y: x / 2,
    "jn(3, x)": lambda x, y: bessel_j(3, x),
    "rhypot(x, y)": lambda x, y: 1 / math.hypot(x, y),
    "norm3d(x, y, x)": lambda x, y: math.hypot(x, y, x),
    "rnorm3d(x, y, x)": lambda x, y: 1 / math.hypot(x, y, x),
    "norm4d(x, y, x, y)": lambda x, y: math.hypot(x, y, x, y),
    "rnorm4d(x, y, x, y)": lambda x, y: 1 / math.hypot(x, y, x, y),
    # Wronskians stand in for references of the second kind.
    "j1(y) * math.y0(y) - math.j0(y) * math.y1(y)": lambda x, y: 2 / (math.pi * y),
    "jn(3, y) * math.yn(2, y) - math.jn(2, y) * math.yn(3, y)": lambda x, y: 2 / (math.pi * y),
}


def evaluate(calls, xs, ys):
    """Row k of the result is `math.<calls[k]>` of row k of `xs` and `ys`. One kernel serves all, to save builds."""
    rows = [f"    x, y = xs[{k}, idx], ys[{k}, idx]; out[{k}, idx] = math.{call}\n" for k, call in enumerate(calls)]
    out = np.zeros_like(xs)
    cp.compile("def table(xs, ys, out):\n" + "".join(rows))(xs.shape[1])(xs, ys, out)
    return out


@pytest.mark.parametrize("dtype, tolerance", [(np.float32, 5e-6), (np.float64, 5e-14)])
def test_functions_of_one_number(dtype, tolerance):
    xs = np.array([np.linspace(*domain, 48) for _, domain in UNARY.values()], dtype)
    results = evaluate([f"{name}(x)" for name in UNARY], xs, xs)
    for (name, (reference, _)), points, got in zip(UNARY.items(), xs.tolist(), results):
        absolute = 100 * tolerance if name in WITH_ZEROS else 0
        np.testing.assert_allclose(got, [reference(x) for x in points], rtol=tolerance, atol=absolute, err_msg=name)


@pytest.mark.parametrize("dtype, tolerance", [(np.float32, 1e-5), (np.float64, 1e-11)])
def test_functions_of_several_numbers(dtype, tolerance):
    x, y = np.linspace(-5, 5, 24, dtype=dtype), np.linspace(7, 0.7, 24, dtype=dtype)
    results = evaluate(SEVERAL, np.tile(x, (len(SEVERAL), 1)), np.tile(y, (len(SEVERAL), 1)))
    for (call, reference), got in zip(SEVERAL.items(), results):
        expected = [reference(a, b) for a, b in zip(x.tolist(), y.tolist())]
        np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance, err_msg=call)


def test_the_ends_of_each_domain():
    inf, nan = math.inf, math.nan
    cases = {
        "erfinv": {-1: -inf, 1: inf, 0: 0, 2: nan},
        "erfcinv": {0: inf, 2: -inf, 1: 0, -1: nan},
        "normcdfinv": {0: -inf, 1: inf, 0.5: 0, 2: nan},
        "normcdf": {-inf: 0, inf: 1, 0: 0.5, -50: 0},
        "erfcx": {inf: 0, -inf: inf, -30: inf, 0: 1},
        "sinpi": {1: 0, 1e300: 0, 2.5: 1, inf: nan},
        "cospi": {0.5: 0, 1e300: 1, -3: -1, inf: nan},
        "cyl_bessel_i0": {0: 1, 800: inf, -800: inf, 1e300: inf},
        "rsqrt": {0: inf, -1: nan, inf: 0, 4: 0.5},
    }
    xs = np.array([[*case, nan] for case in cases.values()])
    results = evaluate([f"{name}(x)" for name in cases], xs, xs)
    for (name, case), got in zip(cases.items(), results):
        np.testing.assert_allclose(got, [*case.values(), nan], rtol=1e-15, err_msg=name)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floor_division_of_floats_is_numpys(dtype):
    def divide(a, b, out):
        out[0, idx] = a[idx] // b[idx]
        out[1, idx] = a[idx] % b[idx]

    values = np.array([0.0, -0.0, 0.1, -0.1, 1, -1, 7.5, -7.5, 1e30, np.inf, -np.inf, np.nan], dtype)
    a, b = (grid.ravel() for grid in np.meshgrid(values, values))
    out = np.zeros((2, len(a)), dtype)
    cp.compile(divide)(len(a))(a, b, out)
    with np.errstate(all="ignore"):
        expected = np.array([a // b, a % b])
    np.testing.assert_array_equal(out, expected)
    np.testing.assert_array_equal(np.signbit(out[out == 0]), np.signbit(expected[out == 0]))
