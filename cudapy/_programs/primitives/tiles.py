"""Device functions for working through an array in order, a tile to each block.

A warp has one stretch of its block's tile, and each lane a run of neighbouring items in that stretch. Values pass
between lanes through shared memory, which serves structs as well as numbers. A user's function is called only on real
items, and always with the earlier one first.
"""

from __future__ import annotations

from typing import Any

from ..._kernels import intrinsics as cuda
from ..._kernels.names import kernel_only, threadIdx

LANES = 32
WARPS = 8
THREADS = WARPS * LANES
ALL_LANES = 0xFFFFFFFF

# With larger elements, a tile and its totals would not fit in a block's shared memory.
MOST_ELEMENT_BYTES = 64

copy_of = kernel_only("builtins._value", "A record in an array as a value of its own. A number is itself.")


def combine(f: Any, earlier: Any, later: Any) -> Any:
    """On copies, since `f` may update a record in place."""
    return f(copy_of(earlier), copy_of(later))


def run_length(itemsize: int) -> int:
    """The items of each thread: up to 128 bytes, and odd, so that the runs start in different banks."""
    return (min(128 // itemsize, 32) - 1) | 1


def stage(source: Any, first: int, count: int, tile: Any, held: Any) -> None:
    """Copies `count` items, from `source[first]` on, to the warp's stretch. `held` has room for a run."""
    lane = threadIdx.x % LANES
    stretch = threadIdx.x // LANES * LANES * len(held)
    if first >= 0 and first + LANES * len(held) <= len(source):
        # All the loads come ahead of the first store, to be in flight together.
        for k in range(len(held)):
            held[k] = source[first + lane + k * LANES]
        for k in range(len(held)):
            tile[stretch + lane + k * LANES] = held[k]
    else:
        for j in range(lane, count, LANES):
            tile[stretch + j] = source[first + j]
    cuda.syncwarp()


def _scan_cells(f: Any, cells: Any, first: int, step: int, most: int, end: int) -> None:
    """One thread's scan of up to `most` cells that lie `step` apart and before `end`."""
    held = cuda.local.array(1, cells.dtype)
    held[0] = cells[first]
    for k in range(1, most):
        if first + k * step < end:
            held[0] = combine(f, held[0], cells[first + k * step])
            cells[first + k * step] = held[0]


def scan_lanes(f: Any, cells: Any, count: int) -> None:
    """Turns the first `count` of the warp's cells into running totals. `cells` has one for each thread.

    It scans groups of four, then their ends, then adds those to the rest. That takes few barriers, which are what
    the CPU device spends its time on.
    """
    lane = threadIdx.x % LANES
    first = threadIdx.x // LANES * LANES
    cuda.syncwarp()
    if lane % 4 == 0:
        _scan_cells(f, cells, threadIdx.x // 4 * 4, 1, 4, first + count)
    cuda.syncwarp()
    if lane == 0:
        _scan_cells(f, cells, first + 3, 4, LANES // 4, first + count)
    cuda.syncwarp()
    if 4 <= lane < count and lane % 4 != 3:
        cells[threadIdx.x] = combine(f, cells[threadIdx.x // 4 * 4 - 1], cells[threadIdx.x])
    cuda.syncwarp()
