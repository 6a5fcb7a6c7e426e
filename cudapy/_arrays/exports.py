"""`CudaArray` as other libraries see it: DLPack and `__cuda_array_interface__`."""

from __future__ import annotations

from typing import Any

from .. import _core
from .._core import CudaArray
from .._runtime import streams
from .._runtime.changes import before_change
from .._types import bfloat16
from . import transfers
from .foreign import LEGACY_STREAM
from .host_memory import storage_dtype
from .methods import attribute, method
from .views import dense

_DLPACK_CPU, _DLPACK_CUDA = 1, 2
_NO_STREAM = -1


@attribute("__cuda_array_interface__")
def cuda_array_interface(self: CudaArray) -> dict[str, Any]:
    if self.device == "cpu" or self._ragged:
        raise AttributeError("only an array on a GPU, and not a ragged one, has `__cuda_array_interface__`")
    before_change(self)  # The consumer may write to it.
    _core.report_for_export(self)
    stream = streams.current_stream(self.device)
    _core.acquire(self, stream)  # Which also keeps the stream alive as long as the memory.
    dtype = storage_dtype(self._element)
    typestr = "<V2" if self._element is bfloat16 else dtype.str
    return {
        "version": 3,
        "shape": self.shape,
        "typestr": typestr,
        "descr": dtype.descr if dtype.names else [("", typestr)],
        "strides": None if self._contiguous else self.strides,
        "data": (self._address if self.size else 0, self._read_only),
        "stream": stream.handle or LEGACY_STREAM,
    }


@method("__dlpack_device__")
def dlpack_device(self: CudaArray) -> tuple[int, int]:
    return (_DLPACK_CPU, 0) if self.device == "cpu" else (_DLPACK_CUDA, int(self.device.partition(":")[2]))


@method("__dlpack__")
def dlpack(
    self: CudaArray,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    before_change(self)
    moved = dl_device is not None and tuple(dl_device) != dlpack_device(self)
    if moved:
        if copy is False or dl_device is None or tuple(dl_device) != (_DLPACK_CPU, 0):
            raise BufferError(f"the array is on {self.device}, and leaves it only as a copy to the CPU")
        array = transfers.upload(transfers.read(dense(self)), self._element, "cpu")
    else:
        array = self.copy() if copy else self
    # First, so that on the CPU device no other thread leaves work on it after the wait.
    capsule = _core.export_dlpack(array, max_version is not None and max_version[0] >= 1, moved or bool(copy))
    _order_consumer(array, stream)
    _core.report_for_export(array)
    return capsule


def _order_consumer(array: CudaArray, handle: int | None) -> None:
    if array.device == "cpu":
        if handle not in (None, _NO_STREAM):
            raise ValueError("an array on the CPU device is exported with `stream=None`")
        _core.synchronize("cpu")
    elif handle == 0:
        raise ValueError("DLPack forbids the stream 0; pass 1 or None for the default stream")
    elif handle != _NO_STREAM:
        handle = handle or LEGACY_STREAM
        owner = streams.owner_of_handle(handle, array.device)
        if owner is not None or handle == LEGACY_STREAM:
            # The memory then also outlives what the consumer queues on that stream.
            _core.acquire(array, streams.wrap_handle(handle, array.device, owner))
        else:
            _core.acquire(array, None)
            streams.wrap_handle(handle, array.device).wait(streams.current_stream(array.device))
