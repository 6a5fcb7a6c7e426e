"""Each of NumPy's functions that gives floats has the right gradient, or is refused."""

import numpy as np
import pytest

import cudapy as cp
from slopes import check_slopes, numbers, score

pytestmark = pytest.mark.gpu  # The CPU device would take minutes to build their kernels.

KEYS = np.array([[2, 0, 2, 1], [1, 1, 0, 3], [3, 2, 1, 0]])
OF_ONE = """
    amax amin array ascontiguousarray asarray atleast_1d atleast_2d average copy corrcoef cov cumsum diag diagonal
    diff flip gradient matrix_transpose max mean median min nan_to_num nanmax nanmean nanmin nanprod nanstd nansum
    nanvar prod ptp ravel real sort squeeze std sum trace transpose tril triu unique unique_values unstack var
    linalg.matrix_norm linalg.norm linalg.vector_norm
    fft.fft fft.fftn fft.fftshift fft.hfft fft.ifft2 fft.ifftshift fft.ihfft fft.irfft fft.irfftn fft.rfftn
""".split()
OF_TWO = "append broadcast_arrays inner kron outer tensordot vdot vecdot".split()
OF_LIST = "array column_stack concat hstack stack vstack".split()
OTHERS = """
    cp.bincount(KEYS[0], x[0]) | cp.histogram(y, 3, (0.4, 1.6), weights=x)[0] | cp.interp(x, cp.sort(y[0]), y[1])
    cp.cross(x[:, :3], y[:, 1:]) | cp.dot(x, y.T) | cp.einsum("ij,kj,ii->k", x, y, x[:, :3]) | cp.diag(x[0], 1)
    cp.matvec(x, y[0]) | cp.vecmat(x[:, 0], y) | cp.clip(x, 0.7, y) | cp.astype(x, complex) | cp.imag(x + 1j * y)
    cp.angle(x + 1j * y) | cp.round(x, 1) * x | cp.meshgrid(x[0], y[1]) | cp.roll(x, 1) | cp.tile(x, (2, 1))
    cp.repeat(x, [1, 0, 2], 0) | cp.repeat(x, 2) | cp.pad(x, 1, "reflect") | cp.pad(x, 2, "edge") | cp.pad(x, 1, "wrap")
    cp.pad(x, 1) | cp.trapz(x, 0.5) | cp.take(x, KEYS) | cp.take_along_axis(x, cp.argsort(y)) | cp.split(x, 2, 1)
    x.ravel()[cp.lexsort([x.ravel(), y.ravel()])] | x[cp.nonzero(y * (y > 1))] | x * cp.searchsorted(cp.sort(y[0]), x)
    cp.sort(x + 1j * y, 0) | cp.sort(cp.outer(x, y).ravel().repeat(2)) | cp.unique(x, axis=0) | cp.unique_all(x).values
    cp.quantile(x, [0.2, 0.7], 1) | cp.percentile(x, 30) | cp.average(x, 1, y) | cp.gradient(x, axis=1, edge_order=2)
    cp.cumulative_sum(x, axis=0, include_initial=True) | cp.sum(x, where=y > 1, initial=y[0, 0]) | cp.var(x, 1, ddof=1)
    cp.max(x, 1, initial=1.4) | cp.linalg.norm(x, 1) | cp.linalg.norm(x, 3, 1) | cp.linalg.norm(x, np.inf, 0)
    cp.broadcast_to(x[0], (2, 4)) | cp.moveaxis(x, 0, 1) | cp.add.outer(x[0], y[0]) | cp.multiply.reduce(x)
    cp.add.accumulate(x) | updated(cp.add, x, y) | updated(cp.subtract, x, y) | cp.full(3, x[0, 0]) | cp.full_like(x, y)
    cp.multiply(x, y, out=x.copy(), where=y > 1) | cp.map(np.sin, x) | cp.zipWith(np.hypot, x, y) | cp.flatten(x.T)
    cp.array([x[0, 0], y[1, 1]]) | cp.asarray([[x[0, 0], 1.0]]) | cp.random.default_rng(0).permutation(x)
    cp.random.default_rng(0).choice(x[0], 5) | cp.random.default_rng(0).normal(x, y) | filled(y.copy(), x[0, 0])
    cp.random.default_rng(0).uniform(x, x + y) | cp.fft.fft(x, 6) | cp.fft.irfft(x + 1j * y, 7) | sorted_in_place(x + y)
"""
REFUSED = """
    cp.cumprod(x) | cp.cumulative_prod(x, axis=0) | cp.maximum.accumulate(x) | updated(cp.multiply, x, y)
    updated(cp.maximum, x, y) | cp.linalg.slogdet(x[:, :3]) | cp.linalg.eigvalsh(x[:, :3]) | cp.linalg.svdvals(x)
    cp.linalg.norm(x, "nuc") | cp.asnumpy(x) | cp.histogram(x) | cp.quantile(y, x[0] / 2)
    cp.gradient(y[0], cp.sort(x[0])) | cp.cov(y, aweights=x[0]) | cp.pad(x, 1, constant_values=y[0, 0])
    cp.interp(y, y[0], y[1], period=x[0, 0]) | cp.reduce(max, x[0]) | cp.scan(max, x[0]) | cp.filter(bool, x[0])
"""


def updated(ufunc, x, y):
    target = y[0].copy()
    ufunc.at(target, KEYS, x)
    return target


def filled(array, value):
    array.fill(value)
    return array


def sorted_in_place(array):
    array.sort()
    return array


def listed(table):
    return [call.strip() for line in table.strip().splitlines() for call in line.split("|")]


def scored(call):
    def function(both):
        result = eval(call, {**globals(), "x": both[0], "y": both[1]})
        return score(*result) if isinstance(result, tuple | list) else score(result)

    return function


@pytest.mark.parametrize(
    "call",
    [
        *(f"cp.{name}(x)" for name in OF_ONE),
        *(f"cp.{name}(x, y)" for name in OF_TWO),
        *(f"cp.{name}([x, y])" for name in OF_LIST),
        *listed(OTHERS),
    ],
)
def test_a_function_has_the_right_gradient(call):
    check_slopes(scored(call), numbers(2, 3, 4))


@pytest.mark.parametrize("call", listed(REFUSED))
def test_a_function_that_has_none_is_refused(call):
    with pytest.raises((TypeError, cp.CompileError), match=r"differentiate|gradient"):
        cp.grad(scored(call))(numbers(2, 3, 4))


@pytest.mark.parametrize("letter", "dD")
def test_every_ufunc(letter):
    def function(x, y):
        total, operands = 0, (x, y) if letter == "d" else (x + 0.5j * y, y - 0.5j * x)
        for ufunc in dict.fromkeys(each for each in vars(np).values() if isinstance(each, np.ufunc)):
            if ufunc.signature is None and any(each.startswith(letter * ufunc.nin + "->") for each in ufunc.types):
                results = ufunc(*(each + (ufunc is np.arccosh) for each in operands[: ufunc.nin]))
                total = total + score(*(results if ufunc.nout > 1 else [results]))
        return total

    check_slopes(function, numbers(5) / 2, numbers(5, seed=1) / 2, tolerance=1e-7)
