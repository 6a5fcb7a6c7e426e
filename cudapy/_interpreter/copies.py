"""The NumPy arrays on which an interpreted kernel works."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from .._arrays.conversion import asarray
from .._arrays.host_memory import reach
from .._core import CudaArray
from .._types.dtypes import HostArray
from .records import with_fields

_MISSED_ALIAS = (
    "`in_python` works on a copy of a device array, and the kernel also reached that memory by a way that it cannot "
    "follow, such as a class's attribute or a method's global; pass both arrays as arguments"
)


def is_device_array(value: object) -> bool:
    exports = hasattr(type(value), "__cuda_array_interface__") or hasattr(type(value), "__dlpack__")
    return exports and not isinstance(value, np.ndarray)


class Rows(list[Any]):
    """A list of rows, which takes `a[i, j]` too."""

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            return operator.getitem(*self._row_and_rest(key))
        return Rows(super().__getitem__(key)) if isinstance(key, slice) else super().__getitem__(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, tuple):
            operator.setitem(*self._row_and_rest(key), value)
        else:
            super().__setitem__(key, value)

    def _row_and_rest(self, key: tuple[Any, ...]) -> tuple[Any, Any]:
        if len(key) == 1:
            return self, key[0]
        if not isinstance(key[0], int | np.integer):
            raise TypeError("`in_python` cannot slice across the rows of a list; pass a NumPy array")
        return self[key[0]], key[1] if len(key) == 2 else key[1:]


class _Stretch(NamedTuple):
    device: str
    begin: int
    end: int

    def holds(self, other: _Stretch) -> bool:
        return self.device == other.device and self.begin <= other.begin and other.end <= self.end

    def overlaps(self, other: _Stretch) -> bool:
        return self.device == other.device and self.begin < other.end and other.begin < self.end


def _stretch_of(array: CudaArray) -> _Stretch:
    low, high = reach(array.shape, array._steps) if array.size else (0, -1)
    return _Stretch(array.device, array._address + low * array.itemsize, array._address + (high + 1) * array.itemsize)


def _plain_arrays(array: CudaArray) -> list[CudaArray]:
    return [each for row in array for each in _plain_arrays(row)] if array._ragged else [array]


class HostCopies:
    """Copies of device arrays, which overlap as those do. On leaving, those that have changed are copied back."""

    def __init__(self, reached: Iterable[object]) -> None:
        arrays = [asarray(value) for value in reached if is_device_array(value)]
        stretches: list[_Stretch] = []
        for stretch in sorted(_stretch_of(row) for array in arrays for row in _plain_arrays(array)):
            if stretches and stretches[-1].overlaps(stretch):
                stretches[-1] = stretches[-1]._replace(end=max(stretch.end, stretches[-1].end))
            else:
                stretches.append(stretch)
        self._memories = {stretch: np.zeros(stretch.end - stretch.begin, np.uint8) for stretch in stretches}
        self._filled = {stretch: np.zeros(stretch.end - stretch.begin, bool) for stretch in stretches}
        self._copies: list[tuple[CudaArray, HostArray, bytes]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if failure is None and any(array.toHost().tobytes() != before for array, _, before in self._copies):
            raise TypeError(_MISSED_ALIAS)
        for array, copy, before in self._copies:
            if copy.tobytes() != before:
                array.set(copy)

    def of(self, value: object) -> Any:
        array = asarray(value)
        if array._ragged:
            return Rows(map(self.of, array))
        own, contents = _stretch_of(array), array.toHost()
        stretch = next((each for each in self._memories if each.holds(own)), own)
        if stretch not in self._memories and any(map(own.overlaps, self._memories)):
            raise TypeError(_MISSED_ALIAS)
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
