"""Where a NaN begins."""

import inspect
import math

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda


def root(x):
    return math.sqrt(x)  # root


@cp.kernel
def operations(case, x, out):
    a, b = x[0], x[1]
    if case == 0:
        unused = a / b  # quotient  # noqa: F841
    elif case == 1:
        out[0] = 1 + root(a)
    elif case == 2:
        out[0] = a / b if b != 0 else 0
    elif case == 3:
        out[0] = b != 0 and a / b > 1
    elif case == 4:
        total = x[0]
        for k in range(1, len(x)):
            total += x[k] * x[k]  # sum
        out[0] = total
    elif case == 5:
        cuda.atomic.add(x, 0, b)  # atomic
    elif case == 6:
        out[0] = np.logaddexp(a, b)
    elif case == 7:
        out[0] = (complex(a, 0) * complex(b, 0)).real  # complex
    elif case == 8:
        pair = (a - b, 1.0)  # tuple
        out[0] = pair[0]
    elif case == 9 and a * b > 0:  # test
        out[0] = 1
    elif case == 10:
        out[0] = math.nan
    elif case == 11:
        out[0] = x.sum() + (2 * x).sum() + math.fsum(x)
    elif case == 12:
        out[0] = a.is_integer()
    elif case == 13:
        best = -math.inf
        out[0] = math.exp(-math.inf - best)  # constants
    elif case == 14:
        out[0] = cuda.libdevice.sqrt(a)  # library


@pytest.mark.parametrize(
    ("case", "values", "mark", "text"),
    [
        (0, [0, 0], "quotient", "0.0 / 0.0"),
        (1, [-4, 0], "root", "sqrt(-4.0)"),
        (4, [-math.inf, math.inf], "sum", "inf * inf + -inf"),
        (5, [math.inf, -math.inf], "atomic", "inf + -inf"),
        (7, [math.inf, 0], "complex", "inf"),
        (8, [math.inf, math.inf], "tuple", "inf - inf"),
        (9, [math.inf, 0], "test", "inf"),
        (13, [0, 0], "constants", "-inf - -inf"),
        (14, [-4, 0], "library", "sqrt(-4.0)"),
    ],
)
def test_the_first_operation_raises_at_its_line(case, values, mark, text):
    with cp.debugging(), pytest.raises(FloatingPointError) as caught:
        operations(1)(case, np.array(values, float), np.zeros(1))
    lines = inspect.getsource(inspect.getmodule(root)).splitlines()
    assert f"# {mark}" in lines[caught.value.lineno - 1]
    assert text in str(caught.value)


@pytest.mark.parametrize(
    ("case", "values"),
    [
        (0, [1, 0]),
        (1, [math.nan, 0]),
        (2, [0, 0]),
        (3, [0, 0]),
        (6, [-math.inf, -math.inf]),
        (10, [0, 0]),
        (11, [math.inf] + [1] * 40),
        (12, [math.inf, 0]),
    ],
)
def test_no_error_where_python_makes_no_nan(case, values):
    debugged, plain = np.zeros(1), np.zeros(1)
    with cp.debugging():
        operations(1)(case, np.array(values, float), debugged)
    operations(1)(case, np.array(values, float), plain)
    np.testing.assert_array_equal(debugged, plain)


def test_the_librarys_functions_make_no_nan_on_the_way_to_a_number():
    inf = math.inf
    values = np.array([inf, inf, 1, -inf, 2, 3, 3])
    places, points = np.arange(-0.5, 6), np.array([-inf, 0, 1, 2, 3, 4, inf])
    with cp.debugging():
        for other in values, -values, inf:
            assert cp.isclose(cp.array(values), other, rtol=0).tolist() == np.isclose(values, other, rtol=0).tolist()
        for xp, fp in (np.arange(7.0), values), (points, np.arange(7.0)):
            assert cp.interp(places, xp, fp).tolist() == np.interp(places, xp, fp).tolist()
