"""Device memory as PyCUDA presents it: bytes at an address."""

from __future__ import annotations

import operator
import weakref
from typing import Any

import numpy as np

from .. import _core, _types
from .._arrays import foreign, transfers
from .._arrays.host_memory import unmasked
from .._core import CudaArray
from .._types.dtypes import HostArray

_allocations: weakref.WeakSet[DeviceAllocation] = weakref.WeakSet()


class DeviceAllocation:
    """Bytes on a device, which are freed with the last reference to this object. `int()` gives their address."""

    def __init__(self, memory: CudaArray) -> None:
        self._memory: CudaArray | None = memory
        _allocations.add(self)

    def _bytes(self) -> CudaArray:
        if self._memory is None:
            raise ValueError("this device memory has been freed")
        return self._memory

    def free(self) -> None:
        """Gives the memory back, once the work that uses it has finished."""
        self._bytes()
        self._memory = None

    def __index__(self) -> int:
        return self._bytes()._address

    def __repr__(self) -> str:
        memory = self._memory
        return f"<DeviceAllocation, {'freed' if memory is None else f'{memory.size} bytes on {memory.device}'}>"


def device_array(value: Any, subject: str, stream: Any = None) -> CudaArray | None:
    """The memory of an allocation, or of a contiguous device array of any library."""
    if isinstance(value, DeviceAllocation):
        return value._bytes()
    if isinstance(unmasked(value, subject), np.ndarray | np.generic | int):
        return None
    array = value if isinstance(value, CudaArray) else foreign.wrap(value, stream)
    if array is not None and not (array.is_c_contiguous() or array.is_f_contiguous()):
        raise TypeError(f"{subject} is not contiguous, so a pointer cannot describe it; pass its `copy()`")
    return array


def bytes_from(address: int) -> CudaArray | None:
    """The rest of the allocation that holds this address, if `mem_alloc` made it."""
    for allocation in list(_allocations):
        memory = allocation._memory
        if memory is not None and 0 <= address - memory._address < memory.size:
            return _core.select(memory, slice(address - memory._address, None))
    return None


def _device_bytes(place: Any, size: int, subject: str) -> CudaArray:
    array = device_array(place, subject)
    if array is None and isinstance(place, int | np.integer):
        array = bytes_from(int(place))
        if array is None:
            raise ValueError(f"{subject}, {int(place):#x}, is in no live allocation; for an array, pass the array")
    if array is None:
        raise TypeError(f"{subject} must be device memory or an address in it, not a `{type(place).__name__}`")
    if size > array.nbytes:
        raise ValueError(f"the copy is of {size} bytes, but {subject} has only {array.nbytes}")
    return _core.view(array, 0, _types.uint8, (size,), (1,))


def host_bytes(buffer: Any, subject: str, *, written: bool = False) -> HostArray:
    """A view of a contiguous buffer's memory."""
    unmasked(buffer, subject)
    try:
        array = buffer if isinstance(buffer, np.ndarray) else np.asarray(memoryview(buffer))
    except TypeError:
        raise TypeError(f"{subject} must be a NumPy array or a buffer, not a `{type(buffer).__name__}`") from None
    if not array.flags.forc or array.dtype.hasobject:
        raise ValueError(f"{subject} must be a contiguous array of numbers; use `np.ascontiguousarray`")
    if written and not array.flags.writeable:
        raise ValueError(f"{subject} is read-only")
    return np.asarray(array).ravel("K").view(np.uint8)


def mem_alloc(size: int) -> DeviceAllocation:
    """That many bytes on the current device. They are not cleared."""
    return DeviceAllocation(_core.empty(operator.index(size), _types.uint8, None, None))


def memcpy_htod(dest: Any, src: Any) -> None:
    """Copies all of a contiguous host array or buffer to an allocation, an address in one, or a device array."""
    source = host_bytes(src, "the source")
    transfers.assign(_device_bytes(dest, source.size, "the destination"), source)
    foreign.hold_back_producer(dest)


def memcpy_dtoh(dest: Any, src: Any) -> None:
    """Waits, and fills a contiguous host array or buffer from an allocation, an address in one, or a device array."""
    target = host_bytes(dest, "the destination", written=True)
    transfers.read_into(_device_bytes(src, target.size, "the source"), target)


def to_device(buffer: Any) -> DeviceAllocation:
    """A new allocation with the bytes of a host array or buffer."""
    return DeviceAllocation(transfers.upload(host_bytes(buffer, "the source"), _types.uint8, None))


def from_device(devptr: Any, shape: Any, dtype: Any, order: Any = "C") -> HostArray:
    """A new NumPy array, filled from device memory."""
    result: HostArray = np.empty(shape, dtype, order)
    memcpy_dtoh(result, devptr)
    return result


class HostArgument:
    _is_sent = _is_fetched = True

    def __init__(self, array: Any) -> None:
        self.array = array
        self._bytes = host_bytes(array, f"the array of `{type(self).__name__}`", written=self._is_fetched)


class In(HostArgument):
    """A host array as a kernel's argument, which is copied to the device first."""

    _is_fetched = False


class Out(HostArgument):
    """A host array as a kernel's argument. The kernel gets zeros, and the launch waits and copies them back."""

    _is_sent = False


class InOut(HostArgument):
    """A host array as a kernel's argument, which is copied to the device first, and back afterwards."""
