"""Reductions and running totals. Each reduction is one expression, so it makes no array of its input's size."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ... import _types
from ..._types import ScalarType
from ..ops import functions, graph, ufuncs
from ..ops.eager import operate
from ..ops.functions import as_axes
from ..ops.graph import Node, formula, kind_of
from ..ops.reductions import reduction
from .calls import Function, along, assign, empty, fusable, inexact, is_complex, numbers, real_type, routine

_NEUTRAL = {"sum": "0", "prod": "1", "any": "False", "all": "True"}
_COMBINING = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}


def _counted(x: Node, skips_nan: bool, where: Node | None) -> Node | None:
    """Which elements take part, in the shape of `x`. None for all."""
    if where is not None:
        if graph.broadcast_shapes([where.shape, x.shape]) != x.shape:
            raise ValueError(f"`where` has the shape {where.shape}, which does not broadcast to {x.shape}")
        where = formula("{0}", _types.bool_, graph.convert(where, _types.bool_), shape=x.shape)
    if not skips_nan or kind_of(x.type) not in "fc":
        return where
    is_number = formula("{0} == {0}", _types.bool_, x)
    return is_number if where is None else formula("{0} & {1}", _types.bool_, is_number, where)


def _or_else(x: Node, counted: Node | None, other: str) -> Node:
    return x if counted is None else formula(f"{{0}} if {{1}} else {other}", x.type, x, counted)


def _mean(x: Node, counted: Node | None, axis: Any, dtype: ScalarType | None, keepdims: bool) -> Node:
    if counted is None:
        return reduction("mean", axis, dtype, keepdims, x)
    element = dtype or inexact(x.type)
    working = _types.float32 if kind_of(element) == "f" and element.itemsize == 2 else element
    total = reduction("sum", axis, working, keepdims, _or_else(x, counted, "0"))
    return graph.convert(ufuncs.apply(np.divide, total, reduction("sum", axis, None, keepdims, counted)), element)


def _extreme(name: str, x: Node, counted: Node | None, initial: Node | None, axis: Any, keepdims: bool) -> Node:
    if initial is not None:
        initial = graph.convert(initial, x.type)
        if 0 in x.shape:
            return formula("{0}", x.type, initial, shape=reduction("sum", axis, None, keepdims, x).shape)
        x = x if counted is None else formula("{0} if {1} else {2}", x.type, x, counted, initial)
        return ufuncs.apply(_COMBINING[name], reduction(name, axis, None, keepdims, x), initial)  # type: ignore[no-any-return]
    bound = "math.inf" if name == "min" else "-math.inf"
    filled = _or_else(x, counted, f"complex({bound}, {bound})" if kind_of(x.type) == "c" else bound)
    found = reduction(name, axis, None, keepdims, filled)
    return found if counted is None else _or_else(found, reduction("any", axis, None, keepdims, counted), "math.nan")


def _summary(name: str, axis: Any, dtype: Any, keepdims: bool, given: tuple[bool, ...], x: Node, *rest: Node) -> Any:
    skips_nan, has_initial, has_where = given
    initial, counted = rest[0] if has_initial else None, _counted(x, skips_nan, rest[-1] if has_where else None)
    if name == "mean":
        return _mean(x, counted, axis, dtype, keepdims)
    if name in ("min", "max"):
        return _extreme(name, x, counted, initial, axis, keepdims)
    total = reduction(name, axis, dtype, keepdims, _or_else(x, counted, _NEUTRAL[name]))
    return total if initial is None else ufuncs.apply(_COMBINING[name], total, graph.convert(initial, total.type))


def summarise(
    name: str,
    a: Any,
    axis: Any,
    dtype: Any,
    out: Any,
    keepdims: bool,
    initial: Any,
    where: Any,
    skips_nan: bool = False,
) -> Any:
    a = numbers(a)
    dtype = functions.total_type(name, a, dtype, out)
    given = skips_nan, initial is not None, where is not True
    if not any(given):
        return functions.reduce(name, a, axis, dtype, None, keepdims)
    if name in ("min", "max") and where is not True and initial is None:
        raise ValueError(f"the `{name}` of no elements has no value, so `where=` needs `initial=`")
    if initial is not None and (name not in _COMBINING or np.ndim(initial)):
        raise TypeError("`initial` must be a single number, and goes only with a sum, product, minimum or maximum")
    if isinstance(initial, np.generic):  # Python's number raises if it does not fit, where a cast would wrap.
        initial = initial.item()
    rest = [value for value, is_given in zip((initial, where), given[1:], strict=True) if is_given]
    return operate((_summary, name, as_axes(axis), dtype, bool(keepdims), given), a, *rest)


def _named(name: str, doc: str, function: Function) -> Function:
    function.__name__, function.__doc__ = name, doc + (" It passes over NaN." if name.startswith("nan") else "")
    return fusable(function)


def _totalling(name: str, doc: str) -> Function:
    def total(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        return summarise(
            name.removeprefix("nan"), a, axis, dtype, out, keepdims, initial, where, name.startswith("nan")
        )

    return _named(name, doc, total)


def _averaging(name: str) -> Function:
    def average(
        a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True
    ) -> Any:
        return summarise("mean", a, axis, dtype, out, keepdims, None, where, name.startswith("nan"))

    return _named(name, "The mean along some axes, or all.", average)


def _bounding(name: str, doc: str) -> Function:
    def bound(
        a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
    ) -> Any:
        return summarise(name.removeprefix("nan"), a, axis, None, out, keepdims, initial, where, name.startswith("nan"))

    return _named(name, doc, bound)


def _testing(name: str, doc: str) -> Function:
    def test(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True) -> Any:
        return summarise(name, a, axis, None, out, keepdims, None, where)

    return _named(name, doc, test)


def _locating(name: str, doc: str) -> Function:
    def locate(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Any:
        return functions.reduce(name, numbers(a), axis, None, None, keepdims)

    return _named(name, doc, locate)


sum_, nansum = (_totalling(name, "The sum along some axes, or all.") for name in ("sum", "nansum"))
prod, nanprod = (_totalling(name, "The product along some axes, or all.") for name in ("prod", "nanprod"))
mean, nanmean = map(_averaging, ("mean", "nanmean"))
min_, nanmin = (_bounding(name, "The least element along some axes, or all.") for name in ("min", "nanmin"))
max_, nanmax = (_bounding(name, "The greatest element along some axes, or all.") for name in ("max", "nanmax"))
amin, amax = min_, max_
any_ = _testing("any", "Whether some element is nonzero, along some axes or all.")
all_ = _testing("all", "Whether every element is nonzero, along some axes or all.")
argmin = _locating("argmin", "The index of the first least element, along an axis or in the flattened array.")
argmax = _locating("argmax", "The index of the first greatest element, along an axis or in the flattened array.")


def _span(axis: Any, dtype: ScalarType | None, keepdims: bool, x: Node) -> Any:
    x = graph.convert(x, dtype or x.type)
    return ufuncs.apply(np.subtract, *(reduction(name, axis, None, keepdims, x) for name in ("max", "min")))


@fusable
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    """The greatest element less the least, along some axes or all."""
    a = numbers(a)
    return operate((_span, as_axes(axis), functions.total_type("sum", a, None, out), bool(keepdims)), a)


def _count(axis: Any, keepdims: bool, x: Node) -> Node:
    return reduction("sum", axis, None, keepdims, graph.convert(x, _types.bool_))


@fusable
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The number of elements that are not zero, along some axes or all."""
    return operate((_count, as_axes(axis), bool(keepdims)), numbers(a))


def _spread(name: str, axis: Any, dtype: Any, keepdims: bool, given: tuple[bool, ...], *nodes: Node) -> Node:
    """In two sweeps, the mean and then the squared distances from it, so that a large mean costs no accuracy."""
    (x, ddof, count, *rest), (has_mean, has_where) = nodes, given
    skips_nan = name.startswith("nan") and kind_of(x.type) in "fc"
    counted = _counted(x, skips_nan, rest[-1] if has_where else None)
    element = dtype or inexact(x.type)
    if kind_of(element) not in "fc":
        raise TypeError(f"`{name}` computes in floats, not in {element}; drop `dtype=`, and convert with `astype`")
    if has_mean and dtype is None and not skips_nan:
        element = ufuncs.common_type(graph.argument(0, element), rest[0])
    working = _types.float32 if kind_of(element) == "f" and element.itemsize == 2 else element
    # Values that were narrowed before their mean is taken off would lose their spread.
    working = ufuncs.common_type(graph.argument(0, working), x, *rest[:has_mean])
    x = graph.convert(x, working)
    centre = graph.convert(rest[0], working) if has_mean else _mean(x, counted, axis, None, True)
    square = "{0}.real * {0}.real + {0}.imag * {0}.imag" if kind_of(working) == "c" else "{0} * {0}"
    squares = formula(square, real_type(working), ufuncs.apply(np.subtract, x, centre))
    total = reduction("sum", axis, None, keepdims, _or_else(squares, counted, "0"))
    count = count if counted is None else reduction("sum", axis, None, keepdims, counted)
    text = "{0} / ({1} - {2}) if {1} > {2} else " + ("math.nan" if skips_nan else "{0} * math.inf")
    result = formula(f"math.sqrt({text})" if name.endswith("std") else text, total.type, total, count, ddof)
    return graph.convert(result, dtype or real_type(element))


def _spreading(name: str, what: str) -> Function:
    def spread(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Any = True,
        mean: Any = None,
        correction: float | None = None,
    ) -> Any:
        if correction is not None and ddof != 0:
            raise ValueError("`ddof` and `correction` mean the same; give one of them")
        a, axes = numbers(a), as_axes(axis)
        listed = range(a.ndim) if axes is None else axes if isinstance(axes, tuple) else (axes,)
        count = math.prod(a.shape[normalize_axis_index(each, a.ndim)] for each in listed)
        given = mean is not None, where is not True
        rest = [value for value, is_given in zip((mean, where), given, strict=True) if is_given]
        dtype = functions.total_type("mean", a, dtype, None if is_complex(a) else out)
        operation = _spread, name, axes, dtype, bool(keepdims), given
        return operate(operation, a, float(ddof if correction is None else correction), count, *rest)

    return _named(name, f"The {what} along some axes, or all. The divisor is the count less `ddof`.", spread)


var, nanvar = (_spreading(name, "variance") for name in ("var", "nanvar"))
std, nanstd = (_spreading(name, "standard deviation") for name in ("std", "nanstd"))


@fusable
def cumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
    """The running sums along an axis, or of the flattened array."""
    return functions.accumulate(np.add, numbers(a), axis, dtype, out)


@fusable
def cumprod(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
    """The running products along an axis, or of the flattened array."""
    return functions.accumulate(np.multiply, numbers(a), axis, dtype, out)


def _cumulative(ufunc: np.ufunc, x: Any, axis: int | None, dtype: Any, out: Any, include_initial: bool) -> Any:
    x = numbers(x)
    if axis is None and x.ndim > 1:
        raise ValueError("an array of several dimensions needs `axis`")
    totals = functions.accumulate(ufunc, x, axis, functions.total_type("sum", x, dtype, out))
    if not include_initial:
        return totals
    axis = normalize_axis_index(axis or 0, totals.ndim)
    result = empty([extent + (k == axis) for k, extent in enumerate(totals.shape)], totals._element)
    assign(result[along(axis, 0)], ufunc.identity)
    assign(result[along(axis, slice(1, None))], totals)
    return result


@routine
def cumulative_sum(
    x: Any, /, *, axis: int | None = None, dtype: Any = None, out: Any = None, include_initial: bool = False
) -> Any:
    """The running sums along an axis, perhaps after a first 0."""
    return _cumulative(np.add, x, axis, dtype, out, include_initial)


@routine
def cumulative_prod(
    x: Any, /, *, axis: int | None = None, dtype: Any = None, out: Any = None, include_initial: bool = False
) -> Any:
    """The running products along an axis, perhaps after a first 1."""
    return _cumulative(np.multiply, x, axis, dtype, out, include_initial)


def _both_ends(x: Node) -> Node:
    least, greatest = (reduction(name, None, None, False, x) for name in ("min", "max"))
    return formula("{1} if {2} else {0}", x.type, least, greatest, graph.position((2,), 0))


def extremes(a: Any) -> Any:
    """Waits, and gives the least and the greatest element on the host."""
    return operate(_both_ends, a).toHost()
