"""Stands in for `numba.types`. The same names are in `cudapy` itself."""

from ._types import *  # noqa: F403
from ._types import __all__  # noqa: F401
