"""`cudapy.fft` against NumPy's."""

import numpy as np
import pytest

import cudapy as cp
from cudapy._programs.linalg import transforms

pytestmark = pytest.mark.usefixtures("backend")

RNG = np.random.default_rng(5)
REAL = RNG.normal(size=(4, 5, 6))
COMPLEX = REAL + 1j * RNG.normal(size=REAL.shape)


def check(name, x, *args, **kwargs):
    array, expected = cp.CudaArray(x), getattr(np.fft, name)(x, *args, **kwargs)
    result = getattr(np.fft, name)(array, *args, **kwargs)
    tolerance = 500 * np.finfo(expected.dtype).eps
    np.testing.assert_allclose(result.toHost(), expected, tolerance, tolerance, strict=True)
    assert result.is_c_contiguous() and (result.size == 0 or result.pointer() != array.pointer())
    np.testing.assert_array_equal(array.toHost(), x)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_one_axis(name):
    x = REAL if name in ("rfft", "ihfft") else COMPLEX
    for n, axis, norm in [(None, -1, None), (7, 0, "ortho"), (4, 1, "forward"), (1, 2, None), (2, 0, "backward")]:
        check(name, x, n, axis, norm)
    check(name, x[:0], 4)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_several_axes(name):
    x = REAL if name == "rfft" else COMPLEX
    check(f"{name}2", x)
    check(f"{name}2", x[0], (3, 9), norm="ortho")
    check(f"{name}n", x)
    check(f"{name}n", x, (5, -1), (2, 0))
    check(f"{name}n", x, (1, 4, 1), (0, 1, 2))
    check(f"{name}n", x.reshape(2, 2, 5, 2, 3))


def test_single_precision_stays_single_and_integers_become_double():
    check("rfft", REAL[0, 0].astype(np.float32))
    check("irfft", COMPLEX[0, 0].astype(np.complex64))
    check("fft", REAL[0, 0].astype(np.float32))
    check("fft", np.arange(6))


def test_a_real_view_at_an_odd_place():
    result = cp.fft.rfft(cp.CudaArray(REAL.ravel())[1:9])
    np.testing.assert_allclose(result.toHost(), np.fft.rfft(REAL.ravel()[1:9]), atol=1e-12)


def test_frequencies_and_shifts():
    for n in (1, 6, 7):
        assert cp.fft.fftfreq(n, 0.3).toList() == np.fft.fftfreq(n, 0.3).tolist()
        assert cp.fft.rfftfreq(n, d=2).toList() == np.fft.rfftfreq(n, 2).tolist()
    for name in ("fftshift", "ifftshift"):
        check(name, REAL)
        check(name, REAL, 1)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda z: cp.fft.fft(z, 0), ValueError, "at least one point"),
        (lambda z: cp.fft.irfft(z[..., :1]), ValueError, "at least one point"),
        (lambda z: cp.fft.fft(z, axis=3), IndexError, "axis 3"),
        (lambda z: cp.fft.fft(z, norm="none"), ValueError, "`norm`"),
        (lambda z: cp.fft.rfft(z), TypeError, "real numbers"),
        (lambda z: cp.fft.fftn(z, (2, 2), (0,)), ValueError, "`s` has 2"),
        (lambda z: cp.fft.fftfreq(2.5), ValueError, "positive integer"),
    ],
)
def test_mistakes(call, error, words):
    with pytest.raises(error, match=words):
        call(cp.CudaArray(COMPLEX))


def test_plans_are_reused_and_the_oldest_destroyed(stand_in, monkeypatch):
    monkeypatch.setattr(transforms, "_MOST_IDLE_PLANS", 2)
    for n in (2, 3, 2, 4, 2):
        cp.fft.fft(cp.zeros(n, complex))
    assert stand_in.fourier.made == 3 and [plan[0] for plan in stand_in.fourier.plans.values()] == [[2], [4]]
