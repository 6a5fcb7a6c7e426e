"""Functions that copy arrays, whole or in parts, into a larger or rearranged one."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ... import _types
from ..._arrays import creation
from ..._arrays.views import broadcast
from ..._core import CudaArray
from ..ops import ranges, ufuncs
from . import ordering, shapes, standard
from .calls import (
    along,
    assign,
    common_element,
    copied,
    empty,
    extents,
    flat,
    integers,
    on_host,
    operand,
    picked,
    routine,
)


def _operands(arrays: Any) -> list[Any]:
    if not isinstance(arrays, list | tuple | CudaArray | np.ndarray):
        raise TypeError(f"the arrays to join must be in a list or a tuple, not a `{type(arrays).__name__}`")
    if len(arrays) == 0:
        raise ValueError("there must be at least one array to join")
    return list(map(operand, arrays) if isinstance(arrays, list | tuple) else shapes.unstack(arrays))


def _joined(parts: list[Any], axis: int, dtype: Any, casting: str) -> Any:
    first = parts[0].shape
    if not first:
        raise ValueError("arrays with no dimensions cannot be concatenated; use `stack`")
    axis = normalize_axis_index(axis, len(first))
    before, after = first[:axis], first[axis + 1 :]
    element = common_element(*parts) if dtype is None else _types.as_element(dtype)
    for part in parts:
        if part.ndim != len(first) or part.shape[:axis] != before or part.shape[axis + 1 :] != after:
            raise ValueError(f"the shapes {first} and {part.shape} must be the same but for the axis {axis}")
        if part._element is not element and part._element != element:
            ufuncs.check_cast(ufuncs.number_type(part._element), ufuncs.number_type(element), casting)
    ends = [0, *itertools.accumulate(part.shape[axis] for part in parts)]
    result = empty((*before, ends[-1], *after), element)
    for part, bounds in zip(parts, itertools.pairwise(ends), strict=True):
        assign(result[along(axis, slice(*bounds))], part)
    return result


def _wanted(dtype: Any, out: Any) -> Any:
    """Each part is cast straight to the type of `out`."""
    return out._element if dtype is None and isinstance(out, CudaArray) else dtype


def _is_weak(value: Any) -> bool:
    """Python's numbers take the type of the arrays beside them."""
    return type(value) in (int, float, complex)


@routine
def concatenate(
    arrays: Any, /, axis: int | None = 0, out: Any = None, *, dtype: Any = None, casting: str = "same_kind"
) -> Any:
    """The arrays one after another along an axis, or flattened if that is None."""
    dtype = _wanted(dtype, out)
    if axis is None and dtype is None and isinstance(arrays, list | tuple) and any(map(_is_weak, arrays)):
        given = [each if _is_weak(each) else operand(each) for each in arrays]
        common = standard.result_type(*given)
        arrays = [creation.full(1, each, common) if _is_weak(each) else each for each in given]
    parts = _operands(arrays)
    return _joined(list(map(flat, parts)) if axis is None else parts, axis or 0, dtype, casting)


concat = concatenate


@routine
def stack(arrays: Any, axis: int = 0, out: Any = None, *, dtype: Any = None, casting: str = "same_kind") -> Any:
    """Arrays of one shape, one after another along a new axis."""
    parts = _operands(arrays)
    if len(found := {part.shape for part in parts}) > 1:
        raise ValueError(f"the arrays to stack must have one shape, and these have {sorted(found)}")
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    return _joined([part[along(axis, None)] for part in parts], axis, _wanted(dtype, out), casting)


@routine
def vstack(tup: Any, *, dtype: Any = None, casting: str = "same_kind") -> Any:
    """The arrays one after another along the first axis. A vector counts as a row."""
    return _joined(list(map(shapes.atleast_2d, _operands(tup))), 0, dtype, casting)


@routine
def hstack(tup: Any, *, dtype: Any = None, casting: str = "same_kind") -> Any:
    """The arrays one after another along the second axis, or along the only one."""
    parts = list(map(shapes.atleast_1d, _operands(tup)))
    return _joined(parts, min(parts[0].ndim - 1, 1), dtype, casting)


@routine
def column_stack(tup: Any) -> Any:
    """The arrays one after another along the second axis. A vector counts as a column."""
    return _joined([part if part.ndim > 1 else part.reshape(-1, 1) for part in _operands(tup)], 1, None, "same_kind")


@routine
def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    """A new array of both, along an axis or flattened."""
    return concatenate([operand(arr), operand(values)], axis)


@routine
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    """The elements moved along some axes, or in flattened order. Those that leave one end come in at the other."""
    a = operand(a)
    if axis is None:
        return roll(flat(a), shift, 0).reshape(a.shape)
    totals = [0] * a.ndim
    for distance, each in np.broadcast(np.array(extents(shift), object), np.array(extents(axis), object)):
        totals[normalize_axis_index(each, a.ndim)] += distance
    moves = []  # For each axis, pairs of where a part goes and where it comes from.
    for extent, total in zip(a.shape, totals, strict=True):
        cut = total % (extent or 1)
        halves = [(slice(cut, None), slice(extent - cut)), (slice(cut), slice(extent - cut, None))]
        moves.append(halves if cut else halves[:1])
    result = empty(a.shape, a._element)
    for move in itertools.product(*moves):
        assign(result[*(to for to, _ in move), ...], a[*(source for _, source in move), ...])
    return result


@routine
def tile(A: Any, reps: Any) -> Any:
    """The whole array, repeated a number of times along each axis."""
    a, counts = operand(A), extents(reps)
    if any(count < 0 for count in counts):
        raise ValueError(f"the numbers of repetitions cannot be negative, and they are {counts}")
    pairs = list(itertools.zip_longest(counts[::-1], a.shape[::-1], fillvalue=1))[::-1]
    spread = [extent for pair in pairs for extent in pair]
    source = a.reshape([each for _, extent in pairs for each in (1, extent)])
    return copied(broadcast(source, spread)).reshape([count * extent for count, extent in pairs])


@routine
def repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    """Each element, repeated along an axis or in flattened order. With a count for each, it waits for their sum."""
    a = operand(a)
    a = flat(a) if axis is None or a.ndim == 0 else a
    axis = normalize_axis_index(axis or 0, a.ndim)
    before, extent, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    if np.ndim(repeats) <= 1 and np.size(repeats) == 1:
        (count,) = extents(on_host(repeats).reshape(1).tolist())
        if count < 0:
            raise ValueError(f"`repeats` cannot be negative, and it is {count}")
        spread = broadcast(a[along(axis + 1, None)], (*before, extent, count, *after))
        return copied(spread).reshape(*before, extent * count, *after)
    counts = integers(repeats, "`repeats`")
    if counts.shape != (extent,):
        raise ValueError(f"`repeats` needs one count or {extent}, and it has the shape {counts.shape}")
    if extent and counts.min() < 0:
        raise ValueError("`repeats` cannot hold a negative number")
    ends = counts.cumsum(dtype=_types.int64)
    places = ranges.arange(0, int(ends[-1]) if extent else 0, 1, None)
    return picked(a, ordering.searchsorted(ends, places, "right"), axis)


@routine
def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Any, ...]:
    """For each vector, its values at all points of their grid. With "xy", the first varies along the second axis."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f'`indexing` must be "xy" or "ij", not {indexing!r}')
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    grids = [
        line.reshape([line.size if k == axis else 1 for k in range(len(xi))])
        for line, axis in zip(map(operand, xi), axes, strict=True)
    ]
    results = grids if sparse else shapes.broadcast_arrays(*grids)
    return tuple(map(copied, results) if copy else results)
