"""The types and layouts of matrices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ... import _types
from ..._arrays import transfers
from ..._core import CudaArray
from ..._types import ScalarType, bfloat16, float32
from ..primitives.operands import on_one_device


def numeric(taker: str, *operands: Any) -> list[CudaArray]:
    if any(isinstance(operand, int | float | complex) or getattr(operand, "ndim", 1) == 0 for operand in operands):
        raise ValueError(f"{taker} takes arrays of at least one dimension, not single numbers")
    arrays = on_one_device(operands)
    if any(array._ragged or not isinstance(array._element, ScalarType) for array in arrays):
        raise TypeError(f"{taker} takes arrays of numbers whose rows have one length")
    return arrays


def common_type(*arrays: CudaArray) -> ScalarType:
    """NumPy's. Beside another type, bfloat16 counts as float32."""
    elements = {array._element for array in arrays}
    if all(element is bfloat16 for element in elements):
        return bfloat16
    return _types.SCALARS[np.result_type(*(float32 if each is bfloat16 else each for each in elements)).name]


def converted(array: CudaArray, element: ScalarType) -> CudaArray:
    return array if array._element is element else array.astype(element)


def batch_shape(taker: str, a: CudaArray, b: CudaArray) -> tuple[int, ...]:
    if a.ndim == b.ndim == 2:
        return ()
    try:
        return np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise ValueError(f"{taker} cannot broadcast the batches of the shapes {a.shape} and {b.shape}") from None


def transposed(matrices: CudaArray) -> CudaArray:
    return matrices.transpose(*range(matrices.ndim - 2), -1, -2)


def by_numpy(function: Callable[..., Any], *arrays: CudaArray) -> CudaArray:
    """For the CPU device. The result has the type of the arrays."""
    with np.errstate(all="ignore"):
        result = function(*(array.toHost() for array in arrays))
    return transfers.upload(result, arrays[0]._element, arrays[0].device)
