"""Which host arguments of a launch share memory."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._arrays.host_memory import address_of, byte_range, bytes_at
from .._types.dtypes import HostArray

# Past this effort, arrays whose address ranges meet are taken to share elements.
_OVERLAP_EFFORT = 10_000


class Argument(NamedTuple):
    views: list[HostArray]  # An array, or those rows of a list that are arrays.
    is_list: bool
    written: bool
    subject: str


class Stretch(NamedTuple):
    """Memory that can be read from end to end, and the views that lie in it."""

    address: int
    memory: HostArray
    views: list[HostArray]


def groups(arguments: list[Argument]) -> list[list[int]]:
    """The indices of the arguments, together where a write to one can show in another."""
    found: list[list[int]] = []
    for index, argument in enumerate(arguments):
        linked = [group for group in found if any(_share_writes(argument, arguments[at]) for at in group)]
        found = [group for group in found if group not in linked]
        found.append([*(at for group in linked for at in group), index])
    return found


def _share_writes(first: Argument, second: Argument) -> bool:
    if not (first.written or second.written):
        return False
    return any(itertools.starmap(_share_elements, _neighbours(first.views, second.views)))


def _neighbours(first: list[HostArray], second: list[HostArray]) -> Iterator[tuple[HostArray, HostArray]]:
    """Pairs of a view from each, among them all those whose address ranges meet."""
    if len(first) == 1 or len(second) == 1:
        yield from itertools.product(first, second)
        return
    ranges = [(byte_range(view), side, view) for side, views in enumerate((first, second)) for view in views]
    reaching: list[list[tuple[int, HostArray]]] = [[], []]
    for (low, high), side, view in sorted(ranges, key=lambda each: each[0]):
        reaching[1 - side] = [(end, other) for end, other in reaching[1 - side] if end > low]
        yield from ((view, other) for _, other in reaching[1 - side])
        reaching[side].append((high, view))


def _share_elements(first: HostArray, second: HostArray) -> bool:
    try:
        return bool(np.shares_memory(first, second, max_work=_OVERLAP_EFFORT))  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def rows_overlap(views: list[HostArray]) -> bool:
    """Whether any byte is in two elements. A row that is the same object twice counts once."""
    rows = list({id(row): row for row in views}.values())
    if all(row.base is None for row in rows):
        return False
    if any(len(row) > 1 and abs(row.strides[0]) < row.itemsize for row in rows):
        return True
    if all(end <= begin for (_, end), (begin, _) in itertools.pairwise(sorted(map(byte_range, rows)))):
        return False
    # They may yet be apart, as the columns of a matrix are.
    addresses = np.concatenate([address_of(row) + row.strides[0] * np.arange(len(row)) for row in rows])
    return bool((np.diff(np.sort(addresses)) < max(row.itemsize for row in rows)).any())


def strides_of(array: HostArray) -> tuple[int, ...]:
    """0 along an axis that has no second element."""
    return tuple(stride if extent > 1 else 0 for extent, stride in zip(array.shape, array.strides, strict=True))


def may_overlap_itself(array: HostArray) -> bool:
    """Zero strides aside."""
    covered = array.itemsize
    for stride, extent in sorted(zip(map(abs, strides_of(array)), array.shape, strict=True)):
        if 0 < stride < covered:
            return array.size > 0
        covered += (extent - 1) * stride
    return False


def stretches(arguments: list[Argument]) -> list[Stretch]:
    """The rows that a list has from one allocation stay in one stretch, so that evenly spaced ones remain so."""
    parts: dict[tuple[int, int], list[HostArray]] = {}
    for index, argument in enumerate(arguments):
        for view in argument.views:
            parts.setdefault((index, id(_allocation(view))), []).append(view)
    merged: list[tuple[int, int, list[HostArray]]] = []
    for low, high, views in sorted(map(_bounds, parts.values()), key=lambda part: part[0]):
        if merged and low < merged[-1][1]:
            low, end, earlier = merged.pop()
            earlier += views
            high, views = max(high, end), earlier
        merged.append((low, high, views))
    return [Stretch(low, bytes_at(low, high - low, views), views) for low, high, views in merged]


def _bounds(views: list[HostArray]) -> tuple[int, int, list[HostArray]]:
    lows, highs = zip(*map(byte_range, views), strict=True)
    return min(lows), max(highs), views


def _allocation(view: Any) -> object:
    while (base := view.obj if isinstance(view, memoryview) else getattr(view, "base", None)) is not None:
        view = base
    return view
