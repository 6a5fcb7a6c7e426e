"""Stands in for `numba.types`. The same names are in `cudapy` itself."""

from ._types import *  # noqa: F403
from ._types import __all__  # noqa: F401
from .cuda.types import Type, __getattr__  # noqa: F401
