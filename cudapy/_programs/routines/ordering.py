"""Sorting, and what builds on it: searching and sets. NaN comes after every number."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ... import _types
from ..._core import CudaArray
from ..._kernels.compiling import kernel
from ..._kernels.names import idx
from ..ops import ranges, scans
from ..primitives import sorting
from .calls import (
    as_scalar,
    common_element,
    contiguous,
    converted,
    empty,
    flat,
    integers,
    is_complex,
    kind,
    moved_back,
    moved_last,
    numbers,
    picked,
    routine,
)
from .picking import picked_along


def _as_rows(a: CudaArray, axis: int) -> Any:
    return contiguous(moved_last(a, [axis])).reshape(math.prod(a.shape[:axis] + a.shape[axis + 1 :]), a.shape[axis])


def _from_rows(rows: CudaArray, like: CudaArray, axis: int) -> Any:
    return contiguous(moved_back(rows.reshape(moved_last(like, [axis]).shape), [axis]))


def _order_by(keys: list[tuple[Any, bool]]) -> Any:
    """Of rows, by several keys and whether each descends. The last key counts most."""
    order = None
    for key, descending in keys:
        if kind(key) == "c":
            # NumPy puts those with a NaN last: first in the imaginary part, then in the real, then in both.
            nans = np.isnan(key.real) * np.uint8(2) + np.isnan(key.imag)
            parts = [(key.imag, descending), (key.real, descending), (nans, False)]
        else:
            parts = [(key, descending)]
        for part, descends in parts:
            part = contiguous(part) if order is None else picked_along(part, order, 1, checked=False)
            step = sorting.sort_with_order(part, descends)[1]
            order = step if order is None else picked_along(order, step, 1, checked=False)
    return order


def _sorted_with_order(rows: CudaArray, descending: bool = False) -> tuple[Any, Any]:
    if kind(rows) != "c":
        return sorting.sort_with_order(rows, descending)
    order = _order_by([(rows, descending)])
    return picked_along(rows, order, 1, checked=False), order


def _sortable(a: Any, axis: int | None, method: str | None) -> tuple[Any, int]:
    if method not in (None, "quicksort", "mergesort", "heapsort", "stable"):
        raise ValueError(f"{method!r} is no `kind` of sort; leave it out, since every sort here is stable")
    a = flat(numbers(a)) if axis is None else numbers(a)
    return a, normalize_axis_index(axis or 0, a.ndim)


@routine
def sort(
    a: Any, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None, descending: bool = False
) -> Any:
    """A copy that is sorted along an axis, or flattened. Equal elements keep their order, and NaN comes last."""
    a, axis = _sortable(a, axis, kind)
    rows = _as_rows(a, axis)
    return _from_rows(
        _sorted_with_order(rows, descending)[0] if is_complex(a) else sorting.sort(rows, descending), a, axis
    )


@routine
def argsort(
    a: Any, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None, descending: bool = False
) -> Any:
    """The indices that put an array in the order of `sort`."""
    a, axis = _sortable(a, axis if np.ndim(a) else None, kind)
    return _from_rows(converted(_order_by([(_as_rows(a, axis), descending)]), _types.int64), a, axis)


@routine
def lexsort(keys: Any, axis: int = -1) -> Any:
    """The indices that sort by several keys of one shape: by the last, then by the one before it, and so on."""
    if not isinstance(keys, list | tuple):
        keys = [keys[place, ...] for place in range(len(keys))]
    if not keys:
        raise TypeError("`lexsort` needs at least one key")
    arrays = list(map(numbers, keys))
    if any(each.shape != arrays[0].shape for each in arrays):
        raise ValueError("the keys must all have one shape")
    axis = normalize_axis_index(axis, arrays[0].ndim)
    order = _order_by([(_as_rows(each, axis), False) for each in arrays])
    return _from_rows(converted(order, _types.int64), arrays[0], axis)


def _precedes(a: Any, b: Any) -> Any:
    return (a < b) | (b != b) & (a == a)


def _complex_precedes(a: Any, b: Any) -> Any:
    first, second = 2 * (a.real != a.real) + (a.imag != a.imag), 2 * (b.real != b.real) + (b.imag != b.imag)
    if first != second:
        return first < second
    return a.real < b.real or (not b.real < a.real and a.imag < b.imag)


def _place_of(ordered: Any, value: Any, precedes: Any, after_equals: Any) -> Any:
    """Every search takes the same number of steps, so the threads of a warp stay together."""
    low, count = 0, len(ordered) + 1
    while count > 1:
        half = count >> 1
        item = ordered[low + half - 1]
        if not precedes(value, item) if after_equals else precedes(item, value):
            low += half
        count -= half
    return low


@kernel(checked=False)
def _search_left(ordered: Any, values: Any, places: Any, precedes: Any) -> None:
    places[idx] = _place_of(ordered, values[idx], precedes, False)


@kernel(checked=False)
def _search_right(ordered: Any, values: Any, places: Any, precedes: Any) -> None:
    places[idx] = _place_of(ordered, values[idx], precedes, True)


@routine
def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Any:
    """Where each value would go in a sorted vector: before the elements that equal it, or with "right" after them."""
    a, v = numbers(a), numbers(v)
    if side not in ("left", "right"):
        raise ValueError(f'`side` must be "left" or "right", not {side!r}')
    if a.ndim != 1:
        raise ValueError(f"`searchsorted` searches a vector, not an array of the shape {a.shape}")
    if sorter is not None:
        if (sorter := integers(sorter, "`sorter`")).shape != a.shape:
            raise ValueError(f"`sorter` has the shape {sorter.shape}, and the array {a.shape}")
        a = a[sorter]
    element, places = common_element(a, v), empty(v.size, _types.int64)
    a, values = converted(a, element), flat(converted(v, element))
    search = _search_left if side == "left" else _search_right
    search(v.size)(a, values, places, _complex_precedes if kind(a) == "c" else _precedes)
    return as_scalar(places.reshape(v.shape))


@routine
def isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False, *, kind: Any = None
) -> Any:
    """For each element, whether it is among the test elements; with `invert`, whether it is not."""
    found = _is_among(numbers(element), flat(numbers(test_elements)))
    return ~found if invert else found


def _is_among(a: Any, tests: Any) -> Any:
    element = common_element(a, tests)
    if element is _types.float64 and kind(a) in "iu" and kind(tests) in "iu":  # As floats they would be rounded.
        return _is_among(converted(a, _types.uint64), converted(tests[tests >= 0], _types.uint64)) & (a >= 0)
    if tests.size == 0:
        return np.zeros_like(a, bool)
    a, tests = converted(a, element), sort(converted(tests, element))
    return picked(tests, searchsorted(tests[:-1], a)) == a


@kernel(checked=False)
def _mark_firsts(ordered: Any, firsts: Any, nans_are_equal: bool) -> None:
    item, previous = ordered[idx], ordered[max(idx - 1, 0)]
    firsts[idx] = (idx == 0) | (item != previous) & (not (nans_are_equal & (item != item) & (previous != previous)))


@kernel(checked=False)
def _scatter_ranks(order: Any, counts: Any, inverse: Any) -> None:
    inverse[order[idx]] = counts[idx] - 1


@kernel(checked=False)
def _measure_runs(starts: Any, end: int, lengths: Any) -> None:
    lengths[idx] = (starts[idx + 1] if idx + 1 < len(starts) else end) - starts[idx]


def _grouped(a: Any, axis: int | None, needs_order: bool, equal_nan: bool) -> tuple[Any, Any, Any]:
    """The elements or layers in order along the first axis; that order; and which begin a run of equal ones."""
    if axis is None:
        line = flat(a)
        ordered, order = (
            [each[0] for each in _sorted_with_order(contiguous(line)[None])] if needs_order else (sort(line), None)
        )
        firsts = empty(len(line), _types.bool_)
        _mark_firsts(len(line))(ordered, firsts, equal_nan)
        return ordered, order, firsts
    layers = moved_back(moved_last(a, [axis]), [0])
    rows = layers.reshape(len(layers), math.prod(layers.shape[1:]))
    order = lexsort(rows.T[::-1]) if rows.size else ranges.arange(0, len(rows), 1, None)
    ordered, firsts = picked(layers, order), empty(len(rows), _types.bool_)
    firsts[:1] = True
    firsts[1:] = (ordered[1:] != ordered[:-1]).any(axis=tuple(range(1, a.ndim)))
    return ordered, order, firsts


@routine
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or layers along an axis, in order. Waits, to learn how many they are.

    If asked it adds where each first occurs, which of them each element is, and how often each occurs.
    """
    a = numbers(ar)
    axis = None if axis is None else normalize_axis_index(axis, a.ndim)
    axis = None if a.ndim == 1 else axis
    ordered, order, firsts = _grouped(a, axis, return_index or return_inverse, bool(equal_nan))
    if axis is None and not (return_index or return_counts):
        results = [scans.compress(ordered, firsts)]
    else:
        (starts,) = scans.nonzero(firsts)
        results = [contiguous(moved_back(moved_last(picked(ordered, starts), [0]), [axis or 0]))]
    if return_index:
        results.append(converted(picked(order, starts), _types.int64))
    if return_inverse:
        inverse = empty(len(firsts), _types.int64)
        _scatter_ranks(len(firsts))(order, firsts.cumsum(dtype=order._element), inverse)
        results.append(inverse.reshape(a.shape) if axis is None else inverse)
    if return_counts:
        results.append(empty(len(starts), _types.int64))
        _measure_runs(len(starts))(starts, len(firsts), results[-1])
    return results[0] if len(results) == 1 else tuple(results)


class UniqueAll(NamedTuple):
    values: CudaArray
    indices: CudaArray
    inverse_indices: CudaArray
    counts: CudaArray


class UniqueCounts(NamedTuple):
    values: CudaArray
    counts: CudaArray


class UniqueInverse(NamedTuple):
    values: CudaArray
    inverse_indices: CudaArray


@routine
def unique_all(x: Any, /) -> UniqueAll:
    """All four results of `unique`. Each NaN is distinct."""
    return UniqueAll(*unique(x, True, True, True, equal_nan=False))


@routine
def unique_counts(x: Any, /) -> UniqueCounts:
    """The distinct elements, and how often each occurs. Each NaN is distinct."""
    return UniqueCounts(*unique(x, return_counts=True, equal_nan=False))


@routine
def unique_inverse(x: Any, /) -> UniqueInverse:
    """The distinct elements, and which of them each element is. Each NaN is distinct."""
    return UniqueInverse(*unique(x, return_inverse=True, equal_nan=False))


@routine
def unique_values(x: Any, /) -> Any:
    """The distinct elements. Each NaN is distinct."""
    return unique(x, equal_nan=False)
