"""Functions that give views."""

from __future__ import annotations

import itertools
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ... import _core
from ..._arrays import views
from ..._arrays.host_memory import overlap
from ..._core import CudaArray
from ..ops import eager
from ..ops.graph import Shape
from .calls import along, as_scalar, copied, extents, moved_back, moved_last, on_host, operand, routine


def _described(a: Any) -> Any:
    return a if isinstance(a, CudaArray | eager.Deferred) else eager.on_host(a)


def shape(a: Any) -> Any:
    """The extents."""
    return _described(a).shape


def ndim(a: Any) -> Any:
    """The number of dimensions."""
    return _described(a).ndim


def size(a: Any, axis: int | None = None) -> Any:
    """The number of elements, in all or along an axis."""
    return _described(a).size if axis is None else _described(a).shape[axis]


@routine
def reshape(a: Any, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> Any:
    """The same elements in another shape: a view if there can be one, unless `copy` says otherwise."""
    a = operand(a)
    result = a.reshape(extents(shape), order=order)
    is_view = result.size == 0 or overlap(result, a)
    if copy is False and not is_view:
        raise ValueError(f"an array with these strides has no view of the shape {shape}; drop `copy=False`")
    return copied(result) if copy and is_view else result


@routine
def ravel(a: Any, order: str = "C") -> Any:
    """The elements in one contiguous dimension: a view if there can be one."""
    return operand(a).ravel(order)


@routine
def flatten(a: Any, order: str = "C") -> Any:
    """A copy in one dimension."""
    a = operand(a)
    return copied(a.T if views.is_fortran_order(a, order) else a).reshape(a.size)


@routine
def squeeze(a: Any, axis: Any = None) -> Any:
    """A view without the given axes of extent 1, or without all of them."""
    return operand(a).squeeze(axis)


@routine
def expand_dims(a: Any, axis: Any = 0) -> Any:
    """A view with new axes of extent 1, at these places of the result."""
    a, added = operand(a), extents(axis)
    rank = a.ndim + len(added)
    added = normalize_axis_tuple(added, rank)
    return _core.select(views.viewable(a), tuple(None if place in added else slice(None) for place in range(rank)))


def _at_least(rank: int, arrays: tuple[Any, ...]) -> Any:
    found = map(views.viewable, map(operand, arrays))
    results = tuple(each if each.ndim >= rank else each[(None,) * (rank - each.ndim)] for each in found)
    return results[0] if len(results) == 1 else results


@routine
def atleast_1d(*arrays: Any) -> Any:
    """Each array, with a dimension if it has none."""
    return _at_least(1, arrays)


@routine
def atleast_2d(*arrays: Any) -> Any:
    """Each array, with axes of extent 1 in front until it has two."""
    return _at_least(2, arrays)


@routine
def transpose(a: Any, axes: Any = None) -> Any:
    """A view with the axes in another order, by default reversed."""
    return operand(a).transpose(axes)


permute_dims = transpose


@routine
def matrix_transpose(x: Any, /) -> Any:
    """A view with the last two axes swapped."""
    x = operand(x)
    if x.ndim < 2:
        raise ValueError(f"a matrix has at least two dimensions, and this array has the shape {x.shape}")
    return swapaxes(x, -1, -2)


@routine
def swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    """A view with two axes swapped."""
    a = operand(a)
    first, second = normalize_axis_index(axis1, a.ndim), normalize_axis_index(axis2, a.ndim)
    return a.transpose([{first: second, second: first}.get(axis, axis) for axis in range(a.ndim)])


@routine
def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    """A view with some axes at new places, and the others in their order."""
    a = operand(a)
    source = normalize_axis_tuple(source, a.ndim, "source")
    destination = normalize_axis_tuple(destination, a.ndim, "destination")
    if len(source) != len(destination):
        raise ValueError("`source` and `destination` must name the same number of axes")
    return moved_back(moved_last(a, source), destination)


@routine
def flip(m: Any, axis: Any = None) -> Any:
    """A view with the elements reversed along some axes, or all."""
    m = operand(m)
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return _core.select(views.viewable(m), tuple(slice(None, None, -1 if k in axes else 1) for k in range(m.ndim)))


@routine
def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    """A read-only view of a diagonal of two axes, which becomes the last axis."""
    a, offset = operand(a), operator.index(offset)
    if a.ndim < 2:
        raise ValueError(f"an array of the shape {a.shape} has no diagonal")
    corner = moved_last(a, normalize_axis_tuple((axis1, axis2), a.ndim))[..., max(-offset, 0) :, max(offset, 0) :]
    lengths, steps = corner.shape, corner._steps
    return _core.read_only(views.restride(corner, (*lengths[:-2], min(lengths[-2:])), (*steps[:-2], sum(steps[-2:]))))


def broadcast_shapes(*shapes: Any) -> Shape:
    """The shape that arrays of these shapes broadcast to."""
    return np.broadcast_shapes(*shapes)


@routine
def broadcast_to(array: Any, shape: Any) -> Any:
    """A read-only view in which axes of extent 1, and new ones in front, repeat to fill a shape."""
    array, shape = operand(array), extents(shape)
    if len(shape) < array.ndim or any(extent < 0 for extent in shape):
        raise ValueError(f"could not broadcast an array of shape {array.shape} to the shape {shape}")
    return _core.read_only(views.broadcast(array, shape))


@routine
def broadcast_arrays(*arrays: Any) -> tuple[Any, ...]:
    """The arrays in their common shape. Those that had another become read-only views."""
    found = list(map(operand, arrays))
    common = np.broadcast_shapes(*(each.shape for each in found))
    return tuple(each if each.shape == common else broadcast_to(each, common) for each in found)


@routine
def unstack(x: Any, /, *, axis: int = 0) -> tuple[Any, ...]:
    """A view for each index along an axis. The numbers of a vector are scalars."""
    x = operand(x)
    axis = normalize_axis_index(axis, x.ndim)
    if x.ndim == 1 and x._layout:
        x = copied(x)
        return tuple(as_scalar(x[place, ...]) for place in range(len(x)))
    return tuple(x[along(axis, place)] for place in range(x.shape[axis]))


def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """Views of a number of equal parts along an axis, or of the parts between some indices."""
    return list(_parts(ary, indices_or_sections, axis))


@routine
def _parts(a: Any, cuts: Any, axis: int) -> tuple[Any, ...]:
    a, cuts = operand(a), on_host(cuts)
    axis = normalize_axis_index(axis, a.ndim)
    if cuts.ndim == 0:
        count = operator.index(cuts)
        if count <= 0 or a.shape[axis] % count:
            raise ValueError(f"an axis of extent {a.shape[axis]} cannot be split into {count} equal parts")
        cuts = np.arange(1, count) * (a.shape[axis] // count)
    return tuple(a[along(axis, slice(*ends))] for ends in itertools.pairwise([0, *cuts.tolist(), None]))
