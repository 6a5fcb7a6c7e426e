"""What `CudaArray`'s methods and NumPy's functions do."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from operator import index
from typing import Any, cast

import numpy as np

from ..._arrays import creation
from ..._core import CudaArray
from ..._types import ScalarType
from .. import functional
from . import eager, graph, reductions, scans, ufuncs
from .eager import at_once, operate
from .graph import Node, kind_of
from .ufuncs import number_type, refusal


def operator(ufunc: np.ufunc, left: Any, right: Any) -> Any:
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


def _store(result: Any, out: Any) -> Any:
    if out is None:
        return result
    if np.shape(out) != result.shape:
        raise ValueError(f"the result has the shape {result.shape}, but `out` has {np.shape(out)}")
    return operate(_same, result, out=out)


def matmul(left: Any, right: Any, out: Any = None) -> Any:
    if not (eager.is_operand(left) and eager.is_operand(right)):
        return NotImplemented
    from ..linalg import products

    return _store(at_once(products.matmul, left, right), out)


def _optional_type(dtype: Any) -> ScalarType | None:
    return None if dtype is None else number_type(dtype)


def reduce(name: str, a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    if axis is not None and type(axis) is not int:
        axis = tuple(map(_as_axis, axis)) if isinstance(axis, tuple) else _as_axis(axis)
    return _store(operate((reductions.reduction, name, axis, _optional_type(dtype), bool(keepdims)), a), out)


def _as_axis(axis: Any) -> int:
    if isinstance(axis, bool) or not isinstance(axis, int | np.integer | CudaArray | eager.Deferred):
        raise TypeError(f"`axis` must be an integer, a tuple of them or None, not a `{type(axis).__name__}`")
    return index(cast(Any, axis))


def cumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    element = _optional_type(dtype) or reductions.sum_type(number_type(a._element))
    return _store(at_once(scans.running_sums, astype(a, element, "unsafe", False), axis), out)


def astype(a: Any, dtype: Any, casting: str = "unsafe", copy: bool = True) -> Any:
    element = number_type(dtype)
    if casting != "unsafe":
        ufuncs.check_cast(number_type(a._element), element, casting)
    if not copy and a._element is element:
        return a
    if type(a) is CudaArray and a._ragged:
        return CudaArray(a, element)
    result = operate((ufuncs.cast, element), a)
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


_REDUCING = {"add": "sum", "multiply": "prod", "minimum": "min", "maximum": "max"}
_REDUCING |= {"logical_or": "any", "logical_and": "all"}


def _with_options(ufunc: np.ufunc, dtype: ScalarType | None, casting: str, into: Any, *nodes: Node) -> Any:
    result = ufuncs.apply(ufunc, *nodes, dtype=dtype, casting=casting)
    if into is None:
        return result
    ufuncs.check_cast(result.type, into, casting)
    return graph.convert(result, into)


def _call_ufunc(ufunc: np.ufunc, *inputs: Any, out: Any = None, dtype: Any = None, casting: str = "same_kind") -> Any:
    if ufunc.nout > 1 and out is not None:
        results = _call_ufunc(ufunc, *inputs, dtype=dtype, casting=casting)
        return tuple(map(_store, results, out))
    if dtype is None and casting == "same_kind":
        return operate(ufunc, *inputs, out=out)
    into = None if out is None else number_type(out.dtype)
    return operate((_with_options, ufunc, _optional_type(dtype), casting, into), *inputs, out=out)


def numpy_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if not all(map(eager.is_operand, inputs)):
        return NotImplemented
    name = ufunc.__name__
    if "out" in options and ufunc.nout == 1:
        options["out"] = options["out"][0]
    if method == "__call__":
        if ufunc is np.matmul:
            return _call(name, matmul, inputs, options)
        return _call(name, _call_ufunc, (ufunc, *inputs), options)
    if method == "reduce" and name in _REDUCING:
        return _call(f"{name}.reduce", reduce, (_REDUCING[name], *inputs), {"axis": 0} | options)
    if method == "accumulate" and ufunc is np.add:
        return _call("add.accumulate", cumsum, inputs, {"axis": 0} | options)
    raise refusal(f"`np.{name}.{method}`")


def _call(name: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    for keyword in kwargs:
        if keyword not in _parameters(function):
            raise refusal(f"`np.{name}` with `{keyword}=`")
    return function(*args, **kwargs)


@functools.cache
def _parameters(function: Callable[..., Any]) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters)


def _reducer(name: str) -> Callable[..., Any]:
    if name in ("sum", "prod", "mean"):
        return functools.partial(reduce, name)
    return lambda a, axis=None, out=None, keepdims=False: reduce(name, a, axis, None, out, keepdims)


def _numpy_clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, min: Any = None, max: Any = None) -> Any:
    return clip(a, min if a_min is None else a_min, max if a_max is None else a_max, out)


def _as_array(value: Any) -> Any:
    return value if isinstance(value, CudaArray | eager.Deferred) else eager.on_host(value)


def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    a, b, rtol, atol = (each if isinstance(each, eager.NUMBERS) else _as_array(each) for each in (a, b, rtol, atol))
    b = b + 0.0  # Integers could wrap.
    with np.errstate(invalid="ignore"):  # For the operands that are on the host.
        close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | np.equal(a, b)
    return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


def _array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    a, b = _as_array(a1), _as_array(a2)
    if a.shape != b.shape:
        return False
    same = np.equal(a, b)
    return bool((same | (np.isnan(a) & np.isnan(b)) if equal_nan else same).all())


def _allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    return bool(_isclose(a, b, rtol, atol, equal_nan).all())


def _copy(a: Any) -> Any:
    is_list = getattr(a, "_list_depth", 0) > 0  # In a fused function, where its own copy is a list too.
    copy = astype(a, a._element) if is_list else a.copy()
    copy._is_scalar = False
    return copy


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: lambda a, axis=None: a.size if axis is None else a.shape[axis],
    np.copy: _copy,
    np.reshape: lambda a, shape, order="C": a.reshape(shape, order=order),
    np.ravel: lambda a, order="C": a.ravel(order),
    np.squeeze: lambda a, axis=None: a.squeeze(axis),
    np.transpose: lambda a, axes=None: a.transpose(axes),
    np.astype: lambda x, dtype, copy=True: astype(x, dtype, copy=copy),
    np.cumsum: cumsum,
    np.where: where,
    np.clip: _numpy_clip,
    np.isclose: _isclose,
    np.allclose: _allclose,
    np.array_equal: _array_equal,
    np.amin: _reducer("min"),
    np.amax: _reducer("max"),
    **{getattr(np, name): _reducer(name) for name in "sum prod mean min max argmin argmax any all".split()},
    **{getattr(np, name): getattr(creation, name) for name in ("zeros_like", "ones_like", "empty_like", "full_like")},
    np.dot: lambda *arguments: at_once(functional.dot, *arguments),
    np.linalg.inv: lambda *arguments: at_once(functional.inv, *arguments),
    np.linalg.solve: lambda *arguments: at_once(functional.solve, *arguments),
}


def numpy_function(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if function not in _FUNCTIONS:
        submodule = "".join(f"{part}." for part in function.__module__.split(".")[1:2] if part in ("linalg", "fft"))
        raise refusal(f"`np.{submodule}{function.__name__}`")
    return _call(function.__name__, _FUNCTIONS[function], args, kwargs)
