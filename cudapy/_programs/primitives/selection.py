"""`filter`, and selection by a mask, in one sweep."""

from __future__ import annotations

import operator
from typing import Any

from ..._core import CudaArray
from ..._kernels import intrinsics as cuda
from ..._kernels.names import threadIdx
from ..._types import int64, uint32
from .kernels import calling, kernel_for, on_python_ints
from .look_back import look_back, new_mail, take_tile
from .operands import empty, holds_python_ints, require_small, sequence
from .tiles import ALL_LANES, LANES, THREADS, WARPS

_MOST_ELEMENT_BYTES = 128


def _pack(keep: Any, items: Any, k: int, tile: Any, end: int) -> Any:
    """Appends `items[k]` of each lane that keeps it to the warp's stretch, which ends at `end`. Gives the new end."""
    lanes = cuda.ballot_sync(ALL_LANES, keep)
    if keep:
        # The remainder changes nothing, but spares a check, and with it a branch.
        tile[(end + cuda.popc(uint32(lanes & cuda.lanemask_lt()))) % len(tile)] = items[k]
    return end + cuda.popc(lanes)


def _selecting(run: int) -> Any:
    def select(f: Any, source: Any, mask: Any, target: Any, mail: Any, total: Any) -> None:
        """Without a `source`, the items are their own positions."""
        length = len(mask if source is None else source)
        tile = cuda.shared.array(THREADS * run, target.dtype)
        cells = cuda.shared.array(THREADS, total.dtype)
        held = cuda.local.array(run, target.dtype)
        before = cuda.local.array(1, total.dtype)
        warp, lane = threadIdx.x // LANES, threadIdx.x % LANES
        number = take_tile(mail)
        first = (number * THREADS + warp * LANES) * run
        end = start = warp * LANES * run

        if first + LANES * run <= length:
            for k in range(run):
                held[k] = first + lane + k * LANES if source is None else source[first + lane + k * LANES]
            for k in range(run):
                keep = bool(f(held[k]) if mask is None else mask[first + lane + k * LANES])
                end = _pack(keep, held, k, tile, end)
        else:
            for row in range(first, length, LANES):
                j = row + lane
                keep = j < length and bool(f(source[j]) if mask is None else mask[j])
                end = _pack(keep, (j,), 0, tile, end) if source is None else _pack(keep, source, j, tile, end)
        if lane == 0:
            cells[warp] = end - start

        place = before[0] if look_back(operator.add, cells, mail, number, WARPS, before) else 0
        for j in range(lane, end - start, LANES):
            target[place + j] = tile[start + j]
        if number == cuda.gridDim.x - 1 and threadIdx.x == THREADS - 1:
            total[0] = place + end - start

    return select


def _select(f: Any, items: CudaArray | None, mask: CudaArray | None, room: CudaArray) -> CudaArray:
    require_small(room._element, _MOST_ELEMENT_BYTES, "filter" if mask is None else "a mask")
    if len(room) == 0:
        return room
    run = min(_MOST_ELEMENT_BYTES // room.itemsize, 32)
    tiles = -(-len(room) // (THREADS * run))
    total = empty(1, uint32 if len(room) < 2**32 else int64, room)
    mail = new_mail(tiles, total.itemsize, room)
    kernel_for(f, _selecting, run)[tiles, THREADS](f, items, mask, room, mail, total)
    kept: CudaArray = room[: int(total[0])]
    # A view holds on to all the room, and a copy of a small part costs little.
    return kept if 4 * len(kept) >= len(room) else kept.copy()


def filter_array(f: Any, data: Any) -> CudaArray:
    with calling(f, 1, "filter"):
        items = sequence(data, "filter")
        test = on_python_ints(f, holds_python_ints(data, items))
        return _select(test, items, None, empty(len(items), items._element, items))


def compress(values: CudaArray, mask: CudaArray) -> CudaArray:
    """`values[mask]`, for one-dimensional arrays of one length."""
    return _select(None, values, mask, empty(len(values), values._element, values))


def positions(mask: CudaArray) -> CudaArray:
    """Where a one-dimensional mask is true."""
    return _select(None, None, mask, empty(len(mask), int64, mask))
