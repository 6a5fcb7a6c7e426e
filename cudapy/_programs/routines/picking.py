"""Functions that take elements by their indices, or find those."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ... import _types
from ..._core import CudaArray
from ..ops import graph, indexing, plans, scans
from ..ops.graph import Shape
from .calls import along, as_scalar, converted, empty, extents, flat, integers, numbers, operand, routine


@routine
def take(a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise") -> Any:
    """The elements at some indices along an axis, or of the flattened array.

    For one that is out of range it raises, and so must wait, unless `mode` is "wrap" or "clip".
    """
    a, indices = operand(a), integers(indices, "the indices")
    a = flat(a) if axis is None or a.ndim == 0 else a
    axis = normalize_axis_index(axis or 0, a.ndim)
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f'`mode` must be "raise", "wrap" or "clip", not {mode!r}')
    extent = a.shape[axis]
    if mode != "raise" and extent:
        wide = converted(indices, _types.int64)
        indices = wide % extent if mode == "wrap" else wide.clip(0, extent - 1)
    return indexing.gather(a, list(along(axis, indices)), checked=mode == "raise" or not extent)


def picked_along(a: CudaArray, indices: CudaArray, axis: int, *, checked: bool) -> Any:
    others = [(*each[:axis], 1, *each[axis + 1 :]) for each in (a.shape, indices.shape)]
    try:
        shape: Shape = graph.broadcast_shapes([others[0], indices.shape])
    except ValueError:
        raise IndexError(f"the shapes {a.shape} and {indices.shape} must broadcast, but for the axis {axis}") from None
    nodes = [graph.leaf(1, indices) if k == axis else graph.position(others[0], k) for k in range(a.ndim)]
    text = "{0}[" + ", ".join(f"{{{k + 1}}}" for k in range(a.ndim)) + "]"
    node = graph.formula(text, a._element, graph.argument(0), *nodes, shape=shape, checked=checked)
    return plans.plan(node, a.device, True)(a, indices)


@routine
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    """For each line along an axis, the elements at its own indices, such as `argsort` gives. Waits, to check those."""
    a, indices = operand(arr), integers(indices, "the indices")
    a = flat(a) if axis is None else a
    if indices.ndim != a.ndim:
        raise ValueError(f"the indices must have the array's {a.ndim} dimensions, and they have {indices.ndim}")
    return picked_along(a, indices, normalize_axis_index(axis or 0, a.ndim), checked=True)


@routine
def nonzero(a: Any) -> tuple[CudaArray, ...]:
    """For each axis, the indices of the elements that are not zero. Waits, to learn how many they are."""
    return scans.nonzero(numbers(a))


@routine
def flatnonzero(a: Any) -> CudaArray:
    """The indices of the elements that are not zero, in the flattened array."""
    return scans.nonzero(flat(numbers(a)))[0]


@routine
def argwhere(a: Any) -> Any:
    """A row of indices for each element that is not zero."""
    a = numbers(a)
    columns = scans.nonzero(a if a.ndim else a[None])
    rows = empty((len(columns[0]), a.ndim), _types.int64)
    for axis in range(a.ndim):
        rows[:, axis] = columns[axis]
    return rows


@routine
def unravel_index(indices: Any, shape: Any, order: str = "C") -> tuple[Any, ...]:
    """For each axis of a shape, the indices of some places in the flattened array. Waits, to check those."""
    places, shape = converted(integers(indices, "the indices"), _types.int64), extents(shape)
    if order not in ("C", "F"):
        raise ValueError(f'`order` must be "C" or "F", not {order!r}')
    # As unsigned, a negative one is too large.
    if places.size and int(places.view(np.uint64).max()) >= math.prod(shape):
        raise ValueError(f"an index is out of bounds for an array of the shape {shape}")
    way = 1 if order == "C" else -1
    return tuple(map(as_scalar, scans.unravel(places, shape[::way])[::way])) if shape else ()
