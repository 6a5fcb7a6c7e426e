"""`inv` and `solve`, by LU factors with partial pivoting."""

from __future__ import annotations

import ctypes
import math
from typing import Any

import numpy as np

from ..._arrays import transfers
from ..._arrays.views import broadcast
from ..._core import CudaArray
from ..._kernels.compiling import kernel
from ..._kernels.names import idx, idy, idz
from ..._runtime.differentiation import has_rule
from ..._types import ScalarType, complex128, float32, float64, int32, int64
from ..primitives.operands import empty
from . import libraries
from .operands import batch_shape, by_numpy, common_type, converted, numeric, transposed

# cuBLAS factors a whole batch at once, but is meant for small matrices.
MOST_BATCHED_ROWS = 256


def inv(a: Any) -> CudaArray:
    (a,) = numeric("inv", a)
    require_square(a, "inv")
    element = working_type(a)
    return _invert(converted(a, element))


@has_rule("solution")
def _invert(a: CudaArray) -> CudaArray:
    element = a.elemType()
    if not libraries.serve(a):
        return by_numpy(np.linalg.inv, a)
    count, n = math.prod(a.shape[:-2]), a.shape[-1]
    identities = empty((count, n, n), element, a)
    _fill_identities(n, n, count)(identities)
    return _solve_columns(a, identities.reshape(a.shape), element)


def solve(a: Any, b: Any) -> CudaArray:
    a, b = numeric("solve", a, b)
    require_square(a, "solve")
    sides = b[:, None] if b.ndim == 1 else b
    if sides.shape[-2] != a.shape[-1]:
        raise ValueError(f"solve has a matrix of shape {a.shape}, so `b` needs {a.shape[-1]} rows; it is {b.shape}")
    batch, element = batch_shape("solve", a, sides), working_type(a, b)
    a, sides = (broadcast(converted(each, element), (*batch, *each.shape[-2:])) for each in (a, sides))
    solution = _solve(a, sides)
    return solution.reshape(solution.shape[:-1]) if b.ndim == 1 else solution


@has_rule("solution")
def _solve(a: CudaArray, sides: CudaArray) -> CudaArray:
    if libraries.serve(a):
        return _solve_columns(a, transposed(sides).copy(), a.elemType())
    return by_numpy(np.linalg.solve, a, sides)


def require_square(a: CudaArray, taker: str) -> None:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError(f"{taker} takes a square matrix or a batch of them, not the shape {a.shape}")


def working_type(*arrays: CudaArray) -> ScalarType:
    """As in NumPy, integers count as float64."""
    common = common_type(*arrays)
    if any("int" in str(array._element) or str(array._element) == "bool" for array in arrays):
        return complex128 if common.name.startswith("complex") else float64
    return common if common.name in libraries.LETTERS else float32


@kernel
def _fill_identities(stack: Any) -> None:
    stack[idz, idy, idx] = idx == idy


def _solve_columns(a: CudaArray, columns: CudaArray, element: ScalarType) -> CudaArray:
    """`columns` holds the transposed right-hand sides, contiguous, and is overwritten."""
    if columns.size:
        count, n = math.prod(a.shape[:-2]), a.shape[-1]
        # Factoring the transpose would save this copy, but pivot otherwise than NumPy, and miss equal rows.
        factors = transposed(a).copy().reshape(count, n, n)
        method = _solve_together if count > 1 and n <= MOST_BATCHED_ROWS else _solve_each
        method(libraries.LETTERS[element.name], factors, columns.reshape(count, -1, n))
    return transposed(columns).copy()


def _require_regular(zero_pivots: CudaArray) -> None:
    """Waits. It comes before the substitution is queued, so that the caller does not wait for that too."""
    if zero_pivots.toHost().any():
        raise np.linalg.LinAlgError("Singular matrix")


def _solve_each(letter: str, factors: CudaArray, columns: CudaArray) -> None:
    count, sides, n = columns.shape
    pivots, info = empty((count, n), int32, factors), empty(count, int32, factors)
    with libraries.Session(libraries.SOLVER, factors.device) as solver:
        workspace = solver.workspace(f"cusolverDn{letter}getrf", factors, n, n, factors, n)
        for k in range(count):
            solver.call(f"cusolverDn{letter}getrf", n, n, factors[k], n, workspace, pivots[k], info[k:])
        _require_regular(info)
        for k in range(count):
            solver.call(
                f"cusolverDn{letter}getrs", libraries.PLAIN, n, sides, factors[k], n, pivots[k], columns[k], n, info
            )


def _solve_together(letter: str, factors: CudaArray, columns: CudaArray) -> None:
    count, sides, n = columns.shape
    pivots, info = empty((count, n), int32, factors), empty(count, int32, factors)
    matrices, solutions, unread = addresses(factors), addresses(columns), ctypes.byref(ctypes.c_int())
    with libraries.Session(libraries.BLAS, factors.device) as blas:
        blas.call(f"cublas{letter}getrfBatched", n, matrices, n, pivots, info, count)
        _require_regular(info)
        blas.call(
            f"cublas{letter}getrsBatched", libraries.PLAIN, n, sides, matrices, n, pivots, solutions, n, unread, count
        )


def addresses(stack: CudaArray) -> CudaArray:
    """Of each matrix. The stack was made on the current stream, so its memory outlives the work there."""
    places = stack._address + stack[0].nbytes * np.arange(len(stack), dtype=np.int64)
    return transfers.upload(places, int64, stack.device)
