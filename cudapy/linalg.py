"""Linear algebra: cuBLAS and cuSOLVER on a GPU, NumPy on the CPU device. Operands may be lists or any arrays."""

from typing import Any as _Any

from ._core import CudaArray as _CudaArray

__all__ = ["dot", "inv", "solve"]


def dot(a: _Any, b: _Any) -> _CudaArray:
    """As `np.dot`: the sums of products over the last axis of `a` and the last but one, or the only one, of `b`."""
    from ._linalg import products

    return products.dot(a, b)


def inv(a: _Any) -> _CudaArray:
    """The inverse of a square matrix, or of each in a batch. Waits, and raises `LinAlgError` if one is singular."""
    from ._linalg import systems

    return systems.inv(a)


def solve(a: _Any, b: _Any) -> _CudaArray:
    """The `x` for which `a @ x` is `b`, a vector, a matrix or a batch. Waits, and raises as `inv` does."""
    from ._linalg import systems

    return systems.solve(a, b)
