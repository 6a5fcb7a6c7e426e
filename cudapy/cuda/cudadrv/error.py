"""Numba's errors of the driver. Each is `cp.CudaError`, so that catching it catches ours."""

from ..._errors import CudaError
from .. import _missing

CudaSupportError = CudaDriverError = CudaRuntimeError = NvvmError = NvvmSupportError = NvrtcError = CudaError

__getattr__ = _missing.getattr_of("cuda.cudadrv.error")
