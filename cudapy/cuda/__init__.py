"""Stands in for `numba.cuda`: write `from cudapy import cuda`."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from .. import _public
from .._errors import CudaError as _CudaError
from .._kernels.intrinsics import *  # noqa: F403
from .._types import *  # noqa: F403
from . import _missing
from ._cache_hints import *  # noqa: F403
from ._gpus import *  # noqa: F403
from ._hints import In as In
from ._hints import InOut as InOut
from ._hints import Out as Out
from ._jit import jit as jit
from ._memory import *  # noqa: F403
from ._profiler import *  # noqa: F403
from ._reduce import Reduce as Reduce
from ._reduce import reduce as reduce
from ._ufuncs import guvectorize as guvectorize
from ._ufuncs import vectorize as vectorize

CudaSupportError = _CudaError

_public.publish(globals())

if not _TYPE_CHECKING:
    __getattr__ = _missing.getattr_of("cuda")
