"""Making arrays as `pycuda.gpuarray` does, and the members that `CudaArray` shares with its `GPUArray`."""

from __future__ import annotations

import itertools
import math
from typing import Any, NoReturn

import numpy as np

from .. import _core, _types
from .._arrays import pinned, transfers
from .._arrays.host_memory import contiguous_steps, inverse, memory_order, reach
from .._arrays.methods import attribute, method
from .._arrays.views import as_integers
from .._core import CudaArray
from .._runtime.changes import before_change
from .._types.dtypes import HostArray
from . import memory, missing
from .streams import on


class _ArrayClass(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, CudaArray)


class GPUArray(metaclass=_ArrayClass):
    """Makes a `CudaArray` whose elements are not set, or one over `gpudata`. Every `CudaArray` counts as one."""

    def __new__(
        cls,
        shape: Any,
        dtype: Any = np.float64,
        allocator: Any = None,
        base: Any = None,
        gpudata: Any = None,
        strides: Any = None,
        order: str = "C",
    ) -> Any:
        extents, element = as_integers((shape,)), _types.as_element(np.dtype(dtype))
        if min(extents, default=0) < 0:
            raise ValueError(f"the shape {extents} has a negative extent")
        steps = _steps_of(extents, element.itemsize, strides, order)
        size = (reach(extents, steps)[1] + 1) * element.itemsize if math.prod(extents) else 0
        if gpudata is None:
            gpudata = (allocator or memory.mem_alloc)(size)
        return _core.view(memory.adopted_bytes(gpudata, size, base), 0, element, extents, steps)

    def __init_subclass__(cls) -> None:
        raise TypeError("a GPUArray is a `CudaArray`, which has no subclasses; keep the array in an attribute")


def _steps_of(shape: tuple[int, ...], itemsize: int, strides: Any, order: str) -> tuple[int, ...]:
    if strides is None:
        return contiguous_steps(shape[::-1])[::-1] if pinned.is_fortran(order) else contiguous_steps(shape)
    given = as_integers((strides,))
    if len(given) != len(shape) or any(stride < 0 or stride % itemsize for stride in given):
        raise ValueError(f"the shape {shape} needs a stride for each axis, in whole elements, not {given}")
    return tuple(stride // itemsize for stride in given)


def zeros(shape: Any, dtype: Any = np.float64, allocator: Any = None, order: str = "C") -> CudaArray:
    """An array of zeros on the current device."""
    return _cleared(_empty(shape, dtype, allocator, order=order))


def ones(shape: Any, dtype: Any = np.float64, allocator: Any = None, order: str = "C") -> CudaArray:
    """An array of ones on the current device."""
    return _set_to_one(_empty(shape, dtype, allocator, order=order))


def empty_like(other_ary: Any, dtype: Any = None, order: str = "K") -> CudaArray:
    """An array whose elements are not set, with the shape, dtype and order in memory of another."""
    if order not in ("C", "F", "A", "K"):
        raise ValueError(f'order must be "C", "F", "A" or "K", not {order!r}')
    axes = list(range(other_ary.ndim))
    if order == "F" or (order in "AK" and is_fortran(other_ary)):
        axes.reverse()
    elif order == "K" and not other_ary.flags["C_CONTIGUOUS"]:
        axes = memory_order(other_ary.strides)
    element = _types.as_element(other_ary.dtype if dtype is None else np.dtype(dtype))
    device = other_ary.device if isinstance(other_ary, CudaArray) else None
    return _core.empty([other_ary.shape[axis] for axis in axes], element, device, None).transpose(inverse(axes))


def zeros_like(other_ary: Any, dtype: Any = None, order: str = "K") -> CudaArray:
    """As `empty_like`, with zeros."""
    return _cleared(empty_like(other_ary, dtype, order))


def ones_like(other_ary: Any, dtype: Any = None, order: str = "K") -> CudaArray:
    """As `empty_like`, with ones."""
    return _set_to_one(empty_like(other_ary, dtype, order))


_empty: Any = GPUArray


def _cleared(array: CudaArray) -> CudaArray:
    before_change(array)
    _core.fill_bytes(array.transpose(memory_order(array._steps)), 0, None)
    return array


def _set_to_one(array: CudaArray) -> CudaArray:
    array[...] = 1
    return array


def is_fortran(array: Any) -> bool:
    flags = array.flags if isinstance(array, np.ndarray | CudaArray) else None
    return flags is not None and flags["F_CONTIGUOUS"] and not flags["C_CONTIGUOUS"]


def placed(array: CudaArray, allocator: Any) -> CudaArray:
    """The array, in memory from the user's allocator if there is one."""
    if allocator in (None, memory.mem_alloc):
        return array
    result: CudaArray = _empty(array.shape, array.dtype, allocator, order="F" if is_fortran(array) else "C")
    result[...] = array
    return result


def _lies_by_columns(ary: Any) -> bool:
    """In Fortran order, perhaps with gaps, as a slice of such an array has."""
    if not isinstance(ary, np.ndarray | CudaArray):
        return False
    strides = [stride for stride, extent in zip(ary.strides, ary.shape, strict=True) if extent > 1]
    return len(strides) > 1 and all(0 < inner < outer for inner, outer in itertools.pairwise(strides))


def to_gpu(ary: Any, allocator: Any = None) -> CudaArray:
    """A contiguous copy of a host array on the current device, in Fortran order if it is. `get()` copies it back."""
    return placed(CudaArray(ary.T).T if _lies_by_columns(ary) else CudaArray(ary), allocator)


def to_gpu_async(ary: HostArray, allocator: Any = None, stream: Any = None) -> CudaArray:
    """As `to_gpu`, on a stream. It does not wait for a page-locked array, which must not change until it is done."""
    with on(stream):
        array: CudaArray = _empty(ary.shape, ary.dtype, allocator, order="F" if _lies_by_columns(ary) else "C")
    transfers.assign(array, ary, stream or None)
    return array


@attribute("gpudata")
def gpudata(self: CudaArray) -> memory.DeviceAllocation:
    """The memory from the first element to the last, for a pointer parameter or a copy."""
    low, high = reach(self.shape, self._steps) if self.size else (0, -1)
    if low < 0:
        raise TypeError("the array runs backwards in memory, so a pointer cannot describe it; use its `copy()`")
    _core.report_escape(self)
    memory.remember(self)
    return memory.DeviceAllocation(_core.view(self, 0, _types.uint8, ((high + 1) * self.itemsize,), (1,)), self.dtype)


@attribute("ptr")
def ptr(self: CudaArray) -> int:
    """The address of the first element."""
    memory.remember(self)
    return self.pointer()


@attribute("mem_size")
def mem_size(self: CudaArray) -> int:
    """The same as `size`."""
    return self.size


@attribute("allocator")
def allocator(self: CudaArray) -> Any:
    """`mem_alloc`, which draws on the device's pool."""
    return memory.mem_alloc


@method("get_async")
def get_async(self: CudaArray, stream: Any = None, ary: HostArray | None = None) -> HostArray:
    """Copies to the host on a stream. It waits, unless `ary` is page-locked."""
    return self.copy_to_host(ary, stream)


@method("set_async")
def set_async(self: CudaArray, ary: HostArray, stream: Any = None) -> None:
    """Copies from the host on a stream. A page-locked array must not change until that is done."""
    self.copy_to_device(ary, stream)


@method("mul_add")
def mul_add(
    self: Any, selffac: Any, other: Any, otherfac: Any, add_timer: Any = None, stream: Any = None, out: Any = None
) -> Any:
    """`selffac * self + otherfac * other`."""
    with on(stream):
        return np.add(selffac * self, otherfac * other, out=out)


@method("reverse")
def reverse(self: CudaArray, stream: Any = None) -> Any:
    """A copy with all the elements in the opposite order."""
    with on(stream):
        return self[(slice(None, None, -1),) * self.ndim + (...,)].copy("F" if is_fortran(self) else "C")


@method("bind_to_texref", "bind_to_texref_ext")
def bind_to_texref(self: CudaArray, *args: Any, **options: Any) -> NoReturn:
    raise TypeError(f"an array cannot be bound to a texture: {missing.TEXTURES}")
