"""Copies between a `CudaArray` of any strides and the host.

A `stream` of None is the current one, and the copy then follows all the work queued on the array, on any stream.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._core import CudaArray
from .._runtime.changes import before_change
from .._runtime.differentiation import as_constants, is_differentiated, note_download
from .._types import Element, ScalarType, bfloat16
from .._types.dtypes import HostArray
from . import pinned
from .host_memory import from_storage, inverse, memory_order, reach, storage_dtype, to_storage, unmasked
from .views import broadcast, contiguous_copy

# Up to this size the host does the gathering or repeating, which saves building the kernel that would.
_SMALL_BYTES = 1 << 20


def read(array: CudaArray, stream: Any = None) -> HostArray:
    """Waits, and gives the stored bits in a new array."""
    dtype = storage_dtype(array._element)
    if array._contiguous:
        stored = np.empty(array.shape, dtype)
        _core.download(array, stored, stream, False)
        return stored
    axes = memory_order(array._steps)
    ordered = array.transpose(axes)
    if ordered._contiguous:
        return read(ordered, stream).transpose(inverse(axes))
    low, high = reach(array.shape, array._steps)
    if (high - low) * dtype.itemsize > _SMALL_BYTES:
        return read(contiguous_copy(array, stream), stream)
    note_download(array)
    with as_constants():  # What lies between its elements is dropped.
        span = read(_core.view(array, low * dtype.itemsize, array._element, (high - low + 1,), (1,)), stream)
    strides = [step * dtype.itemsize for step in array._steps]
    return np.ndarray(array.shape, dtype, span.view(np.uint8), -low * dtype.itemsize, strides).copy()


def _need_not_wait(host: HostArray, array: CudaArray, stream: Any) -> bool:
    return (stream is not None or _core.is_recording()) and pinned.is_pinned(host, array.device)


def read_into(array: CudaArray, out: HostArray, stream: Any = None) -> None:
    """`out` has the array's shape. Waits, unless a stream is given and `out` is pinned and contiguous."""
    axes = memory_order(out.strides)
    ordered = out.transpose(axes)
    if not ordered.flags.c_contiguous or out.dtype != array.dtype:
        np.copyto(out, from_storage(read(array, stream), array._element))
        return
    source = array.transpose(axes)
    if not source._contiguous:
        source = contiguous_copy(source, stream)
    _core.download(source, ordered, stream, _need_not_wait(ordered, array, stream))


def upload(stored: HostArray, element: Element, device: str | None, stream: Any = None) -> CudaArray:
    """A new C-contiguous array."""
    array = _core.empty(stored.shape, element, device, stream)
    _write_contiguous(array, stored, stream)
    return array


def _write_contiguous(array: CudaArray, stored: HostArray, stream: Any) -> None:
    stored = np.asarray(stored, order="C")
    _core.upload(array, stored, stream, _need_not_wait(stored, array, stream))


def as_assigned(value: Any, element: Element) -> Any:
    """NumPy stores a scalar in signed integers as a Python int, which raises if it is NaN or does not fit."""
    if not (isinstance(value, np.number) or (isinstance(value, CudaArray) and value._is_scalar)):
        return value
    given = value._element if isinstance(value, CudaArray) else value.dtype
    if not isinstance(element, ScalarType) or given is element or element._storage.kind != "i":
        return value
    dtype = np.dtype(np.float32) if given is bfloat16 else np.dtype(given)
    return int(value) if dtype.kind in "iuf" and not np.can_cast(dtype, element._storage) else value


def assign(target: CudaArray, value: Any, stream: Any = None) -> None:
    """`target[...] = value`, with NumPy's broadcasting and conversions."""
    if target._read_only:
        raise ValueError("the array is read-only; assign to its `copy()`")
    before_change(target)
    element = target._element
    value = as_assigned(value, element)
    if isinstance(value, CudaArray):
        if value.device == target.device and value._element != element and is_differentiated(value):
            value = value.astype(element)  # The way through the host would lose its gradient.
        if value.device == target.device and value._element == element:
            _core.copy(target, broadcast(value, target.shape), stream)
            return
        value = from_storage(read(value, stream if value.device == target.device else None), value._element)
    stored = to_storage(value, element)
    axes = memory_order(target._steps)
    ordered = target if target._contiguous else target.transpose(axes)
    if ordered._contiguous and stored.ndim <= target.ndim:
        if stored.shape == target.shape or target.nbytes <= _SMALL_BYTES:
            whole = stored if stored.shape == target.shape else _broadcast_on_host(stored, target.shape)
            _write_contiguous(ordered, whole if ordered is target else whole.transpose(axes), stream)
            return
        if stored.size == 1 and len(pattern := set(stored.tobytes())) == 1:
            _core.fill_bytes(ordered, pattern.pop(), stream)
            return
    _core.copy(target, broadcast(upload(stored, element, target.device, stream), target.shape), stream)


def _broadcast_on_host(stored: HostArray, shape: tuple[int, ...]) -> HostArray:
    whole = np.empty(shape, stored.dtype)
    whole[...] = stored
    return whole


def check_destination(array: CudaArray, out: Any) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"the destination must be a NumPy array, not a `{type(out).__name__}`")
    unmasked(out, "the destination")
    if not out.flags.writeable:
        raise ValueError("the destination is read-only")
    widened = array._element is bfloat16 and out.dtype == np.float32
    if not widened and array._element != out.dtype.newbyteorder("="):
        raise TypeError(f"the array holds {array.dtype}, but the destination holds {out.dtype}")
