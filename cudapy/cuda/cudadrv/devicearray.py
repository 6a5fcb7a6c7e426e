"""The class of device arrays, under Numba's names."""

from typing import Any

from ..._core import CudaArray
from .. import _missing
from .._memory import device_array_like, is_cuda_array, to_device

DeviceNDArray = DeviceNDArrayBase = CudaArray
from_array_like = device_array_like


def is_cuda_ndarray(obj: object) -> bool:
    """Whether it is a `CudaArray`."""
    return isinstance(obj, CudaArray)


def auto_device(obj: Any, stream: Any = 0, copy: bool = True) -> tuple[CudaArray, bool]:
    """`cuda.to_device`, and whether that made a new array."""
    return to_device(obj, stream, copy), not is_cuda_array(obj)


__getattr__ = _missing.getattr_of("cuda.cudadrv.devicearray")
