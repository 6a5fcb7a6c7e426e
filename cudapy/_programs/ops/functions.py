"""What `CudaArray`'s operators and methods do."""

from __future__ import annotations

from operator import index
from typing import Any, cast

import numpy as np

from ... import _core
from ..._arrays.views import is_fortran_order
from ..._core import CudaArray
from ..._types import ScalarType
from . import eager, reductions, scans, ufuncs
from .eager import at_once, operate
from .graph import Node, argument, kind_of
from .ufuncs import number_type


def _repeats(count: Any, items: Any) -> bool:
    is_scalar = type(count) is CudaArray and count._is_scalar
    return is_scalar and isinstance(items, list | tuple) and kind_of(count._element) in "iu"


def operator(ufunc: np.ufunc, left: Any, right: Any) -> Any:
    if ufunc is np.multiply and (_repeats(left, right) or _repeats(right, left)):
        return NotImplemented  # Python then repeats the sequence.
    # Python would answer `==` by identity.
    if (eager.is_operand(left) and eager.is_operand(right)) or ufunc in (np.equal, np.not_equal):
        return operate(ufunc, left, right)
    return NotImplemented


def power(base: Any, exponent: Any, out: Any = None) -> Any:
    """Takes the short cuts that NumPy's `**` takes."""
    if type(exponent) in (int, float) and isinstance(base._element, ScalarType):
        is_inexact = kind_of(base._element) in "fc"
        if exponent == 2 and (is_inexact or type(exponent) is int):
            return operate(np.square, base, out=out)
        if is_inexact and exponent in (0.5, -1):
            return operate(np.sqrt if exponent == 0.5 else np.reciprocal, base, out=out)
    return operator(np.power, base, exponent) if out is None else operate(np.power, base, exponent, out=out)


def _same(node: Node) -> Node:
    return node


def store(result: Any, out: Any) -> Any:
    if out is None or out is result:
        return result
    if np.shape(out) != result.shape:
        raise ValueError(f"the result has the shape {result.shape}, but `out` has {np.shape(out)}")
    return operate(_same, result, out=out)


def matmul(left: Any, right: Any, out: Any = None) -> Any:
    if not (eager.is_operand(left) and eager.is_operand(right)):
        return NotImplemented
    from ..linalg import products

    return store(at_once(products.matmul, left, right), out)


def optional_type(dtype: Any) -> ScalarType | None:
    return None if dtype is None else number_type(dtype)


def total_type(name: str, a: Any, dtype: Any, out: Any) -> ScalarType | None:
    """What a total is told to compute in. Without a `dtype`, NumPy takes the common type of the array and `out`."""
    if out is None or dtype is not None or not isinstance(out, CudaArray | eager.Deferred):
        return optional_type(dtype)
    given, wanted = (number_type(each._element) for each in cast(Any, (a, out)))
    if name in ("sum", "prod") or (name == "mean" and kind_of(given) in "fc"):
        return ufuncs.common_type(argument(0, given), argument(0, wanted))
    return None


def reduce(name: str, a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    element = total_type(name, a, dtype, out)
    return store(operate((reductions.reduction, name, as_axes(axis), element, bool(keepdims)), a), out)


def as_axes(axis: Any) -> Any:
    """None, an int or a tuple of ints."""
    if axis is None or type(axis) is int:
        return axis
    return tuple(map(_as_axis, axis)) if isinstance(axis, tuple) else _as_axis(axis)


def _as_axis(axis: Any) -> int:
    if isinstance(axis, bool) or not isinstance(axis, int | np.integer | CudaArray | eager.Deferred):
        raise TypeError(f"`axis` must be an integer, a tuple of them or None, not a `{type(axis).__name__}`")
    return index(cast(Any, axis))


def accumulate(ufunc: np.ufunc, a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    dtype = total_type("sum", a, dtype, out)
    element = dtype or number_type(a._element)
    if dtype is None and ufunc in (np.add, np.multiply):
        element = reductions.sum_type(element)
    return store(at_once(scans.running_totals, astype(a, element, "unsafe", False), ufunc, axis), out)


def astype(a: Any, dtype: Any, casting: str = "unsafe", copy: bool = True, order: str = "K") -> Any:
    element = number_type(dtype)
    if casting != "unsafe":
        ufuncs.check_cast(number_type(a._element), element, casting)
    if order != "K" and is_fortran_order(a, order) and a.ndim > 1:
        return astype(a.T, element, casting, copy, "C").T
    reorders = order != "K" and type(a) is CudaArray and not a._ragged and not a._contiguous
    if not copy and a._element is element and not reorders:
        return a
    if type(a) is CudaArray and a._ragged:
        return CudaArray(a, element)
    result = operate((ufuncs.cast, element), a, out=_core.empty(a.shape, element, a.device, None) if reorders else None)
    result._is_scalar = a._is_scalar
    return result


def clip(a: Any, low: Any, high: Any, out: Any = None) -> Any:
    element = getattr(a, "_element", None)
    if isinstance(element, ScalarType) and kind_of(element) in "iu":
        limits = np.iinfo(element.dtype)  # A bound beyond the type's range is no bound.
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if low is None:
        return operate(_same, a, out=out) if high is None else operate(np.minimum, a, high, out=out)
    return operate(np.maximum, a, low, out=out) if high is None else operate(ufuncs.clip, a, low, high, out=out)


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if x is None and y is None:
        return at_once(scans.nonzero, condition)
    if x is None or y is None:
        raise ValueError("`where` takes both `x` and `y`, or neither")
    result = operate(ufuncs.where, condition, x, y)
    result._is_scalar = False  # NumPy's is an array even with no dimensions.
    return result
