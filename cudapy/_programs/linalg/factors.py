"""Factorisations, by cuSOLVER or NumPy.

Each takes a contiguous stack of matrices that is not empty, of one of the libraries' four types, and leaves it as it
is. cuSOLVER counts by columns, so it sees the transpose of each matrix, and results may be transposed views.
"""

from __future__ import annotations

import ctypes
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import _types
from ..._arrays import transfers
from ..._core import CudaArray
from ..._kernels.compiling import kernel
from ..._kernels.names import idx
from ..._types import ScalarType, int32
from ..primitives.operands import empty
from . import libraries
from .operands import transposed
from .systems import MOST_BATCHED_ROWS, addresses

_LOWER, _UPPER = 0, 1  # cublasFillMode_t
# Jacobi's method takes a whole batch at once, of matrices up to this size.
_MOST_JACOBI_ROWS = 32


def _by_numpy(function: Callable[..., Any], a: CudaArray, *arguments: Any, **options: Any) -> Any:
    with np.errstate(all="ignore"):
        found = function(a.toHost(), *arguments, **options)

    def uploaded(result: Any) -> CudaArray:
        return transfers.upload(result, _types.as_element(result.dtype), a.device)

    return tuple(map(uploaded, found)) if isinstance(found, tuple) else uploaded(found)


def _is_complex(a: CudaArray) -> bool:
    return a.elemType().name.startswith("complex")  # type: ignore[no-any-return]


def _real_type(a: CudaArray) -> ScalarType:
    return _types.SCALARS[f"float{a.itemsize * (4 if _is_complex(a) else 8)}"]


def _named(a: CudaArray, real: str, complex: str | None = None) -> str:
    return f"cusolverDn{libraries.LETTERS[a.elemType().name]}{(_is_complex(a) and complex) or real}"


def _by_columns(a: CudaArray) -> CudaArray:
    """A copy in which cuSOLVER sees the matrices themselves."""
    return transposed(a).astype(a._element, order="C")


def _require_success(info: CudaArray, message: str) -> None:
    if info.toHost().any():
        raise np.linalg.LinAlgError(message)


@functools.cache
def _jacobi_settings(method: str, device: str) -> ctypes.c_void_p:
    """The defaults: the accuracy of the type, and sorted results."""
    settings = ctypes.c_void_p()
    libraries.call(libraries.SOLVER, device, f"cusolverDnCreate{method}Info", ctypes.byref(settings))
    return settings


def cholesky(a: CudaArray, upper: bool) -> CudaArray:
    """Only one triangle of the result is set. Waits."""
    if not libraries.serve(a):
        return _by_numpy(np.linalg.cholesky, a, upper=upper)  # type: ignore[no-any-return]
    # The transpose of a Hermitian matrix is its conjugate, whose factor of the other kind is our factor's transpose.
    (count, n, _), factors, side = a.shape, a.copy(), _LOWER if upper else _UPPER
    name, info = _named(a, "potrf"), empty(len(a), int32, a)
    with libraries.Session(libraries.SOLVER, a.device) as solver:
        if count > 1:
            solver.call(f"{name}Batched", side, n, addresses(factors), n, info, count)
        else:
            workspace = solver.workspace(name, a, side, n, factors, n)
            solver.call(name, side, n, factors, n, workspace, len(workspace), info)
    _require_success(info, "Matrix is not positive definite")
    return factors


@kernel(checked=False)
def _multiply_pivots(factors: Any, pivots: Any, signs: Any, logarithms: Any, determinants: Any) -> None:
    """By logarithms in 64 bits, as NumPy does, so that no partial product overflows."""
    sign, logarithm = np.float64(1) * factors.dtype.type(1), np.float64(0)
    for k in range(factors.shape[1]):
        pivot = np.float64(1) * factors[idx, k, k]
        size = abs(pivot)
        unit = np.sign(pivot.real) if pivot.imag == 0 else pivot / size  # The first also serves 0 and infinity.
        sign *= unit if pivots[idx, k] == k + 1 else -unit
        logarithm += math.log(size)
    signs[idx], logarithms[idx], determinants[idx] = sign, logarithm, sign * math.exp(logarithm)


def determinants(a: CudaArray) -> tuple[CudaArray, CudaArray, CudaArray]:
    """Their signs, the logarithms of their sizes, and themselves."""
    if not libraries.serve(a):
        return _by_numpy(lambda host: (*np.linalg.slogdet(host), np.linalg.det(host)), a)  # type: ignore[no-any-return]
    (count, n, _), factors = a.shape, _by_columns(a)
    pivots, info = empty((count, n), int32, a), empty(count, int32, a)
    if count > 1 and n <= MOST_BATCHED_ROWS:
        with libraries.Session(libraries.BLAS, a.device) as blas:
            name = f"cublas{libraries.LETTERS[a.elemType().name]}getrfBatched"
            blas.call(name, n, addresses(factors), n, pivots, info, count)
    else:
        with libraries.Session(libraries.SOLVER, a.device) as solver:
            workspace = solver.workspace(_named(a, "getrf"), a, n, n, factors, n)
            for k in range(count):
                solver.call(_named(a, "getrf"), n, n, factors[k], n, workspace, pivots[k], info[k:])
    results = empty(count, a._element, a), empty(count, _real_type(a), a), empty(count, a._element, a)
    _multiply_pivots(count)(factors, pivots, *results)
    return results


def eigh(a: CudaArray, upper: bool, with_vectors: bool) -> tuple[CudaArray, CudaArray | None]:
    """The rising eigenvalues, and the eigenvectors as columns. Waits."""
    if not libraries.serve(a):
        found = _by_numpy(np.linalg.eigh if with_vectors else np.linalg.eigvalsh, a, "U" if upper else "L")
        return found if with_vectors else (found, None)
    (count, n, _), vectors = a.shape, _by_columns(a)
    values, info = empty((count, n), _real_type(a), a), empty(count, int32, a)
    task = int(with_vectors), _UPPER if upper else _LOWER, n
    with libraries.Session(libraries.SOLVER, a.device) as solver:
        if count > 1 and n <= _MOST_JACOBI_ROWS:
            name, batch = _named(a, "syevjBatched", "heevjBatched"), (_jacobi_settings("Syevj", a.device), count)
            workspace = solver.workspace(name, a, *task, vectors, n, values, after=batch)
            solver.call(name, *task, vectors, n, values, workspace, len(workspace), info, *batch)
            left = np.flatnonzero(info.toHost()).tolist()
            for k in left:
                vectors[k] = a[k].T
        else:
            left = list(range(count))
        if left:
            name = _named(a, "syevd", "heevd")
            workspace = solver.workspace(name, a, *task, vectors, n, values)
            for k in left:
                solver.call(name, *task, vectors[k], n, values[k], workspace, len(workspace), info[k:])
            _require_success(info, "Eigenvalues did not converge")
    return values, transposed(vectors) if with_vectors else None


def svd(a: CudaArray, full: bool, with_vectors: bool) -> tuple[Any, CudaArray, Any]:
    """`u`, the falling singular values and `vh`. Waits."""
    if not libraries.serve(a):
        found = _by_numpy(np.linalg.svd, a, full, with_vectors)
        return found if with_vectors else (None, found, None)
    # cuSOLVER takes no matrix that is wider than tall. The transpose of `u s vh` is `vh.T s u.T`.
    is_wide = a.shape[1] < a.shape[2]
    columns = a.copy() if is_wide else _by_columns(a)
    is_small = len(a) > 1 and max(a.shape[1:]) <= _MOST_JACOBI_ROWS
    u, values, vh = (is_small and _svd_together(columns.copy(), full)) or _svd_each(columns, full, with_vectors)
    if not with_vectors:
        return None, values, None
    return (vh, values, u) if is_wide else (transposed(u), values, transposed(vh))


def _svd_together(columns: CudaArray, full: bool) -> tuple[CudaArray, CudaArray, CudaArray] | None:
    """None if some matrix did not converge."""
    (count, n, m), name = columns.shape, _named(columns, "gesvdjBatched")
    u, v = (empty((count, side, side), columns._element, columns) for side in (m, n))
    values, info = empty((count, n), _real_type(columns), columns), empty(count, int32, columns)
    task, batch = (1, m, n, columns, m, values, u, m, v, n), (_jacobi_settings("Gesvdj", columns.device), count)
    with libraries.Session(libraries.SOLVER, columns.device) as solver:
        workspace = solver.workspace(name, columns, *task, after=batch)
        solver.call(name, *task, workspace, len(workspace), info, *batch)
    if info.toHost().any():
        return None
    return u if full else u[:, :n], values, transposed(v).conj() if _is_complex(v) else transposed(v)


def _svd_each(columns: CudaArray, full: bool, with_vectors: bool) -> tuple[CudaArray, CudaArray, CudaArray]:
    (count, n, m), name = columns.shape, _named(columns, "gesvd")
    job = ctypes.c_byte(ord(("A" if full else "S") if with_vectors else "N"))
    shapes = [(m if full else n, m), (n, n)] if with_vectors else [(1, 1)] * 2
    u, vh = (empty((count, *shape), columns._element, columns) for shape in shapes)
    values, info = empty((count, n), _real_type(columns), columns), empty(count, int32, columns)
    unconverged = empty(5 * n, _real_type(columns), columns)
    with libraries.Session(libraries.SOLVER, columns.device) as solver:
        workspace = solver.workspace(name, columns, m, n)
        for k in range(count):
            results = values[k], u[k], m, vh[k], n
            solver.call(name, job, job, m, n, columns[k], m, *results, workspace, len(workspace), unconverged, info[k:])
    _require_success(info, "SVD did not converge")
    return u, values, vh


def qr(a: CudaArray, complete: bool) -> tuple[CudaArray, CudaArray]:
    """`q`, and a matrix whose upper triangle is `r`."""
    if not libraries.serve(a):
        return _by_numpy(np.linalg.qr, a, "complete" if complete else "reduced")  # type: ignore[no-any-return]
    (count, m, n), factors = a.shape, _by_columns(a)
    least = min(m, n)
    width = m if complete else least
    scales, q, info = empty((count, least), a._element, a), empty((count, width, m), a._element, a), empty(1, int32, a)
    with libraries.Session(libraries.SOLVER, a.device) as solver:
        name = _named(a, "geqrf")
        workspace = solver.workspace(name, a, m, n, factors, m)
        for k in range(count):
            solver.call(name, m, n, factors[k], m, scales[k], workspace, len(workspace), info)
        q[:, least:] = 0
        q[:, :least] = factors[:, :least]
        name = _named(a, "orgqr", "ungqr")
        workspace = solver.workspace(name, a, m, width, least, q, m, scales)
        for k in range(count):
            solver.call(name, m, width, least, q[k], m, scales[k], workspace, len(workspace), info)
    return transposed(q), transposed(factors)[:, :width]
