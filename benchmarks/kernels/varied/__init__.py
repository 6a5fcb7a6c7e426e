"""Kernels from many fields, in a spelling that numba-cuda runs too. Their literals are float32 where their data are."""

from kernels.varied import blocks, discrete, rows, signals, simulations  # noqa: F401
from kernels.varied.setup import PROGRAMS

__all__ = ["PROGRAMS"]
