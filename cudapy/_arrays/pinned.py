"""Pinned host memory, which a GPU copies to and from by itself."""

from __future__ import annotations

import contextlib
import math
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _core
from .._types import ScalarType, as_element
from .._types.dtypes import HostArray
from .host_memory import address_of, bytes_at, unmasked
from .views import as_integers

# The size of each pinned range, by its device and address.
_ranges: dict[tuple[str, int], int] = {}


def is_pinned(array: HostArray, device: str) -> bool:
    """For a contiguous array."""
    begin = address_of(array)
    return any(
        owner == device and start <= begin and begin + array.nbytes <= start + size
        for (owner, start), size in _ranges.copy().items()
    )


def is_fortran(order: str) -> bool:
    if order not in ("C", "F"):
        raise ValueError(f'order must be "C" or "F", not {order!r}')
    return order == "F"


def pinned_array(shape: Any, dtype: Any = np.float64, *, order: str = "C") -> HostArray:
    """A NumPy array of zeros in pinned memory. Copies between it and the current device can run on a stream."""
    element = as_element(dtype)
    numpy_dtype = element.dtype if isinstance(element, ScalarType) else element
    extents = np.broadcast_to(False, as_integers((shape,))).shape
    size = math.prod(extents) * numpy_dtype.itemsize
    owner, address = _core.allocate_pinned(max(size, 1))
    memory = bytes_at(address, size, owner)
    memory.fill(0)
    key = _core.device_name(None), address
    _ranges[key] = size
    weakref.finalize(memory, _ranges.pop, key, None).atexit = False
    return np.ndarray(extents, numpy_dtype, memory, order="F" if is_fortran(order) else "C")


@contextlib.contextmanager
def pin(array: Any) -> Iterator[int]:
    """Pins a contiguous array for a block, which waits for the device as it ends. Gives the address for kernels."""
    if not isinstance(unmasked(array, "the array"), np.ndarray) or not array.flags.forc:
        raise ValueError("only a contiguous NumPy array can be pinned; use `np.ascontiguousarray` first")
    device = _core.device_name(None)
    if array.size == 0 or is_pinned(array, device):
        yield address_of(array)
        return
    owner, address = _core.pin(array)
    key = device, address_of(array)
    _ranges[key] = array.nbytes
    try:
        yield address
    finally:
        _ranges.pop(key, None)
        try:
            _core.synchronize(device)
        finally:
            del owner
