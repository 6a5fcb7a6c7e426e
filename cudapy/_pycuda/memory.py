"""Device memory as PyCUDA presents it: bytes at an address."""

from __future__ import annotations

import operator
import weakref
from typing import Any

import numpy as np

from .. import _core, _types
from .._arrays import foreign, transfers
from .._arrays.host_memory import reach, unmasked
from .._core import CudaArray
from .._types.dtypes import HostArray
from . import missing

_PITCH_BYTES = 256

# The arrays whose addresses have been given out, by their `id`.
_addressed: weakref.WeakValueDictionary[int, CudaArray] = weakref.WeakValueDictionary()


def remember(array: CudaArray) -> None:
    _addressed[id(array)] = array


class PointerHolderBase:
    """The base of a class that stands for another library's device memory, and defines `get_pointer()`."""

    def __index__(self: Any) -> int:
        return operator.index(self.get_pointer())


class DeviceAllocation:
    """Bytes on a device, which are freed with the last reference to this object. `int()` gives their address."""

    def __init__(self, memory: CudaArray, dtype: Any = None) -> None:
        self._memory: CudaArray | None = memory
        self._dtype = dtype  # Of the array whose `gpudata` this is.

    def _bytes(self) -> CudaArray:
        if self._memory is None:
            raise ValueError("this device memory has been freed")
        return self._memory

    def free(self) -> None:
        """Gives the memory back, once the work that uses it has finished."""
        _addressed.pop(id(self._bytes()), None)
        self._memory = None

    def __index__(self) -> int:
        remember(self._bytes())
        return self._bytes()._address

    def __getattr__(self, name: str) -> Any:
        missing.refuse("DeviceAllocation", name)

    def __repr__(self) -> str:
        memory = self._memory
        return f"<DeviceAllocation, {'freed' if memory is None else f'{memory.size} bytes on {memory.device}'}>"


def device_array(value: Any, subject: str, stream: Any = None) -> CudaArray | None:
    """The memory of an allocation, or of a contiguous device array of any library."""
    if isinstance(value, DeviceAllocation):
        return value._bytes()
    if isinstance(unmasked(value, subject), np.ndarray | np.generic | int | float | complex | PointerHolderBase):
        return None
    array = value if isinstance(value, CudaArray) else foreign.wrap(value, stream)
    if array is not None and not (array.is_c_contiguous() or array.is_f_contiguous()):
        raise TypeError(f"{subject} is not contiguous, so a pointer cannot describe it; pass its `copy()`")
    return array


def bytes_from(address: int) -> CudaArray | None:
    """The rest of the allocation that holds this address, if the address came from one of ours."""
    holder, most = None, 0
    for reference in _addressed.valuerefs():
        if (array := reference()) is not None and array._address <= address and array.size:
            end = array.nbytes if array._contiguous else (reach(array.shape, array._steps)[1] + 1) * array.itemsize
            if (rest := array._address + end - address) > most:
                holder, most = array, rest
    return None if holder is None else _core.view(holder, address - holder._address, _types.uint8, (most,), (1,))


def adopted_bytes(place: Any, size: int, owner: Any) -> CudaArray:
    """The bytes for an array over `gpudata`, which may also be an address in another library's memory on a GPU."""
    if isinstance(place, int | np.integer | PointerHolderBase) and bytes_from(address := int(place)) is None:
        device = _core.device_of_pointer(address) if _core.gpu_count() else None
        if device is not None:
            return _core.wrap(address, _types.uint8, (size,), (1,), False, device, (place, owner))
    return _device_bytes(place, size, "`gpudata`")


def _device_bytes(place: Any, size: int, subject: str, stream: Any = None) -> CudaArray:
    if operator.index(size) < 0:
        raise ValueError(f"a number of bytes cannot be {size}")
    array = device_array(place, subject, stream)
    if array is None and isinstance(place, int | np.integer | PointerHolderBase):
        array = bytes_from(int(place))
        if array is None:
            raise ValueError(
                f"{subject}, {int(place):#x}, is in no live allocation; for an array or tensor, pass it whole"
            )
    if array is None:
        raise TypeError(f"{subject} must be device memory or an address in it, not a `{type(place).__name__}`")
    if size > array.nbytes:
        raise ValueError(f"the copy or view is of {size} bytes, but {subject} has only {array.nbytes}")
    return _core.view(array, 0, _types.uint8, (size,), (1,))


def _source_bytes(place: Any, size: int, stream: Any) -> CudaArray:
    source = _device_bytes(place, size, "the source", stream)
    _core.report_escape(source)  # Bytes carry no gradient.
    return source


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


def mem_alloc_like(ary: Any) -> DeviceAllocation:
    """As many bytes as the array has."""
    return mem_alloc(ary.nbytes)


def mem_alloc_pitch(width: int, height: int, access_size: int) -> tuple[DeviceAllocation, int]:
    """Memory for rows of `width` bytes that each start at an aligned address, and the bytes from one to the next."""
    pitch = -(-operator.index(width) // _PITCH_BYTES) * _PITCH_BYTES
    return mem_alloc(pitch * height), pitch


def memcpy_htod(dest: Any, src: Any) -> None:
    """Copies all of a contiguous host array or buffer to an allocation, an address in one, or a device array."""
    memcpy_htod_async(dest, src)


def memcpy_htod_async(dest: Any, src: Any, stream: Any = None) -> None:
    """As `memcpy_htod`, on a stream. A page-locked source must not change until the copy is done."""
    source = host_bytes(src, "the source")
    transfers.assign(_device_bytes(dest, source.size, "the destination", stream), source, stream or None)
    foreign.hold_back_producer(dest, stream)


def memcpy_dtoh(dest: Any, src: Any) -> None:
    """Waits, and fills a contiguous host array or buffer from an allocation, an address in one, or a device array."""
    memcpy_dtoh_async(dest, src)


def memcpy_dtoh_async(dest: Any, src: Any, stream: Any = None) -> None:
    """As `memcpy_dtoh`, on a stream. It does not wait if the destination is page-locked."""
    target = host_bytes(dest, "the destination", written=True)
    transfers.read_into(_source_bytes(src, target.size, stream), target, stream or None)
    foreign.hold_back_producer(src, stream)


def memcpy_dtod(dest: Any, src: Any, size: int, stream: Any = None) -> None:
    """Copies bytes between places in device memory."""
    source = _source_bytes(src, size, stream)
    transfers.assign(_device_bytes(dest, size, "the destination", stream), source, stream or None)
    for place in (dest, src):
        foreign.hold_back_producer(place, stream)


def memcpy_peer(
    dest: Any, src: Any, size: int, dest_context: Any = None, src_context: Any = None, stream: Any = None
) -> None:
    """Copies bytes between devices, by way of the host. It waits."""
    memcpy_dtod(dest, src, size)


def _memset(dest: Any, data: int, count: int, dtype: np.dtype[Any], stream: Any) -> None:
    target = _device_bytes(dest, count * dtype.itemsize, "the destination", stream).view(dtype)
    transfers.assign(target, operator.index(data), stream or None)
    foreign.hold_back_producer(dest, stream)


def memset_d8(dest: Any, data: int, count: int, stream: Any = None) -> None:
    """Sets `count` bytes."""
    _memset(dest, data, count, np.dtype(np.uint8), stream)


def memset_d16(dest: Any, data: int, count: int, stream: Any = None) -> None:
    """Sets `count` words of 16 bits."""
    _memset(dest, data, count, np.dtype(np.uint16), stream)


def memset_d32(dest: Any, data: int, count: int, stream: Any = None) -> None:
    """Sets `count` words of 32 bits."""
    _memset(dest, data, count, np.dtype(np.uint32), stream)


def to_device(buffer: Any) -> DeviceAllocation:
    """A new allocation with the bytes of a host array or buffer."""
    return DeviceAllocation(transfers.upload(host_bytes(buffer, "the source"), _types.uint8, None))


def from_device(devptr: Any, shape: Any, dtype: Any, order: Any = "C") -> HostArray:
    """A new NumPy array, filled from device memory."""
    result: HostArray = np.empty(shape, dtype, order)
    memcpy_dtoh(result, devptr)
    return result


def from_device_like(devptr: Any, other_ary: HostArray) -> HostArray:
    """A new NumPy array with the shape, dtype and order of another, filled from device memory."""
    return from_device(devptr, other_ary.shape, other_ary.dtype, "F" if other_ary.flags.fnc else "C")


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
