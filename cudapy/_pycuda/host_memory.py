"""NumPy arrays in page-locked memory."""

from __future__ import annotations

import contextlib
import math
from typing import Any

import numpy as np

from .. import _core, _types
from .._arrays import pinned
from .._arrays.host_memory import address_of
from .._arrays.views import as_integers
from .._types.dtypes import HostArray
from .memory import DeviceAllocation


class HostAllocation:
    """The `base` of a page-locked array."""

    def __init__(self, array: HostArray, address: int, pinning: contextlib.ExitStack | None = None) -> None:
        self.__array_interface__ = array.__array_interface__
        self._array, self._pinning = array, pinning
        memory = _core.wrap(address, _types.uint8, (array.nbytes,), (1,), False, _core.device_name(None), array)
        self._mapped = DeviceAllocation(memory)

    def get_device_pointer(self) -> int:
        """The address by which kernels reach the array."""
        return int(self._mapped)

    def free(self) -> None:
        """Unpins registered memory. Other memory goes with the last array over it."""
        if self._pinning is not None:
            self._pinning.close()

    unregister = free


def _over(allocation: HostAllocation) -> HostArray:
    array = allocation._array
    return array if array.dtype.names else np.asarray(allocation)  # The interface would lose a struct's padding.


def _order_of(array: Any) -> str:
    return "F" if array.flags["F_CONTIGUOUS"] and not array.flags["C_CONTIGUOUS"] else "C"


def pagelocked_zeros(shape: Any, dtype: Any, order: str = "C", mem_flags: int = 0) -> HostArray:
    """A NumPy array of zeros that a GPU can reach: copies on a stream need not wait, and kernels take it as it is."""
    array = pinned.pinned_array(shape, np.dtype(dtype), order=order)
    return _over(HostAllocation(array, address_of(array)))


def pagelocked_zeros_like(array: Any, mem_flags: int = 0) -> HostArray:
    """`pagelocked_zeros` with the shape, dtype and order of another array."""
    return pagelocked_zeros(array.shape, array.dtype, _order_of(array))


def register_host_memory(ary: HostArray, flags: int = 0) -> HostArray:
    """Page-locks a contiguous array until the result is dropped, or its `base.unregister()` is called."""
    if isinstance(ary, np.ndarray) and ary.dtype.names:
        raise TypeError("a structured array cannot be registered; register its `view(np.uint8)`")
    pinning = contextlib.ExitStack()
    return _over(HostAllocation(ary, pinning.enter_context(pinned.pin(ary)), pinning))


def aligned_zeros(shape: Any, dtype: Any, order: Any = "C", alignment: int = 4096) -> HostArray:
    """An ordinary NumPy array of zeros whose address is a multiple of `alignment`."""
    extents = as_integers((shape,))
    memory = np.zeros(math.prod(extents) * np.dtype(dtype).itemsize + alignment, np.uint8)
    return np.ndarray(extents, dtype, memory, -address_of(memory) % alignment, order=order)


def aligned_zeros_like(array: Any, alignment: int = 4096) -> HostArray:
    """`aligned_zeros` with the shape, dtype and order of another array."""
    return aligned_zeros(array.shape, array.dtype, _order_of(array), alignment)
