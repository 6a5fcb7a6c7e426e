"""The NumPy arrays on which an interpreted kernel works."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from .._arrays.conversion import asarray
from .._arrays.host_memory import reach
from .._core import CudaArray
from .._types.dtypes import HostArray, struct_class


def is_device_array(value: object) -> bool:
    exports = hasattr(type(value), "__cuda_array_interface__") or hasattr(type(value), "__dlpack__")
    return exports and not isinstance(value, np.ndarray)


def _storable(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, np.void):
        return tuple(_storable(getattr(value, field.name)) for field in dataclasses.fields(value))
    return value


class _Record(np.void):  # type: ignore[misc]
    """One whose fields are attributes."""

    def __getattribute__(self, name: str) -> Any:
        if name not in super().__getattribute__("dtype").names:
            return super().__getattribute__(name)
        field = self[name]
        return with_fields(np.asarray(field))[()] if isinstance(field, np.void) else with_fields(field)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = _storable(value)


class _Records(np.ndarray[Any, Any]):
    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key, _storable(value))


@functools.cache
def _record_class(struct: Any) -> Any:
    own = {name: member for base in reversed(struct.__mro__[:-1]) for name, member in vars(base).items()}
    methods = {name: each for name, each in own.items() if callable(each) or isinstance(each, property)}
    return type(struct.__name__, (_Record,), {name: methods[name] for name in methods.keys() - {"__init__"}})


def with_fields(value: Any) -> Any:
    """Gives an array's records the attributes that they have in a kernel: their fields, and their struct's methods."""
    if not isinstance(value, np.ndarray) or value.dtype.names is None:
        return value
    struct = struct_class(value.dtype)
    return value.view(np.dtype((_Record if struct is None else _record_class(struct), value.dtype)), _Records)


class _Stretch(NamedTuple):
    device: str
    begin: int
    end: int

    def holds(self, other: _Stretch) -> bool:
        return self.device == other.device and self.begin <= other.begin and other.end <= self.end


def _stretch_of(array: CudaArray) -> _Stretch:
    low, high = reach(array.shape, array._steps) if array.size else (0, -1)
    return _Stretch(array.device, array._address + low * array.itemsize, array._address + (high + 1) * array.itemsize)


class HostCopies:
    """Copies of device arrays, which overlap as those do. On leaving, those that have changed are copied back."""

    def __init__(self, arguments: Iterable[object]) -> None:
        arrays = [asarray(value) for value in arguments if is_device_array(value)]
        stretches: list[_Stretch] = []
        for stretch in sorted(_stretch_of(array) for array in arrays if not array._ragged):
            if stretches and stretches[-1].device == stretch.device and stretch.begin < stretches[-1].end:
                stretches[-1] = stretches[-1]._replace(end=max(stretch.end, stretches[-1].end))
            else:
                stretches.append(stretch)
        self._memories = {stretch: np.zeros(stretch.end - stretch.begin, np.uint8) for stretch in stretches}
        self._filled = {stretch: np.zeros(stretch.end - stretch.begin, bool) for stretch in stretches}
        self._copies: list[tuple[CudaArray, HostArray, bytes]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for array, copy, before in self._copies:
            if copy.tobytes() != before:
                array.set(copy)

    def of(self, value: object) -> Any:
        array = asarray(value)
        if array._ragged:
            return [self.of(row) for row in array]
        own, contents = _stretch_of(array), array.toHost()
        stretch = next((each for each in self._memories if each.holds(own)), own)
        memory = self._memories.setdefault(stretch, np.zeros(stretch.end - stretch.begin, np.uint8))
        filled = self._filled.setdefault(stretch, np.zeros(len(memory), bool))
        start = array._address - stretch.begin if array.size else 0

        def bytes_in(buffer: HostArray) -> HostArray:
            return np.ndarray((*array.shape, array.itemsize), buffer.dtype, buffer, start, (*array.strides, 1))

        # A captured array is met only when it is used, and by then a thread may have changed what it overlaps.
        fresh = np.frombuffer(contents.tobytes(), np.uint8).reshape(*array.shape, array.itemsize)
        np.copyto(bytes_in(memory), fresh, where=~bytes_in(filled))
        bytes_in(filled)[...] = True
        copy: HostArray = np.ndarray(array.shape, contents.dtype, memory, start, array.strides)
        copy.flags.writeable = not array._read_only
        if not array._read_only:
            self._copies.append((array, copy, contents.tobytes()))
        return with_fields(copy)
