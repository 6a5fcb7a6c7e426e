"""Lists whose rows are NumPy views that overlap each other, or another argument.

A list's rows are packed one after another, so a write would not show both in a row and in another view of it. Such a
list is staged as the one array that its rows make up.
"""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from .._dtypes import HostArray
from .._host_memory import address_of, byte_range
from .plan import Argument, share_elements, span_of


class _List(NamedTuple):
    rows: list[Any]  # The innermost ones, in order, but for those that are empty.
    shape: tuple[int, ...] | None  # None if it is ragged.
    written: bool
    subject: str

    def views(self) -> list[HostArray]:
        """The rows that are arrays, once each."""
        return list({id(row): row for row in self.rows if isinstance(row, np.ndarray)}.values())


def join(lists: list[tuple[Any, ...]], arrays: list[tuple[HostArray, bool, str]]) -> tuple[HostArray | None, ...]:
    """For each list, the array to stage in its place, or None if it needs none."""
    apart = {index: _List(*each) for index, each in enumerate(lists)}
    others = [Argument(*each) for each in arrays]
    joined: dict[int, HostArray] = {}
    needed = {
        index: f"the rows of {each.subject}" for index, each in apart.items() if each.written and _overlap(each.views())
    }
    # Joining a list can make it necessary for another, which has the very same row.
    while needed := needed or _first_sharing(apart, others):
        index, sharers = needed.popitem()
        each = apart.pop(index)
        if (whole := _as_one_array(each)) is None:
            raise TypeError(
                f"{sharers} share memory that the kernel writes, and the rows of {each.subject} do not lie in it as "
                "those of one array do; pass one NumPy array in place of the list, or copy the rows"
            )
        joined[index] = whole
        others.append(Argument(whole, each.written, each.subject))
    return tuple(joined.get(index) for index in range(len(lists)))


def _overlap(rows: list[HostArray]) -> bool:
    if all(row.base is None for row in rows):
        return False
    if all(end <= begin for (_, end), (begin, _) in itertools.pairwise(sorted(map(byte_range, rows)))):
        return False
    # They may yet be apart, as the columns of a matrix are.
    addresses = np.concatenate([address_of(row) + row.strides[0] * np.arange(len(row)) for row in rows])
    return bool((np.diff(np.sort(addresses)) < rows[0].itemsize).any())


def _first_sharing(lists: dict[int, _List], arrays: list[Argument]) -> dict[int, str]:
    """The lists among the first two arguments found to share written memory, each with the names of the two.

    A row that is the same object in two lists does not count, since it has one copy on the device.
    """
    if len(lists) + len(arrays) < 2:
        return {}
    views: list[tuple[int | None, Argument]] = [(None, array) for array in arrays]
    for index, each in lists.items():
        views += ((index, Argument(row, each.written, each.subject)) for row in each.views())
    # For each list, and for the arrays together, the views that may reach as far as the current one.
    reaching: dict[int | None, list[tuple[int, Argument]]] = {}
    for (low, high), owner, view in sorted(((byte_range(v.array), at, v) for at, v in views), key=lambda v: v[0]):
        for other_owner, others in reaching.items():
            if other_owner == owner:
                continue
            others[:] = [(end, other) for end, other in others if end > low]
            for _, other in others:
                has_one_copy = None not in (owner, other_owner) and other.array is view.array
                if (view.written or other.written) and not has_one_copy and share_elements(view.array, other.array):
                    return {at: f"{other.subject} and {view.subject}" for at in (owner, other_owner) if at is not None}
        reaching.setdefault(owner, []).append((high, view))
    return {}


def _as_one_array(each: _List) -> HostArray | None:
    """The array that has these rows. For a ragged list it has one dimension, in which they follow one another."""
    rows, first = each.rows, each.rows[0]
    if not all(isinstance(row, np.ndarray) and row.dtype == first.dtype for row in rows):
        return None
    # What lies between two allocations cannot be read.
    if len({id(_allocation(row)) for row in rows}) > 1:
        return None
    offsets = [address_of(row) - address_of(first) for row in rows]
    if each.shape is None:
        ends = list(itertools.accumulate((row.nbytes for row in rows), initial=0))
        shape: tuple[int, ...] = (ends[-1] // first.itemsize,)
        strides, expected = [first.itemsize], ends[:-1]
    else:
        shape, outer = each.shape, each.shape[:-1]
        strides = [offsets[math.prod(outer[axis + 1 :])] if extent > 1 else 0 for axis, extent in enumerate(outer)]
        expected = np.dot(strides, np.indices(outer).reshape(len(outer), -1)).tolist()
        strides.append(first.strides[0])
    if offsets != expected or any(len(row) > 1 and row.strides[0] != strides[-1] for row in rows):
        return None
    low, span = span_of(rows)
    return np.ndarray(shape, first.dtype, span, address_of(first) - low, strides)


def _allocation(view: Any) -> object:
    while (base := view.obj if isinstance(view, memoryview) else getattr(view, "base", None)) is not None:
        view = base
    return view
