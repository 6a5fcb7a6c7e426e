"""`pad`, which surrounds an array with more elements."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ... import _types
from ..._core import Kernel
from ..generated import kernel_from
from ..ops.ufuncs import refusal
from . import statistics, summaries
from .calls import along, assign, empty, kind, on_host, operand, picked, routine

_STATISTICS = {
    "maximum": summaries.max_,
    "minimum": summaries.min_,
    "mean": summaries.mean,
    "median": statistics.median,
}


# Each gives the index, inside an axis of n elements, whose element stands at the place i. They run in kernels too.
def _nearest(i: Any, n: int) -> Any:
    return np.minimum(np.maximum(i, 0), n - 1)


def _wrapped(i: Any, n: int) -> Any:
    return i % n


def _reflected(i: Any, n: int) -> Any:
    return n - 1 - abs(i % max(2 * n - 2, 1) - n + 1)


def _mirrored(i: Any, n: int) -> Any:
    return np.minimum(i % (2 * n), 2 * n - 1 - i % (2 * n))


_SOURCES = {"edge": _nearest, "wrap": _wrapped, "reflect": _reflected, "symmetric": _mirrored}


@functools.cache
def _padding_kernel(is_constant: bool, rank: int) -> Kernel:
    """Fills all of the result at once. `outside` is a value, or one of `_SOURCES`."""
    threads, axes = ["idz", "idy", "idx"][-rank:], range(rank)
    lines = [f"i{k} = {threads[k]} - before{k}" for k in axes]
    source = f"a[{', '.join(f'i{k}' for k in axes)}]"
    if is_constant:
        source += f" if {' and '.join(f'0 <= i{k} < a.shape[{k}]' for k in axes)} else outside"
    else:
        lines += [f"if not 0 <= i{k} < a.shape[{k}]: i{k} = outside(i{k}, a.shape[{k}])" for k in axes]
    lines.append(f"result[{', '.join(threads)}] = {source}")
    head = f"def pad(a, result, outside, {', '.join(f'before{k}' for k in axes)}):"
    return kernel_from("\n    ".join([head, *lines]) + "\n")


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
    if mode not in ("constant", "empty", "linear_ramp", *_SOURCES, *_STATISTICS) or reflect_type != "even":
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
    is_uniform = mode in _SOURCES or (mode == "constant" and np.all(values == values.flat[:1]))
    has_dtype = isinstance(a._element, _types.ScalarType) and a._element is not _types.bfloat16
    if is_uniform and has_dtype and a.size and 1 <= a.ndim <= 3:
        outside = _SOURCES.get(mode) or np.array(values[0, 0].item(), a.dtype)[()]
        launch = _padding_kernel(mode == "constant", a.ndim)(result.shape[::-1])
        launch(a, result, outside, *(before for before, _ in widths))
        return result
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
    if mode in _SOURCES:
        places = np.arange(width) + (extent if is_end else -width)
        return picked(known, operand(_SOURCES[mode](places, extent)), axis)
    count = min(round(float(value)), extent) if mode in _STATISTICS else 1
    if count < 0:
        raise ValueError("`stat_length` cannot be negative")
    near = known[along(axis, slice(extent - count, None) if is_end else slice(count))]
    if mode == "linear_ramp":
        steps = np.arange(width)[:: -1 if is_end else 1].reshape(width, *[1] * (known.ndim - axis - 1))
        ramp = steps * ((near - np.float64(0) - value) / width) + value
        return np.floor(ramp) if kind(known) in "iu" else ramp
    found = _STATISTICS[mode](near, axis=axis, keepdims=True)
    return np.rint(found) if kind(known) in "iu" and kind(found) == "f" else found
