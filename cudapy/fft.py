"""Fourier transforms, as in `numpy.fft`: cuFFT on a GPU, NumPy on the CPU device."""

from typing import Any as _Any

from ._programs import routines as _routines

__all__ = sorted(_routines.HOMES[__name__])


def __getattr__(name: str) -> _Any:
    return _routines.load(globals(), name)


def __dir__() -> list[str]:
    return _routines.listing(globals())
