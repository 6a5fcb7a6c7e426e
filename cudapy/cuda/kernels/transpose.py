"""Stands in for `numba.cuda.kernels.transpose`."""

from ..._core import CudaArray


def transpose(a: CudaArray, b: CudaArray | None = None) -> CudaArray:
    """Copies the transpose of a device array into `b`, or into a new array."""
    if b is None:
        return a.T.copy()
    b.copy_to_device(a.T)
    return b
