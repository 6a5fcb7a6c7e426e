"""Arrays, as `pycuda.gpuarray` makes them. They are ordinary `CudaArray`s."""

import typing as _typing

from . import _core

__all__ = ["to_gpu"]


def to_gpu(ary: _typing.Any) -> _core.CudaArray:
    """A contiguous copy of a host array on the current device, in Fortran order if it is. `get()` copies it back."""
    flags = getattr(ary, "flags", None)
    if getattr(flags, "f_contiguous", False) and not getattr(flags, "c_contiguous", True):
        return _core.CudaArray(ary.T).T
    return _core.CudaArray(ary)
