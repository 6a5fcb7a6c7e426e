"""Makes a `CudaArray` of a list, an iterable, a buffer or another library's array."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core, _types
from .._core import CudaArray
from .._types import Element, ScalarType, dtypes
from .._types.dtypes import HostArray
from . import foreign, transfers
from .host_memory import as_array, to_storage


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


def asarray(data: Any) -> CudaArray:
    """A `CudaArray` over the memory of another library's array, with no copy.

    Lists are copied to the current device, and so are NumPy arrays, unless that device is the CPU and can share them.
    A list's numbers keep 64 bits.
    """
    if isinstance(data, np.ndarray):
        host = as_array(data, "the array")
        shared = foreign.wrap_host(host) if _core.device_name(None) == "cpu" else None
    else:
        shared = data if isinstance(data, CudaArray) else foreign.wrap(data)
    if shared is not None:
        return shared
    found = as_data(data)
    return _core.from_python_numbers(found, None) if isinstance(found, list | tuple) else CudaArray(found)


def public_type(element: Element) -> Any:
    return element if isinstance(element, ScalarType) else dtypes.struct_class(element) or element


def elemType(data: Any) -> Any:
    """The type of an array's elements, or the one that `CudaArray` would give a list."""
    data = as_data(data)
    return public_type(_core.list_element(data) if isinstance(data, list | tuple) else element_of(data))
