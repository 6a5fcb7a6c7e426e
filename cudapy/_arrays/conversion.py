"""Makes a `CudaArray` of a list, an iterable, a buffer or another library's array."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core, _types
from .._core import CudaArray
from .._types import Element, ScalarType, dtypes
from .._types.dtypes import HostArray
from . import foreign, transfers
from .host_memory import MOST_DIMENSIONS, as_array, to_storage


def _unbox(data: HostArray) -> HostArray | list[Any]:
    """Turns arrays of objects, such as `toHost` gives for a ragged array, into lists."""
    is_boxed = isinstance(data, np.ndarray) and data.dtype == object and data.ndim > 0
    return [_unbox(item) for item in data] if is_boxed else data


def as_data(data: Any) -> CudaArray | HostArray | list[Any] | tuple[Any, ...]:
    """One of the three kinds of data that an array is made from."""
    if isinstance(data, CudaArray | list | tuple):
        return data
    if isinstance(data, np.ndarray):
        return _unbox(as_array(data, "the data"))
    if isinstance(data, np.generic):
        return np.asarray(data)
    if hasattr(type(data), "__array__") and not foreign.is_on_gpu(data) and not foreign.is_torch_type(type(data)):
        return as_array(np.asanyarray(data), "the data")
    if (shared := foreign.wrap(data)) is not None:
        return shared
    if hasattr(data, "__array_interface__"):
        return np.asarray(data)
    try:
        return np.asarray(memoryview(data))
    except TypeError:
        if isinstance(data, str) or not np.iterable(data):
            raise TypeError(
                f"expected a list, an iterable, a buffer or an array, not a `{type(data).__name__}`; "
                "for an array of zeros, use `CudaArray.allocate(length, type)`"
            ) from None
    return list(data)


def element_of(data: CudaArray | HostArray) -> Element:
    return data._element if isinstance(data, CudaArray) else _types.element_of_dtype(data.dtype)


def from_list(items: Any, element: Element | None, device: str | None, *, cast: bool) -> CudaArray:
    if isinstance(element, np.dtype):
        try:
            return transfers.upload(to_storage(items, element), element, device)
        except ValueError:
            pass  # Perhaps ragged; if not, the error below says more.
    return _core.from_list(items, element, cast, device)


def copy_as(array: CudaArray, element: Element, device: str | None) -> CudaArray:
    if array._ragged:
        result = _core.empty_ragged(_core.ragged_offsets(array), element, device)
        transfers.assign(_core.ragged_elements(result), _core.ragged_elements(array))
    else:
        result = _core.empty(array.shape, element, device, None)
        transfers.assign(result, array)
    return result


def from_data(source: Any, dtype: Any) -> CudaArray:
    """What `CudaArray(source, dtype)` does."""
    data = as_data(source)
    element = None if dtype is None else _types.as_element(dtype)
    if isinstance(data, list | tuple):
        return from_list(data, element, None, cast=dtype is not None)
    element = element_of(data) if element is None else element
    if isinstance(data, CudaArray):
        copy = copy_as(data, element, None)
        foreign.hold_back_producer(source)
        return copy
    return transfers.upload(to_storage(data, element), element, None)


def device_named(device: Any) -> str | None:
    """The full name of the device that a `device=` asks for."""
    if not (device is None or isinstance(device, str)):
        raise TypeError(f'a device is named by a string such as "cpu", "gpu" or "gpu:1", not by {device!r}')
    return None if device is None else _core.device_name(device)


def asarray(data: Any, dtype: Any = None, *, device: str | None = None, copy: bool | None = None) -> CudaArray:
    """A `CudaArray` over the memory of another library's array, with no copy unless its type or device must change.

    Numbers and lists are copied to the current device, and so are NumPy arrays, unless that device is the CPU and can
    share them. A list's numbers keep 64 bits. `copy=True` always copies, and `copy=False` raises if it would have to.
    """
    element, device = None if dtype is None else _types.as_element(dtype), device_named(device)
    if isinstance(data, np.ndarray):
        host = as_array(data, "the array")
        shared = foreign.wrap_host(host) if (device or _core.device_name(None)) == "cpu" else None
    else:
        shared = data if isinstance(data, CudaArray) else foreign.wrap(data)
    if shared is not None:
        element, device = shared._element if element is None else element, device or shared.device
        if not copy and shared._element == element and shared.device == device:
            return shared
    if copy is False:
        raise ValueError("this data needs a copy to become an array of that type on that device; drop `copy=False`")
    if shared is None or isinstance(data, np.ndarray):
        return _uploaded(data, element, device)
    assert element is not None
    converts = shared.device == device and shared._element != element and shared._layout is not None
    result = shared.astype(element) if converts else copy_as(shared, element, device)
    result._is_scalar = False
    foreign.hold_back_producer(data)
    return result


def _uploaded(data: Any, element: Element | None, device: str | None) -> CudaArray:
    if isinstance(data, int | float | complex) and element is not None:
        return transfers.upload(to_storage(data, element), element, device)
    found = np.asarray(data) if isinstance(data, int | float | complex) else as_data(data)
    if isinstance(found, list | tuple):
        if _starts_with_array(found):
            return _stacked([asarray(item, element, device=device) for item in found])
        if element is None:
            return _core.from_python_numbers(found, device)
        return from_list(found, element, device, cast=True)
    element = element_of(found) if element is None else element
    if isinstance(found, CudaArray):
        return copy_as(found, element, device)
    return transfers.upload(to_storage(found, element), element, device)


def _starts_with_array(items: Any) -> bool:
    for _ in range(MOST_DIMENSIONS):
        if isinstance(items, list | tuple) and items:
            items = items[0]
    return isinstance(items, CudaArray)


def _stacked(rows: list[CudaArray]) -> CudaArray:
    first = rows[0]
    if any(row._ragged or row.shape != first.shape or row.device != first.device for row in rows):
        raise ValueError("the arrays in the list must have one shape, and be on one device")
    is_uniform = all(row._element == first._element for row in rows)
    element = first._element if is_uniform else _types.as_element(np.result_type(*(row.dtype for row in rows)))
    result = _core.empty((len(rows), *first.shape), element, first.device, None)
    for place, row in enumerate(rows):
        result[place, ...] = asarray(row, element)
    return result


def public_type(element: Element) -> Any:
    return element if isinstance(element, ScalarType) else dtypes.struct_class(element) or element


def elemType(data: Any) -> Any:
    """The type of an array's elements, or the one that `CudaArray` would give a list."""
    data = as_data(data)
    return public_type(_core.list_element(data) if isinstance(data, list | tuple) else element_of(data))
