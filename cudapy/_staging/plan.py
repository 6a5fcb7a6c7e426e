"""The host arrays of a launch that cannot be copied as they lie: strided, byte-swapped or overlapping ones."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._arrays.host_memory import address_of, contiguous_steps, inverse, memory_order
from .._types import dtypes
from .._types.dtypes import DType, HostArray
from .sharing import Argument, Stretch, groups, may_overlap_itself, rows_overlap, stretches, strides_of

_WIDEST_ALIGNMENT = 16


class ViewPlace(NamedTuple):
    """Where a view lies on the device, in bytes."""

    region: int
    offset: int
    strides: tuple[int, ...]
    in_bytes: bool = False  # A kernel cannot index it by whole, aligned elements.
    swapped: bool = False


class Plan:
    """Contiguous regions to copy, and where in them each view lies. Views that share elements share a region."""

    def __init__(self, listed: list[tuple[list[HostArray], bool, bool, str]]) -> None:
        arguments = [Argument(*each) for each in listed]
        self._copies: list[tuple[HostArray, HostArray]] = []
        self._regions: list[tuple[HostArray, bool]] = []
        places: dict[int, tuple[ViewPlace, ...]] = {}
        for group in groups(arguments):
            members = [arguments[index] for index in group]
            by_id = self._place(members)
            for index, member in zip(group, members, strict=True):
                places[index] = tuple(by_id[id(view)] for view in member.views) if by_id else ()
        # Each is (memory, whether it comes back).
        self.regions = tuple(self._regions)
        # For each argument, those of its views. A list has none if its rows can be copied with it.
        self.places = tuple(places[index] for index in range(len(arguments)))

    def finish(self) -> None:
        """Call once the regions are back. Writes the arrays' own elements, and nothing between them."""
        for target, source in self._copies:
            np.copyto(target, source)

    def _place(self, members: list[Argument]) -> dict[int, ViewPlace]:
        """Gives the places by the `id` of each view."""
        views = [view for member in members for view in member.views]
        written = [view for member in members if member.written for view in member.views]
        if all(member.is_list for member in members) and not (written and rows_overlap(views)):
            return {}
        one_view = len({(address_of(view), view.shape, view.strides, view.dtype) for view in views}) == 1
        if one_view and not may_overlap_itself(views[0]):
            return dict.fromkeys(map(id, views), self._place_packed((written or views)[0], bool(written)))
        parts = stretches(members)
        if all(map(_spacing, parts)):
            place_stretch = self._place_on_lattice
        elif written:
            _require_one_byte_order(members)
            place_stretch = self._place_as_bytes
        else:
            return {id(view): self._place_packed(view, False) for view in views}
        places = {key: place for part in parts for key, place in place_stretch(part, bool(written)).items()}
        self._copies += ((view, self._staged(view, places[id(view)])) for view in written)
        return places

    def _add_region(self, memory: HostArray, written: bool) -> int:
        self._regions.append((memory, written))
        return len(self._regions) - 1

    def _staged(self, view: HostArray, place: ViewPlace) -> HostArray:
        dtype = view.dtype if place.swapped else dtypes.native(view.dtype)
        return np.ndarray(view.shape, dtype, self._regions[place.region][0].view(np.uint8), place.offset, place.strides)

    def _place_packed(self, array: HostArray, written: bool) -> ViewPlace:
        """For a view on its own. Keeps the order of its axes, and its zero strides."""
        axes = memory_order(array.strides)
        distinct = array[(*(slice(None) if stride else slice(1) for stride in array.strides), ...)].transpose(axes)
        packed = np.asarray(distinct, dtypes.native(array.dtype), order="C")
        if written and not np.may_share_memory(packed, distinct):
            self._copies.append((distinct, packed))
        steps = [step * array.itemsize for step in contiguous_steps(packed.shape)]
        strides = tuple(steps[at] if stride else 0 for at, stride in zip(inverse(axes), array.strides, strict=True))
        return ViewPlace(self._add_region(packed, written), 0, strides)

    def _place_on_lattice(self, stretch: Stretch, written: bool) -> dict[int, ViewPlace]:
        """Packs the evenly spaced elements that `_spacing` found."""
        dtype, spacing = stretch.views[0].dtype, _spacing(stretch)
        count = (len(stretch.memory) - dtype.itemsize) // spacing + 1
        lattice = np.ndarray(count, dtype, stretch.memory, strides=(spacing,))
        region = self._add_region(lattice.astype(dtypes.native(dtype), order="C"), written)
        places = {}
        for view in stretch.views:
            offset, *strides = (gap // spacing * dtype.itemsize for gap in _gaps(view, stretch))
            places[id(view)] = ViewPlace(region, offset, tuple(strides))
        return places

    def _place_as_bytes(self, stretch: Stretch, written: bool) -> dict[int, ViewPlace]:
        """Copies the memory as it is, shifted so that a kernel can use the most views in the ordinary way."""
        offsets = [address_of(view) - stretch.address for view in stretch.views]
        views = list(zip(stretch.views, offsets, strict=True))
        shift = max(range(_WIDEST_ALIGNMENT), key=lambda by: sum(_is_ordinary(view, at + by) for view, at in views))
        region = self._add_region(np.concatenate([np.zeros(shift, np.uint8), stretch.memory]), written)
        return {id(view): _as_it_lies(view, region, at + shift) for view, at in views}


def _as_it_lies(view: HostArray, region: int, offset: int) -> ViewPlace:
    return ViewPlace(region, offset, strides_of(view), not _is_ordinary(view, offset), _is_swapped(view))


def _gaps(view: HostArray, stretch: Stretch) -> tuple[int, ...]:
    return address_of(view) - stretch.address, *strides_of(view)


def _spacing(stretch: Stretch) -> int:
    """Of evenly spaced elements of one dtype, among which are all those of the views; 0 if there are none such."""
    dtype = stretch.views[0].dtype
    spacing = math.gcd(*(gap for view in stretch.views for gap in _gaps(view, stretch))) or dtype.itemsize
    return spacing if spacing >= dtype.itemsize and all(view.dtype == dtype for view in stretch.views) else 0


def _is_swapped(view: HostArray) -> bool:
    return bool(dtypes.native(view.dtype) != view.dtype)


def _is_ordinary(view: HostArray, offset: int) -> bool:
    aligned = offset % _alignment(view.dtype) == 0
    return aligned and not _is_swapped(view) and not any(stride % view.itemsize for stride in strides_of(view))


def _alignment(dtype: DType) -> int:
    if dtype.names is None:
        return min(dtype.itemsize, _WIDEST_ALIGNMENT)
    return math.gcd(max((_alignment(dtype[name].base) for name in dtype.names), default=1), dtype.itemsize)


def _require_one_byte_order(members: list[Argument]) -> None:
    for member in members:
        if any(_is_swapped(view) and view.dtype.newbyteorder() != dtypes.native(view.dtype) for view in member.views):
            raise TypeError(
                f"{member.subject} has fields in both byte orders, and shares memory that the kernel writes with "
                "elements of another type; pass its fields as separate arguments, or pass a copy"
            )
