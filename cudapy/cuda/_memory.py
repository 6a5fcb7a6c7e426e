"""Numba's functions that make arrays."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .. import _core, _types
from .._arrays import foreign, transfers
from .._arrays import pinned as pinning
from .._arrays.conversion import asarray
from .._arrays.host_memory import contiguous_steps, inverse, memory_order, to_storage, unmasked
from .._arrays.views import as_integers
from .._core import CudaArray
from .._runtime import streams
from .._types.dtypes import HostArray

__all__ = [
    "as_cuda_array",
    "device_array",
    "device_array_like",
    "from_cuda_array_interface",
    "is_cuda_array",
    "managed_array",
    "mapped",
    "mapped_array",
    "mapped_array_like",
    "pinned",
    "pinned_array",
    "pinned_array_like",
    "to_device",
]


def _device_for(stream: Any) -> str | None:
    return streams.Stream(stream).device if stream else None


def on_stream(stream: Any) -> contextlib.AbstractContextManager[Any]:
    """For a `stream=` argument, where 0 is the current one."""
    return streams.Stream(stream) if stream else contextlib.nullcontext()


def _axis_order(shape: tuple[int, ...], itemsize: int, strides: Any, order: str) -> list[int]:
    """From the outermost axis to the innermost."""
    if strides is None:
        return list(range(len(shape)))[:: -1 if pinning.is_fortran(order) else 1]
    given = as_integers((strides,))
    axes = memory_order(given)
    if len(given) == len(shape):
        steps = contiguous_steps([shape[axis] for axis in axes])
        if all(shape[axis] <= 1 or given[axis] == step * itemsize for axis, step in zip(axes, steps, strict=True)):
            return axes
    raise ValueError(f"the strides {given} do not pack the shape {shape}; make a larger array and slice it")


def _order_like(array: Any) -> str:
    flags = getattr(array, "flags", None)
    return "F" if flags is not None and flags["F_CONTIGUOUS"] and not flags["C_CONTIGUOUS"] else "C"


def device_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: str = "C", stream: Any = 0
) -> CudaArray:
    """An array on the current device, as `np.empty` makes one on the host. It happens to hold zeros."""
    extents, element = as_integers((shape,)), _types.as_element(np.float64 if dtype is None else dtype)
    axes = _axis_order(extents, element.itemsize, strides, order)
    array = _core.empty([extents[axis] for axis in axes], element, _device_for(stream), stream)
    _core.fill_bytes(array, 0, stream)
    return array if axes == sorted(axes) else array.transpose(inverse(axes))


def device_array_like(ary: Any, stream: Any = 0) -> CudaArray:
    """`device_array` with the shape, dtype and order of another array."""
    like = asarray(ary) if foreign.is_on_gpu(ary) else ary
    return device_array(like.shape, like.dtype, order=_order_like(like), stream=stream)


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: CudaArray | None = None) -> CudaArray:
    """Copies an array to the current device, or into `to`. A list gets NumPy's dtype. A device array is not copied."""
    if to is not None:
        if copy:
            to.copy_to_device(obj, stream)
        return to
    if is_cuda_array(obj):
        return as_cuda_array(obj)
    host = np.asarray(unmasked(obj, "the array"))
    if not copy:
        return device_array_like(host, stream)
    element = _types.element_of_dtype(host.dtype)
    stored = to_storage(host, element)
    if _order_like(stored) == "F":
        return transfers.upload(stored.T, element, _device_for(stream), stream or None).T
    return transfers.upload(stored, element, _device_for(stream), stream or None)


def pinned_array(shape: Any, dtype: Any = np.float64, strides: Any = None, order: str = "C") -> HostArray:
    """A NumPy array in pinned memory, so that copies on a stream need not wait."""
    extents = as_integers((shape,))
    axes = _axis_order(extents, _types.as_element(dtype).itemsize, strides, order)
    return pinning.pinned_array([extents[axis] for axis in axes], dtype).transpose(inverse(axes))


def pinned_array_like(ary: Any) -> HostArray:
    """`pinned_array` with the shape, dtype and order of another array."""
    return pinned_array(ary.shape, ary.dtype, order=_order_like(ary))


def mapped_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Any = None,
    order: str = "C",
    stream: Any = 0,
    portable: bool = False,
    wc: bool = False,
) -> HostArray:
    """A pinned NumPy array for both the host and kernels. A launch that takes it returns when the result is there."""
    return pinned_array(shape, dtype, strides, order)


def mapped_array_like(ary: Any, stream: Any = 0, portable: bool = False, wc: bool = False) -> HostArray:
    """`mapped_array` with the shape, dtype and order of another array."""
    return pinned_array_like(ary)


def managed_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Any = None,
    order: str = "C",
    stream: Any = 0,
    attach_global: bool = True,
) -> HostArray:
    """The same as `mapped_array`."""
    return pinned_array(shape, dtype, strides, order)


@contextlib.contextmanager
def pinned(*arylist: HostArray) -> Iterator[None]:
    """Pins NumPy arrays inside a `with` block, whose end waits for the device."""
    with contextlib.ExitStack() as stack:
        for array in arylist:
            stack.enter_context(pinning.pin(array))
        yield


@contextlib.contextmanager
def mapped(*arylist: HostArray, stream: Any = 0) -> Iterator[Any]:
    """As `pinned`, and gives a device array over the memory of each, which must not be used after the block."""
    with contextlib.ExitStack() as stack:
        device = _core.device_name(None)
        views = [foreign.wrap_host(array, stack.enter_context(pinning.pin(array)), device) for array in arylist]
        if any(view is None for view in views):
            raise TypeError("only an aligned array of numbers or structs in this machine's byte order can be mapped")
        yield views[0] if len(views) == 1 else views


def is_cuda_array(obj: Any) -> bool:
    """Whether the object is a `CudaArray`, on any device, or another library's array on a GPU."""
    return isinstance(obj, CudaArray) or foreign.is_on_gpu(obj)


def as_cuda_array(obj: Any, sync: bool = True) -> CudaArray:
    """A view of another library's GPU array. The current stream follows that library's, whatever `sync` says."""
    if not is_cuda_array(obj):
        raise TypeError(f"a `{type(obj).__name__}` is not an array on a GPU; copy it there with `cuda.to_device`")
    return asarray(obj)


def from_cuda_array_interface(desc: Mapping[str, Any], owner: object = None, sync: bool = True) -> CudaArray:
    """A view of the memory that a `__cuda_array_interface__` describes, which holds `owner`."""
    return foreign.follow_producer(*foreign.import_interface(desc, owner, "the array"), None)
