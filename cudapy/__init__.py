"""Compiles plain Python functions to fast, checked CUDA kernels.

>>> import cudapy as cp
>>> @cp.kernel
... def double_each(values):
...     values[idx] *= 2
>>> values = [1, 2, 3]
>>> double_each(len(values))(values)
>>> values
[2, 4, 6]
"""

from typing import Any as _Any

try:
    from ._core import CudaArray, Kernel
except ModuleNotFoundError as error:
    if error.name != f"{__name__}._core":
        raise
    raise ImportError(
        f"the cudapy in {__path__[0]} has not been built for this Python. If that is a source checkout, it may be "
        "hiding an installed cudapy: run from another folder, or build it with `pip install -e .`"
    ) from None

from . import _callbacks, _pickling, _public, _types, cuda, linalg, types  # noqa: F401
from ._arrays import creation as _creation
from ._arrays.conversion import asarray, elemType
from ._arrays.creation import *  # noqa: F403
from ._arrays.pinned import pinned_array
from ._errors import CompileError, CompileWarning, CudaError, CudaPyError, RaceError
from ._gradients import checkpoint, custom_vjp, grad, stop_gradient, torch_function, value_and_grad, vjp
from ._kernels.compiling import compile, dim3, kernel, translate
from ._kernels.definition import Template, template
from ._kernels.names import blockDim, blockIdx, gridDim, idx, idy, idz, threadIdx, warpSize
from ._programs.functional import filter, map, reduce, scan, trapz, trapz2d, zipWith
from ._programs.fuse import fuse
from ._programs.operators import arange, linspace, where
from ._runtime import process as _process
from ._runtime.devices import cache_info, clear_cache, current_device, device, synchronize
from ._runtime.graphs import Graph
from ._runtime.process import debugging
from ._runtime.streams import Event, Stream
from ._runtime.timing import benchmark
from ._types import *  # noqa: F403
from ._types.structs import struct
from .cuda import _missing as _numba_missing
from .cuda import guvectorize, vectorize

__version__ = "0.1.0"
__array_api_version__ = "2025.12"

# NumPy's other names load at first use. They are not listed here, or `import *` would hide `sum`, `random` and more.
__all__ = [
    "CompileError",
    "CompileWarning",
    "CudaArray",
    "CudaError",
    "CudaPyError",
    "Event",
    "Graph",
    "Kernel",
    "RaceError",
    "Stream",
    "Template",
    "arange",
    "asarray",
    "benchmark",
    "blockDim",
    "blockIdx",
    "cache_info",
    "checkpoint",
    "clear_cache",
    "compile",
    "cuda",
    "current_device",
    "custom_vjp",
    "debugging",
    "device",
    "dim3",
    "elemType",
    "filter",
    "fuse",
    "grad",
    "gridDim",
    "guvectorize",
    "idx",
    "idy",
    "idz",
    "kernel",
    "linalg",
    "linspace",
    "map",
    "pinned_array",
    "reduce",
    "scan",
    "stop_gradient",
    "struct",
    "synchronize",
    "template",
    "threadIdx",
    "torch_function",
    "translate",
    "trapz",
    "trapz2d",
    "types",
    "value_and_grad",
    "vectorize",
    "vjp",
    "warpSize",
    "where",
    "zipWith",
]
__all__ += _creation.__all__
__all__ += _types.__all__


def __getattr__(name: str) -> _Any:
    from ._programs import routines

    _numba_missing.refuse_if_known("numba", name)
    return routines.load(globals(), name)


def __dir__() -> list[str]:
    from ._programs import routines

    return routines.listing(globals())


_public.publish(globals())
_process.start()
