"""`scan`, in one sweep."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._core import CudaArray
from ..._kernels import intrinsics as cuda
from ..._kernels.names import threadIdx
from ..._types import ScalarType, bool_
from .kernels import calling, combining_python_ints, kernel_for
from .look_back import look_back, new_mail, take_tile
from .operands import empty, holds_python_ints, is_list, require_small, sequence, starting_value
from .reduction import total_type
from .screening import order_for
from .tiles import LANES, MOST_ELEMENT_BYTES, THREADS, combine, run_length, scan_lanes, stage


def _scanning(run: int) -> Any:
    def scan(f: Any, source: Any, target: Any, mail: Any, initial: Any, screen: Any) -> None:
        tile = cuda.shared.array(THREADS * run, source.dtype)
        totals = cuda.shared.array(THREADS, source.dtype)
        cells = cuda.shared.array(THREADS, source.dtype)
        held = cuda.local.array(1, source.dtype)
        warp, lane = threadIdx.x // LANES, threadIdx.x % LANES
        number = take_tile(mail)
        first = (number * THREADS + warp * LANES) * run
        count = min(len(source) - first, LANES * run)
        stage(source, first, count, tile, cuda.local.array(run, source.dtype))

        # Each run is scanned by itself, then the warp's runs, then the warps and tiles.
        mine = count - lane * run
        if mine > 0:
            if screen is not None:
                screen(tile, threadIdx.x * run, min(mine, run), number == 0 and threadIdx.x == 0 and initial is None)
            if initial is not None and number == 0 and threadIdx.x == 0:
                tile[0] = combine(f, initial, tile[0])
            held[0] = tile[threadIdx.x * run]
            for k in range(1, run):
                if k < mine:
                    held[0] = combine(f, held[0], tile[threadIdx.x * run + k])
                    tile[threadIdx.x * run + k] = held[0]
            totals[threadIdx.x] = held[0]
        scan_lanes(f, totals, (count + run - 1) // run)
        if 0 < mine <= run:
            cells[warp] = totals[threadIdx.x]
        in_tile = min(len(source) - number * THREADS * run, THREADS * run)
        follows = look_back(f, cells, mail, number, (in_tile + LANES * run - 1) // (LANES * run), held)

        # Each run's total gives way to the total of all that precedes the run.
        if lane > 0 and mine > 0:
            held[0] = combine(f, held[0], totals[threadIdx.x - 1]) if follows else totals[threadIdx.x - 1]
        cuda.syncwarp()
        if mine > 0 and (follows or lane > 0):
            totals[threadIdx.x] = held[0]
        cuda.syncwarp()
        stretch = warp * LANES * run + lane
        if follows and count == LANES * run and first + LANES * run <= len(target):
            for k in range(run):
                target[first + lane + k * LANES] = combine(
                    f, totals[(stretch + k * LANES) // run], tile[stretch + k * LANES]
                )
        else:
            for j in range(0, count - lane, LANES):
                owner = (stretch + j) // run
                is_first_run = number == 0 and owner == 0
                target[first + lane + j] = (
                    tile[stretch + j] if is_first_run else combine(f, totals[owner], tile[stretch + j])
                )

    return scan


def _accumulate(f: Any, source: Any, target: Any, initial: Any, is_needed: Any) -> None:
    if is_needed is not None and not is_needed[0]:
        return
    held = cuda.local.array(1, source.dtype)
    held[0] = source[0] if initial is None else combine(f, initial, source[0])
    target[0] = held[0]
    for k in range(1, len(source)):
        held[0] = combine(f, held[0], source[k])
        target[k] = held[0]


def _store_first(target: Any, value: Any) -> None:
    target[0] = value


def _require_no_truncation(f: Any, items: CudaArray) -> None:
    """Truncated totals would depend on the grouping."""
    given, total = items._element, total_type(f, items, None)
    if total is not given and "float" in str(total) and "float" not in str(given):
        raise TypeError(f"scan keeps the dtype {given}, but the function gives {total}; convert the array")


def _require_fit(initial: Any, items: CudaArray) -> None:
    """The result keeps the array's dtype, which must not truncate or wrap the starting value."""
    element = items._element
    if initial is None or not isinstance(element, ScalarType) or element.name.startswith("complex"):
        return
    value = initial.item() if isinstance(initial, np.generic) else initial
    if not isinstance(value, int | float) or (
        "float" not in element.name and (value % 1 != 0 or element(value).item() != value)
    ):
        raise TypeError(f"scan keeps the dtype {element}, which cannot hold initial={initial!r}; convert the array")


def scan(f: Any, data: Any, initial: Any, exclusive: bool) -> CudaArray:
    with calling(f, 2, "scan"):
        items, initial = sequence(data, "scan"), starting_value(initial)
        if exclusive and initial is None:
            raise ValueError("an exclusive scan needs `initial`, which becomes its first item")
        require_small(items._element, MOST_ELEMENT_BYTES, "scan")
        if is_list(data) and items._element is bool_:  # Python's bools count up.
            items = items.astype(total_type(f, items, initial), copy=False)
        combining = combining_python_ints(f) if holds_python_ints(data, items) else f
        _require_no_truncation(f, items)
        _require_fit(initial, items)
        target = result = empty(len(items), items._element, items)
        if exclusive and len(items):
            kernel_for(None, _store_first)(1)(result, initial)
            items, target = items[:-1], result[1:]
        if not len(items):
            return result
        order = order_for(f, items, items._element, initial)
        if order.as_tree:
            run = run_length(items.itemsize)
            tiles = -(-len(items) // (THREADS * run))
            mail = new_mail(tiles, items.itemsize, items)
            kernel_for(f, _scanning, run)[tiles, THREADS](combining, items, target, mail, initial, order.screen)
        if order.in_order:
            kernel_for(f, _accumulate)(1)(combining, items, target, initial, order.has_failed)
        return result
