"""The host arrays of a launch that cannot be copied as they lie: strided, byte-swapped or overlapping ones."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import _dtypes
from .._dtypes import DType, HostArray
from .._host_memory import address_of, byte_range, bytes_at, contiguous_steps, inverse, memory_order

# Past this effort, arrays whose address ranges meet are taken to share elements.
_OVERLAP_EFFORT = 10_000
_WIDEST_ALIGNMENT = 16


class Argument(NamedTuple):
    array: HostArray
    written: bool
    subject: str


class Plan:
    """Contiguous regions to copy, and where in them each array lies. Arrays that share elements share a region."""

    def __init__(self, arguments: list[tuple[HostArray, bool, str]]) -> None:
        self._arguments = [Argument(*argument) for argument in arguments]
        self._places: dict[int, tuple[int, int, tuple[int, ...]]] = {}
        self._copies: list[tuple[HostArray, HostArray]] = []
        # Each is (memory, whether it comes back).
        self.regions: tuple[tuple[HostArray, bool], ...] = ()
        for group in _groups(self._arguments):
            self._place(group)
        # For each array: (region, offset in bytes, strides in elements).
        self.places = tuple(self._places[index] for index in range(len(arguments)))

    def finish(self) -> None:
        """Call once the regions are back. Writes the arrays' own elements, and nothing between them."""
        for target, source in self._copies:
            np.copyto(target, source)

    def _place(self, group: list[int]) -> None:
        members = [self._arguments[index] for index in group]
        arrays = [member.array for member in members]
        one_view = len({(address_of(array), array.shape, array.strides, array.dtype) for array in arrays}) == 1
        if one_view and not _may_overlap_itself(arrays[0]):
            self._place_packed(group)
        elif self._place_on_lattice(group) or self._place_as_bytes(group):
            pass
        elif not any(member.written for member in members):
            self._place_packed(group)
        else:
            raise TypeError(
                f"the elements of {' and '.join(member.subject for member in members)} overlap in a way that a device "
                "cannot follow, being misaligned or of different byte orders, and the kernel writes them; pass a copy"
            )

    def _add_region(self, memory: HostArray, group: list[int]) -> int:
        self.regions += ((memory, any(self._arguments[index].written for index in group)),)
        return len(self.regions) - 1

    def _place_packed(self, group: list[int]) -> None:
        """For one view, perhaps passed several times. Keeps the order of its axes, and its zero strides."""
        array, written, _ = max((self._arguments[index] for index in group), key=lambda member: member.written)
        axes = memory_order(array.strides)
        distinct = array[(*(slice(None) if stride else slice(1) for stride in array.strides), ...)].transpose(axes)
        packed = np.asarray(distinct, _dtypes.native(array.dtype), order="C")
        if written and not np.may_share_memory(packed, distinct):
            self._copies.append((distinct, packed))
        steps = contiguous_steps(packed.shape)
        strides = tuple(steps[at] if stride else 0 for at, stride in zip(inverse(axes), array.strides, strict=True))
        region = self._add_region(packed, group)
        self._places.update((index, (region, 0, strides)) for index in group)

    def _place_on_lattice(self, group: list[int]) -> bool:
        """For views of one dtype whose elements all lie among evenly spaced ones, which are then packed."""
        arrays = [self._arguments[index].array for index in group]
        dtype = arrays[0].dtype
        low, span = span_of(arrays)
        gaps = (gap for array in arrays for gap in (address_of(array) - low, *_strides(array)))
        spacing = math.gcd(*gaps) or dtype.itemsize
        if spacing < dtype.itemsize or any(array.dtype != dtype for array in arrays):
            return False
        count = (len(span) - dtype.itemsize) // spacing + 1
        packed = np.ndarray(count, dtype, span, strides=(spacing,)).astype(_dtypes.native(dtype), order="C")
        region = self._add_region(packed, group)
        for index, array in zip(group, arrays, strict=True):
            offset = (address_of(array) - low) // spacing * dtype.itemsize
            self._place_view(index, region, offset, tuple(stride // spacing for stride in _strides(array)))
        return True

    def _place_as_bytes(self, group: list[int]) -> bool:
        """For views of different dtypes, each of which a kernel can use as it lies."""
        arrays = [self._arguments[index].array for index in group]
        for array in arrays:
            if _dtypes.native(array.dtype) != array.dtype or any(stride % array.itemsize for stride in _strides(array)):
                return False
        low, span = span_of(arrays)
        for padding in range(_WIDEST_ALIGNMENT):
            offsets = [address_of(array) - low + padding for array in arrays]
            if all(offset % _alignment(array.dtype) == 0 for offset, array in zip(offsets, arrays, strict=True)):
                region = self._add_region(np.concatenate([np.zeros(padding, np.uint8), span]), group)
                for index, array, offset in zip(group, arrays, offsets, strict=True):
                    self._place_view(index, region, offset, tuple(step // array.itemsize for step in _strides(array)))
                return True
        return False

    def _place_view(self, index: int, region: int, offset: int, steps: tuple[int, ...]) -> None:
        array, written, _ = self._arguments[index]
        self._places[index] = region, offset, steps
        if written:
            memory = self.regions[region][0].view(np.uint8)
            strides = tuple(step * array.itemsize for step in steps)
            self._copies.append((array, np.ndarray(array.shape, _dtypes.native(array.dtype), memory, offset, strides)))


def _strides(array: HostArray) -> Iterator[int]:
    return (stride if extent > 1 else 0 for extent, stride in zip(array.shape, array.strides, strict=True))


def span_of(arrays: list[HostArray]) -> tuple[int, HostArray]:
    """The lowest address of overlapping arrays, and all the bytes from there to the highest."""
    lows, highs = zip(*map(byte_range, arrays), strict=True)
    return min(lows), bytes_at(min(lows), max(highs) - min(lows), arrays)


def _alignment(dtype: DType) -> int:
    if dtype.names is None:
        return min(dtype.itemsize, _WIDEST_ALIGNMENT)
    return math.gcd(max((_alignment(dtype[name].base) for name in dtype.names), default=1), dtype.itemsize)


def _may_overlap_itself(array: HostArray) -> bool:
    """Zero strides aside."""
    covered = array.itemsize
    for stride, extent in sorted(zip(map(abs, _strides(array)), array.shape, strict=True)):
        if 0 < stride < covered:
            return array.size > 0
        covered += (extent - 1) * stride
    return False


def share_elements(first: HostArray, second: HostArray) -> bool:
    try:
        return bool(np.shares_memory(first, second, max_work=_OVERLAP_EFFORT))  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def _groups(arguments: list[Argument]) -> list[list[int]]:
    """The indices of the arguments, together where a write to one can show in another."""
    groups: list[list[int]] = []
    for index, (array, written, _) in enumerate(arguments):
        linked = [
            group
            for group in groups
            if any((written or arguments[at].written) and share_elements(array, arguments[at].array) for at in group)
        ]
        groups = [group for group in groups if group not in linked]
        groups.append([*(at for group in linked for at in group), index])
    return groups
