"""The members that `CudaArray` shares with Numba's `DeviceNDArray`."""

from __future__ import annotations

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import _core, _types
from .._core import CudaArray
from .._types.dtypes import HostArray
from . import foreign, transfers
from .host_memory import from_storage, unmasked
from .methods import attribute, method
from .views import dense


def _check_shapes(array: CudaArray, other: CudaArray | HostArray) -> None:
    """Extents of 1 do not count."""
    if [n for n in dense(array).shape if n != 1] != [n for n in other.shape if n != 1]:
        raise ValueError(f"incompatible shapes: the device array has {array.shape}, and the other {other.shape}")


@method("copy_to_host")
def copy_to_host(self: CudaArray, ary: HostArray | None = None, stream: Any = None) -> HostArray:
    """Copies to `ary` or to a new NumPy array. It waits, unless a stream is given and `ary` is pinned."""
    if ary is None:
        return from_storage(transfers.read(self, stream or None), self._element)
    transfers.check_destination(self, ary)
    _check_shapes(self, ary)
    transfers.read_into(self.reshape(ary.shape), ary, stream or None)
    return ary


@method("copy_to_device")
def copy_to_device(self: CudaArray, ary: Any, stream: Any = None) -> None:
    """Copies a host or device array of the same shape and dtype into this one."""
    source: Any = ary
    if not isinstance(ary, CudaArray):
        source = foreign.wrap(ary, stream or None) if foreign.is_on_gpu(ary) else np.asarray(unmasked(ary, "the array"))
    if _types.as_element(source.dtype) != self._element:
        raise TypeError(f"incompatible dtypes: the device array holds {self.dtype}, and the other {source.dtype}")
    _check_shapes(self, source)
    transfers.assign(self, source.reshape(self.shape), stream or None)
    foreign.hold_back_producer(ary, stream)


@method("getitem")
def get_item(self: CudaArray, item: Any, stream: Any = None) -> Any:
    """`array[item]`. Reading an element follows the array's work on every stream, so `stream` changes nothing."""
    return self[item]


@method("split")
def split(self: CudaArray, section: int, stream: Any = None) -> Iterator[CudaArray]:
    """Views of `section` elements each, the last perhaps of fewer."""
    if self.ndim != 1:
        raise ValueError(f"only an array of one dimension can be split, and this one has {self.ndim}")
    return (_core.select(self, slice(begin, begin + section)) for begin in range(0, len(self), section))


@method("is_c_contiguous")
def is_c_contiguous(self: CudaArray) -> bool:
    """Whether the elements lie one after another, with the last index changing fastest."""
    return self._contiguous


@method("is_f_contiguous")
def is_f_contiguous(self: CudaArray) -> bool:
    """Whether the elements lie one after another, with the first index changing fastest."""
    return not self._ragged and self.T._contiguous


class _Flags(dict[str, bool]):
    """Numba's keys, which are also attributes in lower case, as in NumPy and PyCUDA."""

    def __getattr__(self, name: str) -> bool:
        if name == "forc":
            return self["C_CONTIGUOUS"] or self["F_CONTIGUOUS"]
        if name.upper() not in self:
            raise AttributeError(f"an array has no flag `{name}`; it has c_contiguous, f_contiguous and writeable")
        return self[name.upper()]

    def __setattr__(self, name: str, value: bool) -> None:
        if getattr(self, name) != value:
            raise TypeError("a CudaArray's flags cannot be changed; `cp.broadcast_to(a, a.shape)` is a read-only view")

    __setitem__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        return _Flags, (dict(self),)


@attribute("flags")
def flags(self: CudaArray) -> dict[str, bool]:
    """`C_CONTIGUOUS`, `F_CONTIGUOUS` and `WRITEABLE`."""
    return _Flags(C_CONTIGUOUS=self._contiguous, F_CONTIGUOUS=is_f_contiguous(self), WRITEABLE=not self._read_only)


@attribute("strides")
def strides(self: CudaArray) -> tuple[int, ...]:
    """The bytes from one element to the next along each axis."""
    return tuple(step * self.itemsize for step in self._steps)


@attribute("alloc_size")
def alloc_size(self: CudaArray) -> int:
    """The same as `nbytes`."""
    return self.nbytes


@attribute("device_ctypes_pointer")
def device_ctypes_pointer(self: CudaArray) -> Any:
    """`pointer()` as a `ctypes.c_void_p`."""
    import ctypes

    return ctypes.c_void_p(self.pointer())


@attribute("gpu_data")
def gpu_data(self: CudaArray) -> SimpleNamespace:
    """Numba's names for the address, for other libraries. The array must outlive its use."""
    return SimpleNamespace(device_pointer=self._address, device_pointer_value=self._address, size=self.nbytes)


def _add_missing(name: str, fix: str) -> None:
    @attribute(name)
    def missing(self: CudaArray) -> None:
        raise AttributeError(f"a CudaArray does not have Numba's `{name}`; {fix}")


_add_missing("bind", "pass `stream=` to each copy, or use `with stream:`")
_add_missing("stream", "keep the stream yourself, and pass it to each copy")
_add_missing("get_ipc_handle", "pickle the array to send it to another process")
