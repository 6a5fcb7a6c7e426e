"""`reduce`: each round leaves one total for each warp's stretch, until one is left."""

from __future__ import annotations

from typing import Any

from ..._core import CudaArray
from ..._kernels import intrinsics as cuda
from ..._kernels.names import blockIdx, threadIdx
from ..._types import Element
from .kernels import calling, combining_python_ints, kernel_for, note_type
from .operands import empty, holds_python_ints, require_small, sequence, starting_value
from .screening import Order, order_for
from .tiles import LANES, MOST_ELEMENT_BYTES, THREADS, WARPS, combine, copy_of, run_length, scan_lanes, stage


def _note_total(f: Any, items: Any, initial: Any) -> None:
    total = copy_of(items[0])
    for item in items:
        total = combine(f, total, item)
        total = combine(f, total, total)
        if initial is not None:
            total = combine(f, initial, total) if len(items) else copy_of(initial)
    note_type(total)


def total_type(f: Any, items: CudaArray, initial: Any) -> Element:
    element: Element = kernel_for(f, _note_total)._noted_type(f, items, initial)
    return element


def _shrinking(run: int) -> Any:
    def reduce(f: Any, source: Any, target: Any, screen: Any, has_initial: bool) -> None:
        tile = cuda.shared.array(THREADS * run, source.dtype)
        totals = cuda.shared.array(THREADS, target.dtype)
        lane = threadIdx.x % LANES
        stretch = blockIdx.x * WARPS + threadIdx.x // LANES
        count = min(len(source) - stretch * LANES * run, LANES * run)
        if count <= 0:
            return
        stage(source, stretch * LANES * run, count, tile, cuda.local.array(run, source.dtype))

        mine = count - lane * run
        if mine > 0:
            if screen is not None:
                screen(tile, threadIdx.x * run, min(mine, run), stretch == 0 and lane == 0 and not has_initial)
            total = copy_of(tile[threadIdx.x * run])
            for k in range(1, run):
                if k < mine:
                    total = combine(f, total, tile[threadIdx.x * run + k])
            totals[threadIdx.x] = total
        scan_lanes(f, totals, (count + run - 1) // run)
        if 0 < mine <= run:
            target[stretch] = totals[threadIdx.x]

    return reduce


def _begin_with(f: Any, initial: Any, total: Any, is_empty: bool) -> None:
    if is_empty:
        total[0] = initial
    else:
        total[0] = combine(f, initial, total[0])


def _fold(f: Any, items: Any, initial: Any, result: Any, is_needed: Any) -> None:
    if is_needed is not None and not is_needed[0]:
        return
    held = cuda.local.array(1, result.dtype)
    held[0] = items[0] if initial is None else combine(f, initial, items[0])
    for k in range(1, len(items)):
        held[0] = combine(f, held[0], items[k])
    result[0] = held[0]


def _shrink(f: Any, items: CudaArray, element: Element, screen: Any = None, has_initial: bool = False) -> CudaArray:
    run = run_length(items.itemsize)
    totals = empty(-(-len(items) // (LANES * run)), element, items)
    kernel_for(f, _shrinking, run)[-(-len(totals) // WARPS), THREADS](f, items, totals, screen, has_initial)
    return totals


def reduce(f: Any, data: Any, initial: Any) -> CudaArray:
    with calling(f, 2, "reduce"):
        items, initial = sequence(data, "reduce"), starting_value(initial)
        if len(items) == 0 and initial is None:
            raise ValueError("reduce of an empty array needs `initial`")
        combining = combining_python_ints(f) if holds_python_ints(data, items) else f
        element = total_type(combining, items, initial)
        require_small(items._element, MOST_ELEMENT_BYTES, "reduce")
        order = order_for(f, items, element, initial) if len(items) else Order(True)
        total = as_tree(combining, items, initial, element, order.screen) if order.as_tree else empty(1, element, items)
        if order.in_order:
            kernel_for(f, _fold)(1)(combining, items, initial, total, order.has_failed)
        scalar = total.reshape(())
        scalar._is_scalar = True
        return scalar


def as_tree(f: Any, items: CudaArray, initial: Any, element: Element, screen: Any = None) -> CudaArray:
    total = _shrink(f, items, element, screen, initial is not None) if len(items) else empty(1, element, items)
    while len(total) > 1:
        total = _shrink(f, total, element)
    if initial is not None:
        kernel_for(f, _begin_with)(1)(f, initial, total, len(items) == 0)
    return total
