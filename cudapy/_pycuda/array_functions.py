"""The functions of `pycuda.gpuarray` and `pycuda.cumath` that compute, through NumPy's on device arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core import CudaArray
from .._runtime.streams import Stream
from .arrays import is_fortran, placed
from .streams import on


def require_device_array(name: str, *operands: Any) -> None:
    if operands and not any(isinstance(operand, CudaArray) for operand in operands):
        raise TypeError(f"`{name}` takes a device array, not a `{type(operands[0]).__name__}`; copy it with `to_gpu`")


def each(function: Any, *operands: Any, out: Any = None, stream: Any = None) -> Any:
    """An elementwise function. Its result is in Fortran order if its operands are, as raw kernels would expect."""
    require_device_array(function.__name__, *operands)
    arrays = [operand for operand in operands if np.ndim(operand)]
    with on(stream):
        if out is not None and isinstance(function, np.ufunc):
            return function(*operands, out=out)
        if out is not None:
            out[...] = function(*operands)
            return out
        if not arrays or not all(is_fortran(array) and array.shape == arrays[0].shape for array in arrays):
            return function(*operands)
        result = function(*(operand.T if np.ndim(operand) else operand for operand in operands))
        return tuple(part.T for part in result) if isinstance(result, tuple) else result.T


def unary(name: str, ufunc: np.ufunc) -> Callable[..., CudaArray]:
    def function(array: CudaArray, stream_or_out: Any = None, *, out: Any = None, stream: Any = None) -> Any:
        if isinstance(stream_or_out, Stream):
            stream = stream_or_out
        elif stream_or_out is not None:
            out = stream_or_out
        return each(ufunc, array, out=out, stream=stream)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"`np.{ufunc.__name__}` of a device array, into `out` and on `stream` if they are given."
    return function


def fmod(arg: CudaArray, mod: Any, stream: Any = None) -> Any:
    """The remainders, with the sign of `arg`."""
    return each(np.fmod, arg, mod, stream=stream)


def modf(arg: CudaArray, stream: Any = None) -> Any:
    """The fractional and the whole parts."""
    return each(np.modf, arg, stream=stream)


def frexp(arg: CudaArray, stream: Any = None) -> Any:
    """The significands and the exponents, both as floats."""

    def frexp(values: Any) -> Any:
        significands, exponents = np.frexp(values)
        return significands, exponents.astype(significands.dtype)

    return each(frexp, arg, stream=stream)


def ldexp(significand: CudaArray, exponent: CudaArray, stream: Any = None) -> Any:
    """`significand * 2**exponent`, with the exponents cut to whole numbers."""

    def ldexp(values: Any, powers: Any) -> Any:
        return np.ldexp(values, powers.astype(np.int32))

    return each(ldexp, significand, exponent, stream=stream)


def maximum(a: Any, b: Any, out: Any = None, stream: Any = None) -> Any:
    """The greater of each pair. As in C's `fmax`, a number wins over NaN."""
    return each(np.fmax, a, b, out=out, stream=stream)


def minimum(a: Any, b: Any, out: Any = None, stream: Any = None) -> Any:
    """The lesser of each pair. As in C's `fmin`, a number wins over NaN."""
    return each(np.fmin, a, b, out=out, stream=stream)


def where(criterion: CudaArray, then_: Any, else_: Any, out: Any = None, stream: Any = None) -> Any:
    """`then_` where the criterion is not zero, and `else_` elsewhere."""
    return each(np.where, criterion, then_, else_, out=out, stream=stream)


def if_positive(criterion: CudaArray, then_: Any, else_: Any, out: Any = None, stream: Any = None) -> Any:
    """`then_` where the criterion is above zero, and `else_` elsewhere."""
    return where(each(np.greater, criterion, 0, stream=stream), then_, else_, out, stream)


def _logical(ufunc: np.ufunc, operands: Sequence[Any], out: Any, allocator: Any) -> CudaArray:
    return placed(each(ufunc, *operands, out=out), allocator if out is None else None)


def logical_and(x1: Any, x2: Any, /, out: Any = None, *, allocator: Any = None) -> CudaArray:
    """As NumPy's."""
    return _logical(np.logical_and, (x1, x2), out, allocator)


def logical_or(x1: Any, x2: Any, /, out: Any = None, *, allocator: Any = None) -> CudaArray:
    """As NumPy's."""
    return _logical(np.logical_or, (x1, x2), out, allocator)


def logical_not(x: Any, /, out: Any = None, *, allocator: Any = None) -> CudaArray:
    """As NumPy's."""
    return _logical(np.logical_not, (x,), out, allocator)


def take(a: CudaArray, indices: CudaArray, out: Any = None, stream: Any = None) -> Any:
    """The elements at those indices."""
    with on(stream):
        taken = a.ravel("A")[indices]
        if out is None:
            return taken
        out[...] = taken
    return out


def concatenate(arrays: Sequence[CudaArray], axis: int = 0, allocator: Any = None) -> CudaArray:
    """As NumPy's."""
    require_device_array("concatenate", *arrays)
    joined: Any = np.concatenate(arrays, axis)
    return placed(joined, allocator)


def stack(arrays: Sequence[CudaArray], axis: int = 0, allocator: Any = None) -> CudaArray:
    """As NumPy's. The result is in Fortran order if the arrays are, or if vectors become its columns."""
    require_device_array("stack", *arrays)
    by_columns = all(is_fortran(array) or (np.ndim(array) == 1 and axis in (1, -1)) for array in arrays)
    stacked: Any = np.stack(list(map(np.transpose, arrays)), -1 - axis).T if by_columns else np.stack(arrays, axis)
    return placed(stacked, allocator)


def transpose(a: CudaArray, axes: Any = None) -> CudaArray:
    """The same as `a.transpose(axes)`."""
    return a.transpose(axes)


def reshape(a: CudaArray, *shape: Any, order: str = "C") -> CudaArray:
    """The same as `a.reshape(shape)`."""
    return a.reshape(*shape, order=order)
