"""Stands in for `numba.cuda.types`. The same names are in `cudapy.cuda` and in `cudapy`."""

from .._types import *  # noqa: F403
from .._types import ArrayType, RecordType, ScalarType, VoidType, __all__  # noqa: F401
from . import _missing

Type = ScalarType | ArrayType | RecordType | VoidType  # For `isinstance`.

__getattr__ = _missing.getattr_of("types")
