"""NumPy arrays seen as memory, and elements as the bits that a device stores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _dtypes
from ._dtypes import DType, HostArray
from ._types import Element, ScalarType, bfloat16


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
    if any(cls.__name__ == "MaskedArray" for cls in type(data).__mro__):
        raise TypeError(f"{subject} is a masked array, whose mask a device would ignore; pass `.filled()` or `.data`")
    return np.asarray(data)


def address_of(array: HostArray) -> int:
    return int(array.__array_interface__["data"][0])


def reach(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The lowest and the highest offset of an element from element 0, in the unit of the strides."""
    spans = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
    return sum(span for span in spans if span < 0), sum(span for span in spans if span > 0)


def byte_range(array: HostArray) -> tuple[int, int]:
    low, high = reach(array.shape, array.strides)
    return address_of(array) + low, address_of(array) + high + array.itemsize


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
    if element is bfloat16:
        return _dtypes.bfloat16_bits(values)
    if isinstance(element, ScalarType):
        return np.asarray(values, element._storage)
    return np.asarray(_dtypes.as_plain_data(values), element)


def from_storage(stored: HostArray, element: Element) -> HostArray:
    """Gives bfloat16 as float32 where NumPy has no type for it."""
    if element is not bfloat16:
        return stored
    dtype = _dtypes.bfloat16_dtype()
    return _dtypes.bfloat16_as_float32(stored) if dtype is None else stored.view(dtype)
