"""Brings arrays and starting values to the device, and refuses those that do not suit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import _core, _types
from ..._arrays.conversion import asarray
from ..._arrays.host_memory import as_array
from ..._core import CudaArray
from ..._runtime.devices import device


def on_one_device(operands: Sequence[Any]) -> list[CudaArray]:
    """Host data is copied to the device of the others, or else to the current one."""
    for x in operands:
        if isinstance(x, int | float | complex) and not isinstance(x, np.generic):
            raise TypeError(f"expected a list, an iterable, a buffer or an array, not a `{type(x).__name__}`")
    arrays = [x if isinstance(x, CudaArray) else None if _is_on_host(x) else asarray(x) for x in operands]
    names = sorted({array.device for array in arrays if array is not None})
    if len(names) > 1:
        raise TypeError(f"the arrays are on the devices {' and '.join(names)}; copy one of them to the other's device")
    return [_upload(x, names) if array is None else array for x, array in zip(operands, arrays, strict=True)]


def is_list(data: Any) -> bool:
    """Whether its numbers are Python's."""
    return isinstance(data, (list, tuple, range)) or hasattr(data, "__next__")


def holds_python_ints(data: Any, array: CudaArray) -> bool:
    """`array` is the device's copy of `data`."""
    return is_list(data) and (array._element is _types.int64 or array._element is _types.uint64)


def _is_on_host(data: Any) -> bool:
    return isinstance(data, np.ndarray) or is_list(data)


def _upload(data: Any, names: list[str]) -> CudaArray:
    # Always a copy: the work is only queued, and the caller may change its data as soon as we return.
    with device(names[0] if names else _core.device_name(None)):
        return asarray(data if type(data) is list else list(data)) if is_list(data) else CudaArray(data)


def sequence(data: Any, taker: str) -> CudaArray:
    (array,) = on_one_device([data])
    if array.ndim != 1:
        fix = "" if array._ragged else "; flatten it with `ravel()`"
        raise ValueError(f"{taker} takes a one-dimensional array, and this one has {array.ndim} dimensions{fix}")
    return array


def starting_value(initial: Any) -> Any:
    """None, or a number or a record as a kernel takes it."""
    if isinstance(initial, CudaArray | np.ndarray) and initial.ndim == 0:
        return (initial if isinstance(initial, CudaArray) else as_array(initial, "`initial`"))[()]
    is_record = hasattr(type(initial), "_struct_dtype")
    if not (initial is None or is_record or isinstance(initial, int | float | complex | np.generic)):
        raise TypeError(f"`initial` must be a number or a struct, not a `{type(initial).__name__}`")
    return initial


def require_small(element: _types.Element, most_bytes: int, taker: str) -> None:
    if element.itemsize > most_bytes:
        raise TypeError(
            f"{taker} takes elements of up to {most_bytes} bytes, and these have {element.itemsize}; "
            "keep the fields in separate arrays"
        )


def empty(shape: int | Sequence[int], element: Any, beside: CudaArray) -> CudaArray:
    return _core.empty(shape, element, beside.device, None)
