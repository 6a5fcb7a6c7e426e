"""The factorisations and norms of `cudapy.linalg`. Each takes a matrix or a batch of them."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..._arrays import creation
from ..._arrays.views import broadcast
from ..._core import CudaArray
from ..linalg import factors
from ..linalg.systems import require_square, working_type
from ..ops import graph, ufuncs
from ..ops.eager import operate
from ..ops.functions import as_axes
from ..ops.graph import Node, Shape, formula, kind_of
from ..ops.reductions import reduction
from . import making
from .calls import (
    as_scalar,
    contiguous,
    converted,
    copied,
    empty,
    fusable,
    inexact,
    moved_last,
    numbers,
    real_type,
    routine,
)

LinAlgError = np.linalg.LinAlgError


class EighResult(NamedTuple):
    eigenvalues: CudaArray
    eigenvectors: CudaArray


class SVDResult(NamedTuple):
    U: CudaArray
    S: CudaArray
    Vh: CudaArray


class QRResult(NamedTuple):
    Q: CudaArray
    R: CudaArray


class SlogdetResult(NamedTuple):
    sign: CudaArray
    logabsdet: CudaArray


def _stack(a: Any, taker: str, *, square: bool) -> tuple[Any, Shape]:
    """The matrices along one axis, in a type that the libraries take; and the shape of their batch."""
    a = numbers(a)
    if square:
        require_square(a, taker)
    elif a.ndim < 2:
        raise LinAlgError(f"{taker} takes a matrix or a batch of them, not the shape {a.shape}")
    return contiguous(converted(a, working_type(a))).reshape(math.prod(a.shape[:-2]), *a.shape[-2:]), a.shape[:-2]


def _batched(batch: Shape, stack: Any) -> Any:
    return as_scalar(contiguous(stack).reshape(batch + stack.shape[1:]))


def _identities(like: Any, rows: int, columns: int) -> Any:
    return copied(broadcast(making.eye(rows, columns, dtype=like._element), (len(like), rows, columns)))


def _no_values(stack: Any) -> Any:
    return empty((len(stack), min(stack.shape[1:])), real_type(stack._element))


@routine
def cholesky(a: Any, /, *, upper: bool = False) -> Any:
    """The lower triangular `L` for which `L @ L.mT.conj()` is a positive definite `a`, or its adjoint. Waits."""
    stack, batch = _stack(a, "cholesky", square=True)
    factor = factors.cholesky(stack, bool(upper)) if stack.size else stack
    return _batched(batch, (making.triu if upper else making.tril)(factor))


def _determinants(a: Any, taker: str) -> list[Any]:
    stack, batch = _stack(a, taker, square=True)
    if stack.size:
        return [_batched(batch, each) for each in factors.determinants(stack)]
    ones, zeros = creation.ones(batch, stack._element), creation.zeros(batch, real_type(stack._element))
    return list(map(as_scalar, (ones, zeros, ones)))


@routine
def det(a: Any) -> Any:
    """The determinant."""
    return _determinants(a, "det")[2]


@routine
def slogdet(a: Any) -> SlogdetResult:
    """The sign of the determinant, and the logarithm of its size."""
    return SlogdetResult(*_determinants(a, "slogdet")[:2])


def _eigen(a: Any, triangle: str, taker: str, with_vectors: bool) -> list[Any]:
    if triangle not in ("L", "U", "l", "u"):
        raise ValueError(f'`UPLO` must be "L" or "U", not {triangle!r}')
    stack, batch = _stack(a, taker, square=True)
    found = factors.eigh(stack, triangle in "Uu", with_vectors) if stack.size else (_no_values(stack), stack.copy())
    return [_batched(batch, each) for each in found[: 1 + with_vectors]]


@routine
def eigh(a: Any, UPLO: str = "L") -> EighResult:
    """The rising eigenvalues of a Hermitian matrix, read from one triangle, and its eigenvectors as columns. Waits."""
    return EighResult(*_eigen(a, UPLO, "eigh", True))


@routine
def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    """The eigenvalues of `eigh` alone."""
    return _eigen(a, UPLO, "eigvalsh", False)[0]


@routine
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    """Orthonormal `U` and `Vh` and falling singular values `S`, for which `a` is `U * S @ Vh`; or `S` alone. Waits."""
    stack, batch = _stack(a, "svd", square=bool(hermitian))
    if hermitian:  # NumPy then reads only the lower triangle.
        stack = making.tril(stack) + making.tril(stack, -1).mT.conj()
    if stack.size:
        found = factors.svd(stack, bool(full_matrices), bool(compute_uv))
    else:
        rows, columns = stack.shape[1:]
        left, right = (rows, columns) if full_matrices else (min(rows, columns),) * 2
        found = _identities(stack, rows, left), _no_values(stack), _identities(stack, right, columns)
    return SVDResult(*(_batched(batch, each) for each in found)) if compute_uv else _batched(batch, found[1])


@routine
def svdvals(x: Any, /) -> Any:
    """The falling singular values. Waits."""
    return svd(x, compute_uv=False)


@routine
def qr(a: Any, mode: str = "reduced") -> Any:
    """An orthonormal `Q` and an upper triangular `R` whose product is `a`. The mode "r" gives `R` alone."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f'`mode` must be "reduced", "complete" or "r", not {mode!r}')
    stack, batch = _stack(a, "qr", square=False)
    width = stack.shape[1] if mode == "complete" else min(stack.shape[1:])
    if stack.size:
        q, r = factors.qr(stack, mode == "complete")
    else:
        q, r = _identities(stack, stack.shape[1], width), stack[:, :width]
    r = _batched(batch, making.triu(r))
    return r if mode == "r" else QRResult(_batched(batch, q), r)


def _sizes(x: Node) -> Any:
    return ufuncs.apply(np.absolute, graph.convert(x, inexact(x.type)))


def _extreme(order: float, axes: Shape, keepdims: bool, sizes: Node) -> Node:
    """The greatest for a positive order, which is 0 of nothing, and otherwise the least."""
    name = "min" if order < 0 else "max" if all(sizes.shape[axis] for axis in axes) else "sum"
    return reduction(name, axes, None, keepdims, sizes)


def _vector_norm(order: float, axes: Shape, keepdims: bool, x: Node) -> Any:
    sizes = _sizes(x)
    element = sizes.type
    if math.isinf(order):
        return _extreme(order, axes, keepdims, sizes)
    working = ufuncs.number_type(np.float32) if element.itemsize == 2 else element
    if order == 2 and kind_of(x.type) == "c":
        terms = formula("{0}.real * {0}.real + {0}.imag * {0}.imag", working, x)
    else:
        terms = formula(
            {0.0: "{0} != 0", 1.0: "{0}", 2.0: "{0} * {0}"}.get(order, f"{{0}} ** {order!r}"), working, sizes
        )
    root = "{0}" if order in (0, 1) else "math.sqrt({0})" if order == 2 else f"{{0}} ** {1 / order!r}"
    if order > 0 and order not in (1, 2):  # The root's slope at 0 is infinite, and would make the gradient NaN.
        root = f"0 if {{0}} == 0 else {root}"
    return formula(root, element, reduction("sum", axes, None, keepdims, terms))


def _greatest_sum(order: float, axes: Shape, keepdims: bool, x: Node) -> Node:
    """Of a column for the order 1, and of a row for infinity. For their negatives, the least."""
    summed = axes[math.isinf(order)]
    return _extreme(order, axes, keepdims, reduction("sum", summed, None, True, _sizes(x)))


def _matrix_norm(x: Any, order: Any, axes: Shape, keepdims: bool) -> Any:
    if order in (None, "fro", "f"):
        return operate((_vector_norm, 2.0, axes, keepdims), x)
    if order in (1, -1, math.inf, -math.inf):
        return operate((_greatest_sum, float(order), axes, keepdims), x)
    if order not in (2, -2, "nuc"):
        raise ValueError(f'the order of a matrix norm is "fro", "nuc", 1, 2, inf or their negatives, not {order!r}')
    values = _singular_values(x, axes)
    norms = values.sum(-1) if order == "nuc" else operate((_extreme, float(order), (values.ndim - 1,), False), values)
    return norms.reshape([1 if k in axes else n for k, n in enumerate(x.shape)]) if keepdims else norms


@routine
def _singular_values(x: Any, axes: Shape) -> Any:
    return svdvals(moved_last(x, axes))


@fusable
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    """The norm of the elements along some axes, or all, as one vector."""
    x = numbers(x)
    if isinstance(ord, str) or math.isnan(ord):
        raise ValueError(f"the order of a vector norm is a number, not {ord!r}")
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(as_axes(axis), x.ndim)
    return operate((_vector_norm, float(ord), axes, bool(keepdims)), x)


@fusable
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    """The norm of each matrix in the last two axes."""
    return norm(x, ord, (-2, -1), keepdims)


@fusable
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """The norm of vectors along one axis, or of matrices along two. With no order or axis, that of all the elements."""
    x = numbers(x)
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(as_axes(axis), x.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise ValueError(f"`norm` works along one axis or two, not {len(axes)}; give `axis`, or use `vector_norm`")
    return _matrix_norm(x, ord, axes, bool(keepdims))
