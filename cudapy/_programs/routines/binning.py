"""Counting by value, and looking values up in a table."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from ... import _types
from ..._arrays import creation
from ..._kernels.compiling import kernel
from ..._kernels.names import idx
from ..ops.ufuncs import refusal
from . import joining, ordering
from .calls import (
    as_scalar,
    common_element,
    converted,
    empty,
    flat,
    host_dtype,
    integers,
    kind,
    numbers,
    on_host,
    routine,
)
from .summaries import extremes


def _totals(length: int, weights: Any, count: int) -> Any:
    """Zeros of the type to add up in. Atomics on 32 bits are the quickest."""
    if weights is None:
        return creation.zeros(length, _types.uint32 if count < 2**32 else _types.int64)
    return creation.zeros(length, {"f": _types.float64, "c": _types.complex128}.get(kind(weights), _types.int64))


@kernel(checked=False)
def _tally(bins: Any, weights: Any, totals: Any) -> None:
    totals[bins[idx]] += 1 if weights is None else weights[idx]


@routine
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Any:
    """How often each of 0, 1, 2 and so on occurs, or the sum of its weights. Waits, to learn the greatest."""
    x, length = integers(x, "the values"), operator.index(minlength)
    if x.ndim != 1 or length < 0:
        raise ValueError("`bincount` takes a vector, and a `minlength` that is not negative")
    if weights is not None:
        if (weights := numbers(weights)).shape != x.shape or kind(weights) == "c":
            raise ValueError(f"there must be a real weight for each of the {len(x)} values")
        weights = weights if kind(weights) == "f" else converted(weights, _types.float64)
    if len(x):
        least, greatest = extremes(x).tolist()
        if least < 0:
            raise ValueError(f"`bincount` takes no negative values, and one is {least}")
        length = max(length, greatest + 1)
    totals = _totals(length, weights, len(x))
    _tally(len(x))(x, weights, totals)
    return converted(totals, _types.int64) if weights is None else totals


def _last_at_most(points: Any, x: Any) -> Any:
    """The index of the last point that is at most `x`, or 0."""
    low, count = 0, len(points)
    while count > 1:
        half = count >> 1
        if points[low + half] <= x:
            low += half
        count -= half
    return low


@kernel(checked=False)
def _tally_uneven(values: Any, weights: Any, edges: Any, totals: Any) -> None:
    x = values[idx]
    if edges[0] <= x <= edges[len(totals)]:
        totals[_last_at_most(edges[: len(totals)], x)] += 1 if weights is None else weights[idx]


@kernel(checked=False)
def _tally_even(values: Any, weights: Any, edges: Any, totals: Any, scale: float) -> None:
    x, last = edges.dtype.type(values[idx]), len(totals) - 1
    if edges[0] <= x <= edges[last + 1]:
        # Rounding may put the guess in a neighbour of the right bin.
        k = max(min(int((x - edges[0]) * scale), last), 0)
        k = max(k - (x < edges[k]), 0)
        totals[min(k + (x >= edges[k + 1]), last)] += 1 if weights is None else weights[idx]


def _are_even(edges: Any) -> bool:
    """Whether arithmetic in the edges' type finds any value's bin, to within one."""
    limits, wide = np.finfo(edges.dtype), edges.astype(np.float64)
    with np.errstate(all="ignore"):
        width = (wide[-1] - wide[0]) / (len(edges) - 1)
        is_plain = edges.itemsize > 2 and 1 / limits.max < width < limits.max / len(edges)
        return bool(is_plain and 8 * limits.eps * max(abs(wide[0]), abs(wide[-1])) < width)


@routine
def histogram(a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None) -> Any:
    """The count or weight of the values in each bin, and the bins' edges. Without `range` or edges, it waits.

    `bins` is the number of equal bins, or their edges. Only the last bin holds its upper edge. For a rule such as
    "auto", the values are copied to the host, where NumPy chooses the edges.
    """
    a = numbers(a)
    if kind(a) == "c":
        raise refusal("`histogram` of complex numbers")
    if weights is not None and (weights := numbers(weights)).shape != a.shape:
        raise ValueError(f"the weights have the shape {weights.shape}, and the values {a.shape}")
    values, has_rule = flat(converted(a, _types.uint8) if kind(a) == "b" else a), isinstance(bins, str)
    if has_rule and weights is not None:
        raise TypeError("a rule for `bins` does not go with `weights`; give their number or their edges")
    bins = np.array(bins, object) if has_rule else on_host(bins)
    sample = values.toHost() if has_rule else extremes(values) if bins.ndim == 0 and range is None and a.size else ()
    limits = None if range is None else [each if type(each) in (int, float) else on_host(each)[()] for each in range]
    edges = np.histogram_bin_edges(np.array(sample, host_dtype(values._element)), bins[()], limits)  # type: ignore[arg-type]
    on_device, totals = numbers(edges), _totals(max(len(edges) - 1, 0), weights, a.size)
    arguments = values, None if weights is None else flat(weights), on_device, totals
    if bins.ndim == 0 and _are_even(edges):
        _tally_even(a.size)(*arguments, len(totals) / (float(edges[-1]) - float(edges[0])))
    elif len(totals):
        _tally_uneven(a.size)(converted(values, common_element(values, on_device)), *arguments[1:])
    totals = converted(totals, _types.int64 if weights is None else weights._element)
    return totals / np.diff(edges).astype(float) / totals.sum() if density else totals, on_device


@routine
def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    """For each value, the index of its bin among edges that rise or fall. Waits, to learn which they do."""
    edges, side = numbers(bins), "left" if right else "right"
    if edges.ndim != 1 or kind(edges) == "c":
        raise ValueError("`bins` must be a vector of real numbers")
    if (edges[:-1] <= edges[1:]).all():
        return ordering.searchsorted(edges, x, side)
    if not (edges[:-1] >= edges[1:]).all():
        raise ValueError("`bins` must only rise or only fall")
    return len(edges) - ordering.searchsorted(edges[::-1], x, side)


def _finite_slope(points: Any, values: Any, k: Any) -> Any:
    """That of the segment after point `k`, or 0."""
    if not (math.isfinite(values[k]) and points[k] < points[k + 1]):
        return 0.0
    rise = values[k + 1] - values[k]
    slope = rise / (points[k + 1] - points[k]) if math.isfinite(rise) else 0.0
    return slope if math.isfinite(slope) else 0.0


@kernel(checked=False)
def _interpolate(places: Any, points: Any, values: Any, left: Any, right: Any, results: Any) -> None:
    x, last = _types.float64(places[idx]), len(points) - 1
    k = _last_at_most(points, x)
    if x != x and last > 0:
        y = x
    elif x < points[0]:
        y = left[0]
    elif x > points[last]:
        y = right[0]
    elif k == last or x == points[k]:
        y = values[k]
        if x == points[k] and last > 0 and math.isfinite(x):
            # The step from a knot is 0, but carries the gradient. Subtracting +0.0 keeps even the sign of a zero.
            y -= _finite_slope(points, values, min(k, last - 1)) * (points[k] - x) + 0.0
    else:
        # An infinity at one end makes no NaN when the line is drawn from the other.
        end = k + 1 if math.isinf(values[k]) or math.isinf(x - points[k]) else k
        y = values[k]
        if end == k or y != values[end]:
            slope = (values[k + 1] - values[k]) / (points[k + 1] - points[k])
            y = slope * (x - points[end]) + values[end]
    results[idx] = y


@routine
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    """The values at `x` of the straight lines between the points `(xp, fp)`, where `xp` rises.

    Beyond the ends they are `left` and `right`, by default those of the ends, unless the points have a `period`.
    """
    x, points, values = numbers(x), numbers(xp), numbers(fp)
    if kind(x) == "c" or kind(points) == "c":
        raise TypeError("`x` and `xp` must be real numbers")
    if points.ndim != 1 or points.shape != values.shape or points.size == 0:
        raise ValueError(f"`xp` and `fp` must be vectors of one length above 0, not {points.shape} and {values.shape}")
    element = _types.complex128 if kind(values) == "c" else _types.float64
    points, values = converted(points, _types.float64), converted(values, element)
    if period is not None:
        if (period := abs(float(period))) == 0:
            raise ValueError("`period` cannot be zero")
        x, points, left, right = converted(x, _types.float64) % period, points % period, None, None
        order = ordering.argsort(points)
        points, values = points[order], values[order]
        points = joining.concatenate([points[-1:] - period, points, points[:1] + period])
        values = joining.concatenate([values[-1:], values, values[:1]])
    ends = [
        default if given is None else converted(numbers(given), element).reshape(1)
        for given, default in ((left, values[:1]), (right, values[-1:]))
    ]
    results = empty(x.size, element)
    for part in ("real", "imag") if kind(values) == "c" else ("real",):
        _interpolate(x.size)(flat(x), points, *(getattr(each, part) for each in (values, *ends, results)))
    return as_scalar(results.reshape(x.shape))
