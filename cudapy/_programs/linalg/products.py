"""`@` and `dot`."""

from __future__ import annotations

import ctypes
import math
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._arrays.views import broadcast
from ..._core import CudaArray
from ..._kernels.compiling import kernel
from ..._kernels.names import idx, idy, idz
from ..._runtime.differentiation import has_rule
from ..._types import ScalarType, float32
from ..primitives.operands import empty, is_list
from . import libraries
from .operands import batch_shape, by_numpy, common_type, converted, numeric

# So few and so long sums are each shared among many threads.
_FEW_SUMS, _LONG_SUM = 16, 256


def matmul(a: Any, b: Any) -> CudaArray:
    """`a @ b`, by NumPy's rules."""
    left, right = numeric("`@`", a, b)
    return _matmul(left, right, _is_exact(a, b))


def _is_exact(*operands: Any) -> bool:
    """A list's ints are Python's, unless they meet NumPy's, which wrap."""
    return all(map(is_list, operands))


def _matmul(a: CudaArray, b: CudaArray, is_exact: bool) -> CudaArray:
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    if left.shape[-1] != right.shape[-2]:
        raise ValueError(f"cannot multiply the shapes {a.shape} and {b.shape}: their inner extents differ")
    batch, element = batch_shape("`@`", left, right), common_type(a, b)
    working = float32 if element.name in ("float16", "bfloat16") else element
    product = _multiply(converted(left, working), converted(right, working), batch, working, is_exact)
    shape = (*batch, *a.shape[-2:-1], *(b.shape[-1:] if b.ndim > 1 else ()))
    result = converted(product, element).reshape(shape)
    result._is_scalar = not shape
    return result


def dot(a: Any, b: Any) -> CudaArray:
    is_exact = _is_exact(a, b)
    a, b = numeric("dot", a, b)
    if a.ndim == 1 or b.ndim <= 2:
        return _matmul(a, b, is_exact)
    others = (*b.shape[:-2], b.shape[-1])
    columns = b.transpose(-2, *range(b.ndim - 2), -1).reshape(b.shape[-2], math.prod(others))
    return _matmul(a, columns, is_exact).reshape(*a.shape[:-1], *others)


@has_rule("product")
def _multiply(a: CudaArray, b: CudaArray, batch: tuple[int, ...], element: ScalarType, is_exact: bool) -> CudaArray:
    by_library = element.name in libraries.LETTERS and not _core.is_recording()  # A graph holds only our own kernels.
    if by_library and not libraries.serve(a):
        return by_numpy(np.matmul, a, b)
    count, rows, columns = math.prod(batch), a.shape[-2], b.shape[-1]
    if not (by_library or is_exact) and rows * columns <= _FEW_SUMS and a.shape[-1] >= _LONG_SUM:
        terms: CudaArray = a[..., None] * b[..., None, :, :]
        return terms.sum(axis=-2, dtype=element)
    product = empty((count, rows, columns), element, a)
    if a.size == 0 or b.size == 0:
        _core.fill_bytes(product, 0, None)
    elif by_library:
        _gemm(_for_blas(_stacked(a, batch)), _for_blas(_stacked(b, batch)), product, element)
    else:
        multiply = _multiply_exactly if is_exact and "int" in element.name else _multiply_plainly
        multiply(columns, rows, count)(_stacked(a, batch), _stacked(b, batch), product)
    return product


def _stacked(matrices: CudaArray, batch: tuple[int, ...]) -> CudaArray:
    """With one axis for the whole batch."""
    if not batch:
        return matrices.reshape(1, *matrices.shape)
    return broadcast(matrices, (*batch, *matrices.shape[-2:])).reshape(math.prod(batch), *matrices.shape[-2:])


@kernel(checked=False)
def _multiply_plainly(a: Any, b: Any, product: Any) -> None:
    total = 0
    for k in range(a.shape[2]):
        total += a[idz, idy, k] * b[idz, k, idx]
    product[idz, idy, idx] = total


@kernel
def _multiply_exactly(a: Any, b: Any, product: Any) -> None:
    total = 0
    for k in range(a.shape[2]):
        total += int(a[idz, idy, k]) * int(b[idz, k, idx])
    product[idz, idy, idx] = total


class _Operand(NamedTuple):
    """A stack of matrices. cuBLAS counts by columns, so `operation` is what gives it their transposes."""

    stack: CudaArray
    operation: int
    leading: int


def _for_blas(stack: CudaArray) -> _Operand:
    """Copies only if neither the rows nor the columns are contiguous and apart."""
    (_, rows, columns), (batch_step, down, across) = stack.shape, stack._steps
    if batch_step >= 0:
        if (across == 1 or columns == 1) and (down >= columns or rows == 1):
            return _Operand(stack, libraries.PLAIN, down if rows > 1 else columns)
        if (down == 1 or rows == 1) and (across >= rows or columns == 1):
            return _Operand(stack, libraries.TRANSPOSED, across if columns > 1 else rows)
    return _Operand(stack.copy(), libraries.PLAIN, columns)


def _gemm(a: _Operand, b: _Operand, product: CudaArray, element: ScalarType) -> None:
    """Has cuBLAS compute the product's transpose, as that of `b` times that of `a`."""
    (count, rows, columns), inner = product.shape, a.stack.shape[2]
    is_large = max(count, rows, columns, inner, a.leading, b.leading) >= 2**31
    size = ctypes.c_int64 if is_large else ctypes.c_int
    factors = np.array([1, 0], element.dtype)
    one, zero = (ctypes.c_void_p(factors.ctypes.data + k * factors.itemsize) for k in (0, 1))

    def matrices(stack: CudaArray, leading: int) -> tuple[Any, ...]:
        return stack, size(leading), *([ctypes.c_longlong(stack._steps[0])] if count > 1 else [])

    name = f"cublas{libraries.LETTERS[element.name]}gemm{'StridedBatched' if count > 1 else '_v2'}"
    with libraries.Session(libraries.BLAS, product.device) as blas:
        blas.call(
            f"{name}_64" if is_large else name,
            *(b.operation, a.operation, size(columns), size(rows), size(inner)),
            *(one, *matrices(b.stack, b.leading), *matrices(a.stack, a.leading)),
            *(zero, *matrices(product, columns)),
            *([size(count)] if count > 1 else []),
        )
