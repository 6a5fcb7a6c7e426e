"""Functions that make arrays of data, and matrices of simple patterns."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ... import _core
from ..._arrays import creation, foreign, transfers
from ..._arrays.conversion import asarray
from ..._arrays.views import restride
from ..._core import CudaArray
from ..ops import eager, graph
from ..ops.graph import Node
from . import shapes
from .calls import assign, contiguous, fusable, numbers, operand, routine


@fusable
def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    device: str | None = None,
) -> Any:
    """As `cp.asarray`, but a copy by default. Axes of extent 1 go in front, until it has `ndmin`."""
    if device is None and isinstance(object, eager.Deferred):
        traced: Any = object
        result = traced.astype(traced._element if dtype is None else dtype, copy=copy is not False)
        result._is_scalar = False
    else:
        result = _from_data(object, dtype, device, copy, order or "K")
    return result.reshape((1,) * (ndmin - result.ndim) + result.shape) if result.ndim < ndmin else result


@routine
def _from_data(data: Any, dtype: Any, device: str | None, copy: bool | None, order: str) -> Any:
    if order not in ("K", "A", "C", "F"):
        raise ValueError(f'`order` must be "K", "A", "C" or "F", not {order!r}')
    is_dense = type(data) is np.ndarray or (type(data) is CudaArray and not data._ragged)
    if order != "C" and is_dense and data.flags["F_CONTIGUOUS"] and not data.flags["C_CONTIGUOUS"]:
        return asarray(data.T, dtype, device=device, copy=copy).T
    result = asarray(data, dtype, device=device, copy=copy)
    if order in "KA" or result._ragged or (result.T if order == "F" else result)._contiguous:
        return result
    if copy is False:
        raise ValueError(f"this data needs a copy to be in the order {order!r}; drop `copy=False`")
    return result.copy(order)


def asnumpy(a: Any) -> Any:
    """Waits, and gives a NumPy array of a device array's elements. Host data goes to `np.asarray`."""
    if not isinstance(a, CudaArray | eager.Deferred) and not foreign.is_on_gpu(a):
        return np.asarray(a)
    source: Any = a if isinstance(a, eager.Deferred) else asarray(a)
    return source.toHost()


def from_dlpack(x: Any, /, *, device: str | None = None, copy: bool | None = None) -> CudaArray:
    """A `CudaArray` over the memory of any array that has `__dlpack__`, on its device unless another is named."""
    if not hasattr(x, "__dlpack__"):
        if isinstance(x, np.generic):
            return asarray(x, device=device or "cpu")
        raise AttributeError(f"a `{type(x).__name__}` has no `__dlpack__`; use `cp.asarray`")
    try:
        return asarray(x, device=device or ("cpu" if isinstance(x, np.ndarray) else None), copy=copy)
    except ValueError as error:
        if copy is False:
            raise BufferError(str(error)) from None
        raise


@fusable
def copy(a: Any, order: str = "K", subok: bool = False) -> Any:
    """A contiguous copy: by default in C order, unless the array is in Fortran's."""
    a = a if isinstance(a, CudaArray) else operand(a)
    is_list = getattr(a, "_list_depth", 0) > 0  # In a fused function, where its own copy is a list too.
    result = a.astype(a._element) if is_list else a.copy(order) if type(a) is CudaArray else a.copy()
    result._is_scalar = False
    return result


@routine
def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    """The array itself if it is in C order and has that type, and otherwise a copy that is. It has a dimension."""
    a = operand(a)
    return contiguous(shapes.atleast_1d(a if dtype is None else asarray(a, dtype)))


@fusable
def fill(a: Any, value: Any) -> None:
    """Sets every element of a device array to one value."""
    if not hasattr(a, "_layout"):
        raise TypeError(f"`fill` changes a CudaArray, not a `{type(a).__name__}`; for a new one, use `cp.full`")
    if not isinstance(value, tuple) and np.ndim(value) > 0:
        raise ValueError("`fill` takes a single value; for an array of them, write `a[...] = values`")
    if type(a) is not CudaArray or a._ragged or a._read_only:
        a[...] = value
    else:
        assign(a, value if _core.is_recording() else transfers.as_assigned(value, a._element))


def _diagonal_of(matrix: CudaArray, k: int) -> CudaArray:
    """One that can be written."""
    corner = matrix[max(-k, 0) :, max(k, 0) :]
    return restride(corner, [min(corner.shape)], [sum(corner._steps)])


def eye(
    N: int, M: int | None = None, k: int = 0, dtype: Any = float, order: str = "C", *, device: str | None = None
) -> CudaArray:
    """A matrix of zeros with ones on a diagonal: the main one, or the `k`-th above it."""
    if order not in ("C", "F"):
        raise ValueError(f'`order` must be "C" or "F", not {order!r}')
    shape = N, N if M is None else M
    matrix = creation.zeros(shape if order == "C" else shape[::-1], dtype, device=device)
    matrix = matrix if order == "C" else matrix.T
    _diagonal_of(matrix, operator.index(k))[...] = 1
    return matrix


def identity(n: int, dtype: Any = float) -> CudaArray:
    """The square matrix with ones on its diagonal."""
    return eye(n, dtype=dtype)


@routine
def diag(v: Any, k: int = 0) -> Any:
    """The `k`-th diagonal of a matrix, as a read-only view; or the matrix that has a vector there."""
    v, k = operand(v), operator.index(k)
    if v.ndim == 2:
        return shapes.diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"`diag` takes a vector or a matrix, not the shape {v.shape}; for a batch, use `diagonal`")
    matrix = creation.zeros((len(v) + abs(k),) * 2, v._element)
    _diagonal_of(matrix, k)[...] = v
    return matrix


def _triangle(symbol: str, x: Node, k: Node) -> Node:
    shape = x.shape if len(x.shape) > 1 else x.shape * 2
    row, column = graph.position(shape[-2:], 0), graph.position(shape[-2:], 1)
    return graph.formula(f"{{0}} if {{2}} - {{1}} {symbol} {{3}} else 0", x.type, x, row, column, k)


def _keep_triangle(symbol: str, m: Any, k: int) -> Any:
    m = numbers(m)
    if m.ndim == 0:
        raise ValueError("an array with no dimensions has no triangle")
    return eager.operate((_triangle, symbol), m, max(min(operator.index(k), 2**62), -(2**62)))


@fusable
def tril(m: Any, k: int = 0) -> Any:
    """A copy of each matrix with zeros above its `k`-th diagonal."""
    return _keep_triangle("<=", m, k)


@fusable
def triu(m: Any, k: int = 0) -> Any:
    """A copy of each matrix with zeros below its `k`-th diagonal."""
    return _keep_triangle(">=", m, k)
