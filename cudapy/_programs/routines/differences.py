"""Differences between neighbours, and the derivatives that they estimate."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..._arrays.views import broadcast
from ..ops import ufuncs
from ..ops.eager import operate
from ..ops.graph import Node
from . import joining
from .calls import along, assign, converted, empty, inexact, kind, numbers, on_host, routine


@routine
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    """Each element less the one before it along an axis, `n` times over. For bools, whether they differ."""
    a, n = numbers(a), operator.index(n)
    if n == 0:
        return a
    if n < 0 or a.ndim == 0:
        raise ValueError("`diff` takes an order that is not negative, and an array of at least one dimension")
    axis = normalize_axis_index(axis, a.ndim)
    if prepend is not None or append is not None:
        layer = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        parts = [numbers(part) for part in (prepend, a, append) if part is not None]
        a = joining.concatenate([part if part.ndim else broadcast(part, layer) for part in parts], axis)
    for _ in range(n):
        ufunc = np.not_equal if kind(a) == "b" else np.subtract
        a = operate(ufunc, a[along(axis, slice(1, None))], a[along(axis, slice(-1))])
    return a


def _slope(later: Node, earlier: Node, distance: Node) -> Any:
    return ufuncs.apply(np.divide, ufuncs.apply(np.subtract, later, earlier), distance)


def _weighted(*nodes: Node) -> Any:
    """Of three weights, then three values."""
    first, second, third = (ufuncs.apply(np.multiply, *pair) for pair in zip(nodes[:3], nodes[3:], strict=True))
    return ufuncs.apply(np.add, ufuncs.apply(np.add, first, second), third)


def _steps(spacing: Any, extent: int) -> Any:
    """One distance, or those between neighbours on the host."""
    given = on_host(spacing)
    given = given.astype(float) if given.dtype.kind in "iu" else given
    if given.ndim == 0:
        return spacing if type(spacing) in (int, float) else given[()]
    if given.shape != (extent,):
        raise ValueError(f"the coordinates must be a vector of the axis's {extent} elements, not {given.shape}")
    steps = np.diff(given)
    return steps[0] if len(steps) and (steps == steps[0]).all() else steps


def _derivative(f: Any, axis: int, steps: Any, edge_order: int) -> Any:
    """By the parabola through each three neighbours; at the ends, by that or by a line."""
    if f.shape[axis] <= edge_order:
        raise ValueError(f"the axis {axis} needs at least {edge_order + 1} elements for this `edge_order`")
    result = empty(f.shape, f._element)

    def at(*places: Any) -> list[Any]:
        return [f[along(axis, place)] for place in places]

    inner, neighbours = result[along(axis, slice(1, -1))], at(slice(-2), slice(1, -1), slice(2, None))
    if is_even := np.ndim(steps) == 0:
        operate(_slope, neighbours[2], neighbours[0], 2.0 * steps, out=inner)
        steps = [steps] * 2
    else:
        lines = steps.reshape(-1, *[1] * (f.ndim - axis - 1))
        h, k = lines[:-1], lines[1:]
        operate(_weighted, -k / (h * (h + k)), (k - h) / (h * k), h / (k * (h + k)), *neighbours, out=inner)
    for end, inward in ((0, 1), (-1, -1)):
        h = inward * steps[end]
        if edge_order == 1:
            found = operate(_slope, *at(end + inward, end), h)
        else:
            k = inward * steps[end + inward]
            if is_even:  # The square of a distance could leave the range of its type.
                weights = -1.5 / h, 2.0 / h, -0.5 / h
            else:
                weights = -(2.0 * h + k) / (h * (h + k)), (h + k) / (h * k), -h / (k * (h + k))
            found = operate(_weighted, *weights, *at(end, end + inward, end + 2 * inward))
        assign(result[along(axis, end)], found)
    return result


@routine
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    """The derivative along each axis, by central differences. A spacing is a distance, or a vector of coordinates."""
    f = numbers(f)
    f = converted(f, inexact(f._element))
    axes = tuple(range(f.ndim)) if axis is None else normalize_axis_tuple(axis, f.ndim)
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and np.ndim(spacings[0]) == 0:
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"`gradient` takes one distance, or a spacing for each of its {len(axes)} axes")
    if edge_order not in (1, 2):
        raise ValueError(f"`edge_order` must be 1 or 2, not {edge_order!r}")
    results = tuple(
        _derivative(f, each, _steps(spacing, f.shape[each]), edge_order)
        for each, spacing in zip(axes, spacings, strict=True)
    )
    return results[0] if len(results) == 1 else results
