"""Functions that copy arrays, whole or in parts, into a larger or rearranged one."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ... import _types
from ..._arrays.views import broadcast
from ..._core import CudaArray
from ..ops import ranges, ufuncs
from ..ops.ufuncs import refusal
from . import ordering, shapes, statistics, summaries
from .calls import (
    along,
    assign,
    common_element,
    copied,
    empty,
    extents,
    flat,
    integers,
    kind,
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


@routine
def concatenate(
    arrays: Any, /, axis: int | None = 0, out: Any = None, *, dtype: Any = None, casting: str = "same_kind"
) -> Any:
    """The arrays one after another along an axis, or flattened if that is None."""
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
    return _joined([part[along(axis, None)] for part in parts], axis, dtype, casting)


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
    return concatenate([arr, values], axis)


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


_STATISTICS = {
    "maximum": summaries.max_,
    "minimum": summaries.min_,
    "mean": summaries.mean,
    "median": statistics.median,
}
_COPYING = "wrap", "reflect", "symmetric"


def _sources(mode: str, places: Any, extent: int) -> Any:
    """The indices inside an axis whose elements stand at places beyond its ends."""
    if mode == "wrap":
        return places % extent
    period = 2 * extent if mode == "symmetric" else max(2 * extent - 2, 1)
    places = places % period
    return np.minimum(places, period - places - (mode == "symmetric"))


def _pairs(value: Any, rank: int, subject: str) -> Any:
    try:
        return np.broadcast_to(on_host(value), (rank, 2))
    except ValueError:
        raise ValueError(f"`{subject}` must be one number, a pair, or a pair for each of the {rank} axes") from None


def _widths(pad_width: Any, rank: int) -> list[list[int]]:
    if isinstance(pad_width, dict):
        by_axis = {normalize_axis_index(axis, rank): np.broadcast_to(each, 2) for axis, each in pad_width.items()}
        pad_width = [by_axis.get(axis, (0, 0)) for axis in range(rank)]
    widths = _pairs(pad_width, rank, "pad_width")
    if widths.dtype.kind not in "iu":
        raise TypeError("`pad_width` must hold integers")
    if (widths < 0).any():
        raise ValueError("`pad_width` cannot be negative; to shorten an axis, take a slice")
    return list(widths.tolist())


@routine
def pad(
    array: Any,
    pad_width: Any,
    mode: str = "constant",
    *,
    constant_values: Any = None,
    end_values: Any = None,
    stat_length: Any = None,
    reflect_type: str = "even",
) -> Any:
    """The array with more elements before and after it along each axis, whose values `mode` chooses."""
    a = operand(array)
    widths = _widths(pad_width, a.ndim)
    if mode not in ("constant", "edge", "empty", "linear_ramp", *_COPYING, *_STATISTICS) or reflect_type != "even":
        raise refusal(f"`pad` with the mode {mode!r}" if reflect_type == "even" else "`pad` with `reflect_type=`")
    settings = {
        "constant_values": (constant_values, mode == "constant"),
        "end_values": (end_values, mode == "linear_ramp"),
    }
    values = _pairs(0, a.ndim, "")
    for name, (given, applies) in (settings | {"stat_length": (stat_length, mode in _STATISTICS)}).items():
        if given is not None and not applies:
            raise ValueError(f"`{name}` does not go with the mode {mode!r}")
        values = values if given is None else _pairs(given, a.ndim, name)
    result = empty([before + n + after for n, (before, after) in zip(a.shape, widths, strict=True)], a._element)
    inside = [slice(before, before + n) for n, (before, _) in zip(a.shape, widths, strict=True)]
    assign(result[*inside, ...], a)
    # Each axis also pads the padding of those before it, which fills the corners.
    for axis, (extent, (before, after)) in enumerate(zip(a.shape, widths, strict=True)):
        band = result[*[slice(None)] * (axis + 1), *inside[axis + 1 :], ...]
        known = band[along(axis, inside[axis])]
        sides = slice(before), slice(before + extent, None)
        for side, width, value, is_end in zip(sides, (before, after), values[axis], (False, True), strict=True):
            if width and mode != "empty":
                value = extent if mode in _STATISTICS and stat_length is None else value
                assign(band[along(axis, side)], _padding(mode, known, axis, width, value, is_end))
    return result


def _padding(mode: str, known: Any, axis: int, width: int, value: Any, is_end: bool) -> Any:
    """What stands on one side of the known elements along an axis."""
    extent = known.shape[axis]
    if mode == "constant":
        return value
    if extent == 0:
        raise ValueError(f'the axis {axis} is empty, so only the mode "constant" can pad it')
    if mode in _COPYING:
        places = np.arange(width) + (extent if is_end else -width)
        return picked(known, operand(_sources(mode, places, extent)), axis)
    count = min(int(value), extent) if mode in _STATISTICS else 1
    near = known[along(axis, slice(extent - count, None) if is_end else slice(count))]
    if mode == "linear_ramp":
        steps = np.arange(width)[:: -1 if is_end else 1].reshape(width, *[1] * (known.ndim - axis - 1))
        ramp = steps * ((near - np.float64(0) - value) / width) + value
        return np.floor(ramp) if kind(known) in "iu" else ramp
    found = near if mode == "edge" else _STATISTICS[mode](near, axis=axis, keepdims=True)
    return np.rint(found) if kind(known) in "iu" and kind(found) == "f" else found
