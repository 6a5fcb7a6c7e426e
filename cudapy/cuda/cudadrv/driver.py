"""The classes of what `cuda.stream()`, `cuda.event()` and their kin give."""

from ..._errors import CudaError
from ..._runtime.streams import Event, Stream
from .. import _missing
from .._gpus import Context, Device, MemoryInfo

__all__ = ["Context", "CudaAPIError", "CudaDriverError", "CudaSupportError", "Device", "Event", "MemoryInfo", "Stream"]

CudaAPIError = CudaDriverError = CudaSupportError = CudaError

__getattr__ = _missing.getattr_of("cuda.cudadrv.driver")
