"""NumPy arrays seen as memory, and elements as the bits that a device stores."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import CudaArray
from .._types import Element, ScalarType, bfloat16, dtypes
from .._types.dtypes import DType, HostArray

MOST_DIMENSIONS = 32


class _Bytes:
    def __init__(self, address: int, size: int, owner: object) -> None:
        self.__array_interface__ = {"version": 3, "shape": (size,), "typestr": "|u1", "data": (address, False)}
        self.owner = owner


def bytes_at(address: int, size: int, owner: object) -> HostArray:
    """Memory that lives as long as `owner`, which the result holds."""
    return np.asarray(_Bytes(address, size, owner))


def as_array(data: Any, subject: str) -> HostArray:
    """A plain NumPy array over the memory of a buffer, or of an instance of a subclass."""
    if not isinstance(data, np.ndarray):
        return np.asarray(memoryview(data))
    return np.asarray(unmasked(data, subject))


def unmasked(data: Any, subject: str) -> Any:
    """Gives the data back, unless it is a masked array or holds one in lists or tuples."""
    masked = getattr(sys.modules.get("numpy.ma"), "MaskedArray", None)  # NumPy imports it only on demand.
    if masked is not None and _holds(data, masked, 0):
        verb = "is" if isinstance(data, masked) else "holds"
        raise TypeError(
            f"{subject} {verb} a masked array, whose mask a device would ignore; pass `.filled()` or `.data`"
        )
    return data


def _holds(data: Any, cls: type, depth: int) -> bool:
    if not isinstance(data, list | tuple) or depth > MOST_DIMENSIONS:
        return isinstance(data, cls)
    may_hold = any(issubclass(kind, (cls, list, tuple)) for kind in set(map(type, data)))
    return may_hold and any(_holds(item, cls, depth + 1) for item in data)


def address_of(array: HostArray) -> int:
    return int(array.__array_interface__["data"][0])


def reach(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The lowest and the highest offset of an element from element 0, in the unit of the strides."""
    spans = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
    return sum(span for span in spans if span < 0), sum(span for span in spans if span > 0)


def byte_range(array: HostArray | CudaArray) -> tuple[int, int]:
    if isinstance(array, CudaArray) and (array._ragged or array._contiguous):
        return array._address, array._address + array.nbytes
    address = array._address if isinstance(array, CudaArray) else address_of(array)
    low, high = reach(array.shape, array.strides)
    return address + low, address + high + array.itemsize


def overlap(first: HostArray | CudaArray, second: HostArray | CudaArray) -> bool:
    """A device array and a NumPy array share memory if it is pinned or the device is the CPU."""
    (begin, end), (other_begin, other_end) = byte_range(first), byte_range(second)
    return begin < other_end and other_begin < end


def memory_order(strides: Sequence[int]) -> list[int]:
    """The axes from the outermost to the innermost."""
    return sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))


def inverse(axes: Sequence[int]) -> list[int]:
    return sorted(range(len(axes)), key=axes.__getitem__)


def contiguous_steps(shape: Sequence[int]) -> tuple[int, ...]:
    """The strides of C order, in elements."""
    steps, step = [], 1
    for extent in reversed(shape):
        steps.append(step)
        step *= max(extent, 1)
    return tuple(reversed(steps))


def storage_dtype(element: Element) -> DType:
    """The dtype that holds an element's bits: its own, but uint16 for bfloat16."""
    return element._storage if isinstance(element, ScalarType) else element


def to_storage(values: Any, element: Element) -> HostArray:
    """Converts as assignment to a NumPy array does. Copies only if it must."""
    unmasked(values, "the data")
    if element is bfloat16:
        return dtypes.bfloat16_bits(values)
    if isinstance(element, ScalarType):
        return np.asarray(values, element._storage)
    return np.asarray(dtypes.as_plain_data(values), element)


def from_storage(stored: HostArray, element: Element) -> HostArray:
    """Gives bfloat16 as float32 where NumPy has no type for it."""
    if element is not bfloat16:
        return stored
    dtype = dtypes.bfloat16_dtype()
    return dtypes.bfloat16_as_float32(stored) if dtype is None else stored.view(dtype)
