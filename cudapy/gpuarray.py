"""Arrays, as `pycuda.gpuarray` makes them. They are ordinary `CudaArray`s."""

import typing as _typing

from . import _core

__all__ = ["to_gpu"]


def to_gpu(ary: _typing.Any) -> _core.CudaArray:
    """A C-contiguous copy of a host array on the current device. Its `get()` copies it back."""
    return _core.CudaArray(ary)
