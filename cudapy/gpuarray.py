"""Arrays, as `pycuda.gpuarray` makes them. They are ordinary `CudaArray`s."""

from importlib import import_module as _import_module
from typing import Any as _Any

from numpy import dtype as _dtype

from . import _public
from ._programs.operators import arange as _arange
from ._pycuda import missing as _missing
from ._pycuda.array_functions import (
    concatenate,
    if_positive,
    logical_and,
    logical_not,
    logical_or,
    maximum,
    minimum,
    reshape,
    stack,
    take,
    transpose,
    where,
)
from ._pycuda.array_reductions import all, any, dot, max, min, subset_dot, subset_max, subset_min, subset_sum, sum
from ._pycuda.arrays import GPUArray, empty_like, ones, ones_like, to_gpu, to_gpu_async, zeros, zeros_like
from ._pycuda.c_types import vec
from ._pycuda.streams import on as _on

__all__ = [
    "GPUArray",
    "all",
    "any",
    "arange",
    "concatenate",
    "dot",
    "empty",
    "empty_like",
    "if_positive",
    "logical_and",
    "logical_not",
    "logical_or",
    "max",
    "maximum",
    "min",
    "minimum",
    "ones",
    "ones_like",
    "reshape",
    "stack",
    "subset_dot",
    "subset_max",
    "subset_min",
    "subset_sum",
    "sum",
    "take",
    "to_gpu",
    "to_gpu_async",
    "transpose",
    "vec",
    "where",
    "zeros",
    "zeros_like",
]

empty = GPUArray


def arange(start: _Any = None, stop: _Any = None, step: _Any = None, dtype: _Any = None, stream: _Any = None) -> _Any:
    """As NumPy's. A dtype may follow the numbers, however many they are."""
    numbers = [start, stop, step]
    for place in (1, 2):
        if isinstance(numbers[place], type | _dtype):
            dtype, numbers[place] = numbers[place], None
    with _on(stream):
        return _arange(0 if start is None else start, numbers[1], numbers[2], dtype)


_import_module(".scan", __package__)  # So that `from cudapy import scan` has the kernels too.


_public.publish(globals())
__getattr__ = _missing.getattr_of(__name__)
