"""The helpers of `pycuda.tools`."""

from . import _public
from ._pycuda import missing as _missing
from ._pycuda.c_types import ScalarArg, VectorArg, dtype_to_ctype, get_or_register_dtype, parse_c_arg, register_dtype
from ._pycuda.helpers import (
    DeviceData,
    DeviceMemoryPool,
    PageLockedMemoryPool,
    bitlog2,
    clear_context_caches,
    context_dependent_memoize,
    get_default_device,
    init_cuda_context_fixture,
    make_default_context,
    mark_cuda_test,
)

__all__ = [
    "DeviceData",
    "DeviceMemoryPool",
    "PageLockedMemoryPool",
    "ScalarArg",
    "VectorArg",
    "bitlog2",
    "clear_context_caches",
    "context_dependent_memoize",
    "dtype_to_ctype",
    "get_default_device",
    "get_or_register_dtype",
    "init_cuda_context_fixture",
    "make_default_context",
    "mark_cuda_test",
    "parse_c_arg",
    "register_dtype",
]


_public.publish(globals())
__getattr__ = _missing.getattr_of(__name__)
