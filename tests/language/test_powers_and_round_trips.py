"""Two forms that the compiler computes in a cheaper way keep their values at the edges."""

import math

import numpy as np

import cudapy as cp


@cp.kernel
def powers(x, y):
    y[idx, 0], y[idx, 1] = x[idx] ** 1.5, x[idx] ** -1.5


def test_powers_of_one_and_a_half():
    x = np.array([0.0, -0.0, 2.5, 1e-200, 1e200, 1e300, -1.0, np.inf, -np.inf, np.nan])
    y = np.zeros((len(x), 2))
    powers(len(x))(x, y)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(y, np.stack([x**1.5, x**-1.5], 1), rtol=1e-15)


def test_the_slope_of_that_power_at_zero():
    def total(x):
        y = cp.zeros((2, 2))
        powers(2)(x, y)
        return y[:, 0].sum()

    assert cp.grad(total)(np.array([0.0, 4.0])).tolist() == [0, 3]


def test_a_rounded_float_comes_back_from_an_int_without_the_sign_of_its_zero():
    @cp.kernel
    def whole(x, y):
        y[idx, 0], y[idx, 1] = float(round(x[idx])), float(math.ceil(x[idx]))

    x, y = np.array([-0.25, 2.5, -1e18]), np.ones((3, 2))
    whole(3)(x, y)
    assert y.tobytes() == np.array([[float(round(v)), float(math.ceil(v))] for v in x]).tobytes()
