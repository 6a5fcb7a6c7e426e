"""The classes of what `cuda.stream()`, `cuda.event()` and their kin give, and functions on bytes."""

from typing import Any

import numpy as np

from ..._errors import CudaError
from ..._runtime.streams import Event, Stream
from .. import _missing
from .._gpus import Context, Device, MemoryInfo, gpus
from .._memory import on_stream

__all__ = [
    "Context",
    "CudaAPIError",
    "CudaDriverError",
    "CudaSupportError",
    "Device",
    "Event",
    "MemoryInfo",
    "Stream",
    "device_memory_size",
    "device_memset",
    "driver",
]

CudaAPIError = CudaDriverError = CudaSupportError = CudaError


class _Driver:
    def get_device_count(self) -> int:
        return len(gpus)

    def __getattr__(self, name: str) -> Any:
        return _missing.getattr_of("cuda.cudadrv.driver.driver")(name)


driver = _Driver()


def device_memory_size(devmem: Any) -> int:
    """The bytes of an array's elements."""
    return int(devmem.nbytes)


def device_memset(dst: Any, val: int, size: int, stream: Any = 0) -> None:
    """Sets the first `size` bytes of a contiguous device array or mapped array."""
    if not (dst.flags["C_CONTIGUOUS"] or dst.flags["F_CONTIGUOUS"]):
        raise ValueError("`device_memset` needs a contiguous array; for a view, write `a[...] = value`")
    if not 0 <= size <= dst.nbytes:
        raise ValueError(f"cannot set {size} bytes of an array of {dst.nbytes}")
    with on_stream(stream):
        dst.ravel("A").view(np.uint8)[:size] = val & 0xFF


__getattr__ = _missing.getattr_of("cuda.cudadrv.driver")
