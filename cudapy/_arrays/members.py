"""The members that read and write a `CudaArray`, and those of Python's and NumPy's protocols."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from .. import _core, _types
from .._core import CudaArray
from .._runtime.changes import LISTENERS
from .._runtime.differentiation import as_constants, is_differentiated
from .._types import ScalarType, dtypes
from .._types.dtypes import HostArray
from . import foreign, records, transfers
from .conversion import as_data, asarray, copy_as, element_of, from_list, public_type
from .host_memory import from_storage, overlap, unmasked
from .methods import attribute, method
from .views import contiguous_copy, dense, is_fortran_order


@method("elemType")
def _array_type(self: CudaArray) -> Any:
    """The type of the elements: one such as `cp.Float`, a `@cp.struct` class, or a structured dtype."""
    return public_type(self._element)


@attribute("dtype")
def _dtype(self: CudaArray) -> Any:
    """NumPy's type of the elements; `cp.bfloat16` where NumPy has none for it."""
    element = self._element
    if not isinstance(element, ScalarType) or (element is _types.bfloat16 and dtypes.bfloat16_dtype() is None):
        return element
    return element.dtype


@method("length")
def _length(self: CudaArray) -> int:
    """The same as `len(array)`."""
    return len(self)


@method("pointer")
def _pointer(self: CudaArray) -> int:
    """The address of the first element on the device."""
    _core.report_escape(self)
    return self._address


@method("copy", "__copy__")
def _copy(self: CudaArray, order: str = "C") -> CudaArray:
    """A contiguous copy on the same device. With the order "A" or "K", one in Fortran order keeps that."""
    if order != "C" and not self._ragged and is_fortran_order(self, "A" if order == "K" else order) and self.ndim > 1:
        return contiguous_copy(self.T).T
    copy = copy_as(self, self._element, self.device) if self._ragged else contiguous_copy(self)
    copy._is_scalar = self._is_scalar
    return copy


@method("to_device")
def _to_device(self: CudaArray, device: str, /, *, stream: Any = None) -> CudaArray:
    """The array itself if it is on that device, and otherwise a copy there."""
    with stream or contextlib.nullcontext():
        return asarray(self, device=device)


@method("__deepcopy__")
def _deep_copy(self: CudaArray, memo: object) -> CudaArray:
    return _copy(self)


def _regroup(array: CudaArray, items: Any, group: Callable[[Any], Any]) -> Any:
    """Cuts all the elements of a ragged array into its rows, from the innermost level out."""
    for offsets in reversed(_core.ragged_offsets(array)):
        items = group([items[begin:end] for begin, end in itertools.pairwise(offsets)])
    return items


@method("toHost")
def _to_host(self: CudaArray, out: HostArray | None = None) -> HostArray:
    """Waits, and copies the elements to a new NumPy array or to `out`. A ragged array gives an array of its rows."""
    if out is not None:
        transfers.check_destination(self, out)
        if out.shape != dense(self).shape:
            raise ValueError(f"the array has the shape {self.shape}, but `out` has {out.shape}")
        transfers.read_into(self, out)
        return out
    if self._ragged:
        rows: HostArray = _regroup(self, _to_host(_core.ragged_elements(self)), lambda rows: np.fromiter(rows, object))
        return rows
    return from_storage(transfers.read(self), self._element)


@method("get")
def _get(self: CudaArray, ary: HostArray | None = None) -> HostArray:
    """PyCUDA's and CuPy's name for `toHost`."""
    return _to_host(self, ary)


@method("toList", "tolist")
def _to_list(self: CudaArray) -> Any:
    """Waits, and gives the elements as nested lists of Python values."""
    if self._ragged:
        return _regroup(self, _to_list(_core.ragged_elements(self)), list)
    return _to_host(self).tolist()


@method("set")
def _set(self: CudaArray, data: Any) -> None:
    """Replaces all the elements by those of a list or array of the same shape. An array must have the same dtype."""
    value = as_data(data)
    if isinstance(value, list | tuple):
        value = from_list(value, self._element, self.device, cast=False)
    if element_of(value) != self._element:
        raise TypeError(
            f"the array holds {self.dtype}, but the data holds {value.dtype}; to convert it, write `array[...] = data`"
        )
    if value.ndim != self.ndim or (not self._ragged and value.shape != self.shape):
        raise ValueError(f"the array has the shape {self.shape}, but the data has {value.shape}")
    _assign(self, value)
    foreign.hold_back_producer(data)


def _row_offsets(array: CudaArray) -> tuple[tuple[int, ...], ...]:
    if array._ragged:
        return _core.ragged_offsets(array)
    rows = itertools.accumulate(array.shape, lambda count, extent: count * extent)
    return tuple(tuple(row * n for row in range(count + 1)) for count, n in zip(rows, array.shape[1:], strict=False))


def _assign(target: CudaArray, value: Any, stream: Any = None) -> None:
    if target._ragged:
        if isinstance(value, list | tuple) or np.ndim(value) > 0:
            if not isinstance(value, CudaArray):
                value = from_list(list(unmasked(value, "the data")), target._element, target.device, cast=True)
            if _row_offsets(value) != _row_offsets(target):
                raise ValueError("the rows of the data differ from the ragged array's in number or in length")
            value = _core.ragged_elements(value) if value._ragged else value.ravel()
        target = _core.ragged_elements(target)
    transfers.assign(target, value, stream)


def assign_any(target: CudaArray, value: Any, stream: Any) -> None:
    """`target[...] = value`, which may be another library's array."""
    is_foreign = not isinstance(value, CudaArray) and foreign.is_on_gpu(value)
    _assign(target, foreign.wrap(value, stream or None) if is_foreign else value, stream or None)
    foreign.hold_back_producer(value, stream)


@method("__delitem__")
def _delete_item(self: CudaArray, key: Any) -> NoReturn:
    raise TypeError("the elements of a CudaArray cannot be deleted")


def _read_items(array: CudaArray) -> HostArray:
    return _to_host(array) if isinstance(array._element, ScalarType) else records.read(array)


def read_element(array: CudaArray) -> Any:
    if is_differentiated(array) and isinstance(array._element, ScalarType):
        element = contiguous_copy(array)
        element._is_scalar = True
        return element
    return _read_items(array)[()]


def _current_items(array: CudaArray) -> Iterator[Any]:
    """From one copy, until the loop's body changes the array. Then from short copies, which grow while it does not.

    It first yields None, once it has that copy.
    """
    start, is_stale = 0, False

    def listen(changed: object) -> None:
        nonlocal is_stale
        is_stale = is_stale or type(changed) is not CudaArray or overlap(changed, array)

    LISTENERS.add(listen)
    _core.watch_launches(1)
    try:
        items = _read_items(array)
        yield None
        while start < len(array):
            for item in items:
                if is_stale:
                    break
                yield item
                start += 1
            if start < len(array):
                items, is_stale = _read_items(array[start : start + (1 if is_stale else 8 * len(items))]), False
    finally:
        _core.watch_launches(-1)
        LISTENERS.discard(listen)


@method("__iter__")
def _iterate(self: CudaArray) -> Iterator[Any]:
    if self.ndim != 1 or is_differentiated(self):
        return map(self.__getitem__, range(len(self)))
    next(items := _current_items(self))
    return items


@method("__reversed__")
def _reversed(self: CudaArray) -> Iterator[Any]:
    return _iterate(self[::-1]) if self.ndim == 1 else map(self.__getitem__, reversed(range(len(self))))


@method("__bool__")
def _truth(self: CudaArray) -> bool:
    if self.size != 1 or self._ragged:
        raise ValueError("only an array of one element is true or false; test `array.size`, `any()` or `all()`")
    with as_constants():
        return bool(_to_host(self))


@method("__array__")
def _as_numpy(self: CudaArray, dtype: Any = None, copy: bool | None = None) -> HostArray:
    if copy is False:
        raise ValueError("`copy=False` is not possible for a CudaArray; on the CPU, `np.from_dlpack` shares its memory")
    return np.asarray(_to_host(self), dtype)


@method("item")
def _item(self: CudaArray) -> Any:
    """Waits, and gives the only element as a Python value."""
    if self.size != 1 or self._ragged:
        raise ValueError("`item` takes an array of one element; index it first")
    return _to_host(self).item()


@method("__round__")
def _round(self: CudaArray, digits: int | None = None) -> Any:
    if self.ndim:
        raise TypeError("`round` takes only an array with no dimensions; use `np.rint` for the elements of another")
    with as_constants():
        return round(self[()], digits)


def _add_conversion(kind: Callable[[Any], Any]) -> None:
    @method(f"__{kind.__name__}__")
    def convert(self: CudaArray) -> Any:
        if self.ndim:
            raise TypeError(f"only an array with no dimensions converts to `{kind.__name__}`; index it first")
        with as_constants() if kind is int else contextlib.nullcontext():
            return kind(_read_items(self)[()])


for _kind in (int, float, complex):
    _add_conversion(_kind)
CudaArray.__hash__ = None
