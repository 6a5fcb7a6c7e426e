"""Complex functions and operators at zeros, infinities, NaN, branch points and the ends of the range."""

import cmath
import itertools
import math
import operator

import numpy as np
import pytest

import cudapy as cp

FUNCTIONS = "acos acosh asin asinh atan atanh cos cosh exp log log10 sin sinh sqrt tan tanh".split()
TOLERANCES = {"complex64": 3e-6, "complex128": 6e-15}
# Python 3.11 gives two NaNs at these, and later versions keep one part.
UNSETTLED = {cmath.acosh: "0.0 nan", cmath.tanh: "0.0 nan", cmath.tan: "nan 0.0"}


def grid(dtype):
    info = np.finfo(dtype)
    # At the very largest, the last digit of CUDA's hypot overflows.
    tiny, largest = float(info.smallest_normal), float(info.max) * 0.999
    sizes = [0, float(info.smallest_subnormal), tiny, tiny**0.5 / 9, 1e-9, 0.6, 0.8, 1 - float(info.eps), 1, 2, 4, 30]
    sizes += [math.log(largest) + 0.2, math.log(largest) + 0.9, 1e10, largest**0.5 * 9, largest, math.inf, math.nan]
    parts = [sign * size if size == size else math.copysign(size, sign) for size in sizes for sign in (1.0, -1.0)]
    return np.array([complex(x, y) for x in parts for y in parts], dtype)


def table(expressions, z, w):
    """A row for each expression of `z` and `w`. One kernel serves all, to save builds."""
    rows = [f"    out[{k}, idx] = {expression}\n" for k, expression in enumerate(expressions)]
    out = np.zeros((len(rows), len(z)), z.dtype)
    source = "def table(zs, ws, out):\n    import cmath\n    z, w = zs[idx], ws[idx]\n" + "".join(rows)
    cp.compile(source)(len(z))(z, w, out)
    return out.tolist()


def is_close(got, expected, dtype, scale=0.0):
    """Part by part, with the signs of zeros. `scale` is a size beside which an error in either part is judged."""
    info = np.finfo(dtype)
    for mine, wanted in (got.real, expected.real), (got.imag, expected.imag):
        if math.isnan(wanted) or math.isinf(wanted):
            fits = str(mine) == str(wanted)
        else:
            allowed = TOLERANCES[dtype] * max(abs(wanted), scale) + 4 * float(info.smallest_subnormal)
            fits = abs(mine - wanted) <= allowed and (scale or math.copysign(1, mine) == math.copysign(1, wanted))
        if not fits:
            return False
    return True


def answer(function, dtype, *arguments):
    """Python's, or None if it raises or the type cannot hold it."""
    try:
        value = complex(function(*arguments))
    except (ValueError, OverflowError, ZeroDivisionError):
        return None
    return None if any(np.finfo(dtype).max.item() < abs(x) < math.inf for x in (value.real, value.imag)) else value


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_every_function_of_cmath_follows_python(dtype):
    references = {f"cmath.{name}(z)": getattr(cmath, name) for name in [*FUNCTIONS, "phase"]}
    references |= {"abs(z)": abs, "cmath.rect(z.real, z.imag)": lambda z: cmath.rect(z.real, z.imag)}
    points, wrong = grid(dtype), []
    for (text, function), row in zip(references.items(), table(references, points, points)):
        for z, got in zip(points.tolist(), row):
            expected = answer(function, dtype, z)
            if expected is None or UNSETTLED.get(function) == f"{abs(z.real)} {abs(z.imag)}":
                continue
            # On the unit circle, the logarithm of the size is what is left of a difference.
            cancels = function in (cmath.log, cmath.log10) and all(0.5 < abs(x) < 1 for x in (z.real, z.imag))
            if not is_close(got, expected, dtype, scale=float(cancels)):
                wrong.append(f"{text} of {z} is {got}, not {expected}")
    assert not wrong, "\n".join(wrong[:: len(wrong) // 30 + 1])


def test_where_cmath_raises_the_answer_is_numpys():
    inf = math.inf
    points = np.array([0, 1, -1, 1j, 1000, 1000 + 1j, -1000 - 1j, 720 + 1e-30j, complex(0, inf), complex(1, inf)])
    names = {"log": np.log, "atanh": np.arctanh, "atan": np.arctan, "exp": np.exp, "sinh": np.sinh, "cosh": np.cosh}
    for function, got in zip(names.values(), table([f"cmath.{name}(z)" for name in names], points, points)):
        with np.errstate(all="ignore"):
            expected = function(points)
        np.testing.assert_allclose(np.array(got).view(float), expected.view(float), rtol=1e-14)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_powers_follow_python(dtype):
    bases = [0, 1, -1, 1j, complex(-4, 0.0), complex(-4, -0.0), 1 + 1j, 0.5 - 2j]
    largest = np.finfo(dtype).max.item()
    cases = list(itertools.product(bases, [0, 1, 2, 3, -1, -2, 16, 0.5, -0.5, 0.25 + 0.5j, 1j]))
    cases += itertools.product([1e-40, 1e30 + 1e30j, complex(largest, -largest), math.inf], [0, 0.5, -0.5])
    z, w = np.array(cases, dtype).T.copy()
    for base, exponent, got in zip(z.tolist(), w.tolist(), *table(["z ** w"], z, w)):
        expected = answer(operator.pow, dtype, base, exponent)
        if exponent in (0, 1, 2, 3):
            assert got == expected, (base, exponent)
        elif expected is not None:
            assert is_close(got, expected, dtype, scale=20 * abs(expected) + 1e-130), (base, exponent)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_small_powers_of_infinities_follow_numpy(dtype):
    bases = [math.inf, complex(math.inf, 1), complex(1, -math.inf), math.nan]
    z, w = np.array(list(itertools.product(bases, [1, 2, 3])), dtype).T.copy()
    (got,) = table(["z ** w"], z, w)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(np.array(got, dtype).view(z.real.dtype), (z**w).view(z.real.dtype))


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_products_and_quotients_follow_numpy(dtype):
    big = np.finfo(dtype).max.item() ** 0.75
    parts = [0.0, -0.0, 1, -3, big, 1 / big, math.inf, math.nan]
    numbers = [complex(x, y) for x in parts for y in parts]
    z, w = np.array(list(itertools.product(numbers, filter(None, numbers))), dtype).T.copy()
    for op, row in zip((operator.mul, operator.truediv), table(["z * w", "z / w"], z, w)):
        with np.errstate(all="ignore"):
            expected = [complex(op(x, y)) for x, y in zip(z, w)]
        wrong = [case for case in zip(z, w, row, expected) if not is_close(*case[2:], dtype)]
        assert not wrong, (op, len(wrong), wrong[:: len(wrong) // 10 + 1])


def test_a_real_factor_leaves_a_number_on_numpys_side_of_a_branch_cut():
    z = np.array([complex(4, 0.0), complex(4, -0.0), complex(-4, 0.0), complex(-4, -0.0)])
    got = table(["cmath.sqrt(-1.0 * z)", "cmath.sqrt(z * 4)", "cmath.sqrt(z / -1.0)"], z, z)
    assert got == np.sqrt([-1.0 * z, z * 4, z / -1.0]).tolist()
