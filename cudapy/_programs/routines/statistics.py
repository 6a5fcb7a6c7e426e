"""Quantiles, weighted means and covariances."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ... import _types
from ..._core import CudaArray
from ..._types import ScalarType
from ..ops import functions, graph, ufuncs
from ..ops.eager import operate
from ..ops.graph import Node, Shape, formula, kind_of
from . import ordering, shapes, summaries
from .calls import (
    as_scalar,
    assign,
    common_element,
    contiguous,
    converted,
    empty,
    host_dtype,
    kind,
    moved_last,
    numbers,
    on_host,
    picked,
    routine,
)
from .picking import picked_along

# Hyndman and Fan's alpha and beta.
_PLOTTING = {"interpolated_inverted_cdf": (0, 1), "hazen": (1 / 2, 1 / 2), "weibull": (0, 0)}
_PLOTTING |= {"median_unbiased": (1 / 3, 1 / 3), "normal_unbiased": (3 / 8, 3 / 8)}
_PICKING = "lower", "higher", "nearest", "inverted_cdf", "closest_observation"


def _lines(a: CudaArray, axis: Any, keepdims: bool) -> tuple[Any, Shape]:
    """A row for each result, and the shape of the results."""
    axes = tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)
    shape = tuple(1 if k in axes else n for k, n in enumerate(a.shape) if keepdims or k not in axes)
    lines = contiguous(moved_last(a, axes)).reshape(math.prod(shape), math.prod(a.shape[k] for k in axes))
    return lines, shape


def _unless_nan(value: Node, last: Node) -> Node:
    """A sort puts any NaN last."""
    return formula("{0} if {1} == {1} else {1}", value.type, value, last)


@routine
def median(a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False) -> Any:
    """The middle value, or the mean of the middle two, along some axes or all. NaN if there is one."""
    lines, shape = _lines(numbers(a), axis, keepdims)
    lines, count = ordering.sort(lines), lines.shape[1]
    middle = lines[:, max(count - 1, 0) // 2 : count // 2 + 1].mean(1, functions.total_type("mean", lines, None, out))
    if count and kind(lines) in "fc":
        middle = operate(_unless_nan, middle, lines[:, -1])
    return as_scalar(middle.reshape(shape))


def _places(q: Any, count: int, method: str) -> Any:
    """Where the quantiles lie among the sorted values, counted from 0."""
    if method in _PLOTTING:
        alpha, beta = _PLOTTING[method]
        return count * q + (alpha + q * (1 - alpha - beta)) - 1
    place, rank = (count - 1) * q, count * q - 1
    return {
        "linear": place,
        "lower": np.floor(place),
        "higher": np.ceil(place),
        "nearest": np.round(place),
        "midpoint": (np.floor(place) + np.ceil(place)) / 2,
        "inverted_cdf": np.ceil(rank),
        "averaged_inverted_cdf": np.where(rank % 1 == 0, rank + 0.5, np.ceil(rank)),
        "closest_observation": np.round(count * q) - 1,
    }[method]


def _between(element: ScalarType, low: Node, high: Node, fraction: Node) -> Node:
    """From the nearer end, as NumPy does, so that the result is monotonic and exact at both."""
    text = "{1} - ({1} - {0}) * (1 - {2}) if {2} >= 0.5 else {0} + ({1} - {0}) * {2}"
    return formula(text, element, *(graph.convert(node, element) for node in (low, high, fraction)))


def _fitted(weights: Any, a: Any, axis: Any) -> Any:
    """Weights for each element, or for those along `axis`, in the array's shape."""
    weights = numbers(weights)
    if weights.shape == a.shape:
        return weights
    axes = () if axis is None else normalize_axis_tuple(axis, a.ndim)
    if axis is None or weights.shape != tuple(a.shape[k] for k in axes):
        raise ValueError(f"the weights have the shape {weights.shape}, not that of the array or of its `axis`")
    aligned = shapes.moveaxis(weights[..., *[None] * (a.ndim - len(axes))], range(len(axes)), axes)
    return shapes.broadcast_to(aligned, a.shape)


def _weighted_quantiles(lines: Any, weights: Any, fractions: Any) -> Any:
    """For each fraction and line, the first value by which that share of the weight is reached."""
    order = ordering.argsort(lines)
    totals = picked_along(weights, order, 1, checked=False).cumsum(1, _types.float64)
    if not ((weights >= 0).all() & (totals[:, -1] > 0).all() & np.isfinite(totals[:, -1]).all()):
        raise ValueError("the weights must be finite and not negative, and some of each line must be above 0")
    shares, lines = totals / totals[:, -1:], picked_along(lines, order, 1, checked=False)
    shares = converted(shares, ufuncs.number_type(fractions.dtype))  # As NumPy compares them.
    # A value of no weight is not even the least.
    places = summaries.count_nonzero(shares[:, None] < numbers(fractions)[:, None], 2)
    places = np.maximum(places, summaries.count_nonzero(totals == 0, 1, keepdims=True))
    values = picked_along(lines, places, 1, checked=False).T
    return operate(_unless_nan, values, lines[:, -1]) if kind(lines) == "f" else values


def _quantiles(theirs: Any, whole: int, a: Any, q: Any, axis: Any, method: str, keepdims: bool, weights: Any) -> Any:
    a = numbers(a)
    q = q if type(q) in (int, float) else on_host(q)
    # NumPy checks `q`, the method and the type, and knows the result's.
    element = ufuncs.number_type(np.asarray(theirs(np.zeros(1, host_dtype(a._element)), q, method=method)).dtype)
    lines, shape = _lines(a, axis, keepdims)
    count, shape = lines.shape[1], np.shape(q) + shape
    if count == 0:
        raise ValueError("an empty axis has no quantiles")
    if weights is not None:
        if method != "inverted_cdf":
            raise ValueError('`weights` needs `method="inverted_cdf"`')
        weights = _lines(_fitted(weights, a, axis), axis, keepdims)[0]
        return as_scalar(contiguous(_weighted_quantiles(lines, weights, np.ravel(q) / whole)).reshape(shape))
    lines = ordering.sort(lines)
    # As in NumPy, a float32 `q` finds its place in that type, where 10 * 0.1 is 1 and not a little more.
    fractions = np.ravel(q) / whole
    found = _places(fractions.astype(float) if fractions.itemsize == 2 else fractions, count, method).astype(float)
    places = np.clip(found, 0, count - 1)
    below = places.astype(np.int64)
    values = picked(lines.T, numbers(below))
    is_end = method == "linear" and whole == 1 and np.asarray(q).dtype.kind != "f"
    if method not in _PICKING and not is_end and kind_of(element) == "f":
        # Where NumPy does not look at the next value, an infinity there must make no NaN.
        has_next = (found >= 0) & ((places > below) | (method != "averaged_inverted_cdf"))
        above = picked(lines.T, numbers(np.minimum(below + has_next, count - 1)))
        values = operate((_between, element), values, above, (places - below)[:, None])
    if kind(lines) == "f":
        values = operate(_unless_nan, values, lines[:, -1])
    return as_scalar(converted(values, element).reshape(shape))


@routine
def quantile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> Any:
    """The values below which the fractions `q` of the elements lie, along some axes or all."""
    return _quantiles(np.quantile, 1, a, q, axis, method, keepdims, weights)


@routine
def percentile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> Any:
    """As `quantile`, with `q` from 0 to 100."""
    return _quantiles(np.percentile, 100, a, q, axis, method, keepdims, weights)


@routine
def average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False) -> Any:
    """The weighted mean along some axes, or all; with `returned`, also the sum of the weights. With those, it waits."""
    a = numbers(a)
    if weights is None:
        mean = a.mean(axis, keepdims=keepdims)
        return (mean, as_scalar(np.full_like(mean, a.size / max(mean.size, 1)))) if returned else mean
    weights = _fitted(weights, a, axis)
    element = common_element(a, weights, *[empty(0, _types.float64)] * (kind(a) in "biu"))
    total = weights.sum(axis, element, keepdims=keepdims)
    if not total.all():
        raise ZeroDivisionError("the weights add up to zero")
    mean = np.multiply(a, weights, dtype=element).sum(axis, keepdims=keepdims) / total
    return (mean, total) if returned else mean


def _weights(given: Any, count: int, name: str) -> Any:
    weights = converted(numbers(given), _types.float64)
    if weights.shape != (count,):
        raise RuntimeError(f"`{name}` needs a weight for each of the {count} observations, not {weights.shape}")
    if (weights < 0).any():
        raise ValueError(f"`{name}` cannot be negative")
    if name == "fweights" and (weights % 1).any():
        raise TypeError("`fweights` must be whole numbers")
    return weights


def _observations(parts: list[Any], rowvar: bool, dtype: Any) -> Any:
    """A row for each variable."""
    if any(part.ndim > 2 for part in parts):
        raise ValueError("the observations must be a vector or a matrix")
    element = common_element(*parts, empty(0, _types.float64)) if dtype is None else ufuncs.number_type(dtype)
    rows = [part.T if not rowvar and part.ndim == 2 else shapes.atleast_2d(part) for part in parts]
    if len(rows) == 1:
        return converted(rows[0], element)
    if rows[0].shape[1] != rows[1].shape[1]:
        raise ValueError(
            f"there are {rows[0].shape[1]} observations of some variables, and {rows[1].shape[1]} of others"
        )
    joined = empty((len(rows[0]) + len(rows[1]), rows[0].shape[1]), element)
    assign(joined[: len(rows[0])], rows[0])
    assign(joined[len(rows[0]) :], rows[1])
    return joined


@routine
def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    """The covariances of variables, each of which is a row of observations, or a column if `rowvar` is false."""
    if ddof is not None and ddof != int(ddof):
        raise ValueError("`ddof` must be a whole number")
    x = _observations([numbers(each) for each in (m, y) if each is not None], rowvar, dtype)
    count, ddof = x.shape[1], int(not bias) if ddof is None else ddof
    if fweights is None and aweights is None:
        weighted = x = x - x.mean(axis=1, keepdims=True)
        divisor = float(count - ddof)
    else:
        importance: Any = 1.0 if aweights is None else _weights(aweights, count, "aweights")
        weights = importance * (1.0 if fweights is None else _weights(fweights, count, "fweights"))
        mean, total = average(x, 1, weights, True, keepdims=True)
        x = converted(x - mean, x._element)
        weighted, whole = x * weights, float(total.real[0, 0])
        divisor = whole - ddof * float((weights * importance).sum()) / whole
    product = functions.matmul(x, (weighted.conj() if kind(x) == "c" else weighted).T)
    return (product * (1 / divisor if divisor > 0 else math.inf)).squeeze()


@routine
def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> Any:
    """The correlations of variables, given as for `cov`."""
    c = cov(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    deviations = np.sqrt(shapes.diagonal(c).real)
    c = c / deviations[:, None] / deviations
    for part in (c.real, c.imag) if kind(c) == "c" else (c,):
        part.clip(-1, 1, out=part)
    return c
