"""Functions that make and fill arrays as NumPy's do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .. import _core, _types
from .._core import CudaArray
from .conversion import device_named
from .methods import method

__all__ = ["empty", "empty_like", "full", "full_like", "ones", "ones_like", "zeros", "zeros_like"]

Extents: TypeAlias = int | Sequence[int]


def empty(shape: Extents, dtype: Any = float, *, device: str | None = None) -> CudaArray:
    """An array on the current device whose elements are not set. As in NumPy, `float` means float64."""
    return _core.empty(shape, _types.as_element(float if dtype is None else dtype), device_named(device), None)


def zeros(shape: Extents, dtype: Any = float, *, device: str | None = None) -> CudaArray:
    """An array of zeros on the current device."""
    return _cleared(empty(shape, dtype, device=device))


def ones(shape: Extents, dtype: Any = float, *, device: str | None = None) -> CudaArray:
    """An array of ones on the current device."""
    return _filled(empty(shape, dtype, device=device), 1)


def full(shape: Extents, fill_value: Any, dtype: Any = None, *, device: str | None = None) -> CudaArray:
    """An array on the current device that is filled with a value, and by default has the type that NumPy gives it."""
    return _filled(empty(shape, _described(fill_value).dtype if dtype is None else dtype, device=device), fill_value)


def empty_like(a: Any, dtype: Any = None, *, shape: Extents | None = None, device: str | None = None) -> CudaArray:
    """An array whose elements are not set, with the shape, type and device of another."""
    a = _described(a)
    if shape is None and None in a.shape:
        raise TypeError("this needs an array whose rows have one length, and this one is ragged; give `shape=`")
    element = _types.as_element(a.dtype if dtype is None else dtype)
    device = a.device if device is None and hasattr(a, "_layout") else device_named(device)
    return _core.empty(a.shape if shape is None else shape, element, device, None)


def zeros_like(a: Any, dtype: Any = None, *, shape: Extents | None = None, device: str | None = None) -> CudaArray:
    """An array of zeros with the shape, type and device of another."""
    return _cleared(empty_like(a, dtype, shape=shape, device=device))


def ones_like(a: Any, dtype: Any = None, *, shape: Extents | None = None, device: str | None = None) -> CudaArray:
    """An array of ones with the shape, type and device of another."""
    return _filled(empty_like(a, dtype, shape=shape, device=device), 1)


def full_like(
    a: Any, fill_value: Any, dtype: Any = None, *, shape: Extents | None = None, device: str | None = None
) -> CudaArray:
    """An array that is filled with a value, with the shape, type and device of another."""
    return _filled(empty_like(a, dtype, shape=shape, device=device), fill_value)


def allocate(length_or_shape: Extents, type: Any) -> CudaArray:
    """An array of zeros on the current device. `int` and `float` mean int32 and float32."""
    return _cleared(_core.empty(length_or_shape, type, None, None))


method("allocate")(staticmethod(allocate))


def _described(data: Any) -> Any:
    """Something with the shape and dtype of the data."""
    return data if hasattr(data, "_layout") else np.asarray(data)


def _cleared(array: CudaArray) -> CudaArray:
    _core.fill_bytes(array, 0, None)
    return array


def _filled(array: CudaArray, value: Any) -> CudaArray:
    array[...] = value
    return array
