"""Stands in for `numba.cuda.kernels`."""

from .. import _missing

__getattr__ = _missing.getattr_of("cuda.kernels")
