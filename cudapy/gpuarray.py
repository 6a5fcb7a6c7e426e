"""Arrays, as `pycuda.gpuarray` makes them. They are ordinary `CudaArray`s."""

import typing as _typing
import warnings as _warnings

from . import _core

__all__ = ["to_gpu"]


def to_gpu(ary: _typing.Any) -> _core.CudaArray:
    """A C-contiguous copy of a host array on the current device. Its `get()` copies it back."""
    flags = getattr(ary, "flags", None)
    if getattr(flags, "f_contiguous", False) and not getattr(flags, "c_contiguous", True):
        message = (
            "to_gpu copies this Fortran-ordered array in C order, where PyCUDA keeps its order; write `to_gpu(a.T).T` "
            "to keep it, or `to_gpu(np.ascontiguousarray(a))` for C order"
        )
        _warnings.warn(message, RuntimeWarning, stacklevel=2)
    return _core.CudaArray(ary)
