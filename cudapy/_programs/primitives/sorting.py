"""A stable radix sort of each row of a matrix, a byte at a time from the lowest.

One sweep counts the values of every byte. Then each byte takes one sweep, in which a block
1. loads a tile and counts its digits, warp by warp;
2. posts the counts, one thread to a digit;
3. ranks the keys, each lane finding those of its warp that hold the same digit, into shared memory;
4. looks back over the earlier tiles' posts, until it finds one that includes all before it, and posts its own such;
5. writes the keys out, where neighbouring threads mostly write neighbouring memory.

Tiles are handed out by a counter, so a block waits only for blocks that have started. Keys move as their bits, and
`_ordinal` gives their order, so signed zeros and NaN come through unchanged.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from ... import _core, _types
from ..._core import CudaArray, Kernel
from ..._kernels import intrinsics as cuda
from ..._kernels.compiling import kernel
from ..._kernels.names import blockIdx, idx, idy, threadIdx
from ..._runtime.differentiation import has_rule
from ..._types import int64, uint32
from .look_back import take_tile
from .operands import empty
from .tiles import ALL_LANES, LANES, THREADS, WARPS

_DIGITS = THREADS
# In a row of up to this length, each key counts those that precede it.
_SHORT_ROW = 256
# The most bytes of a thread's keys and their indices, and the most keys. Four blocks then fit a multiprocessor.
_RUN_BYTES, _LONGEST_RUN = 128, 22
# For a row that would fill few of the usual tiles.
_SHORT_RUN, _MIDDLING_ROW = 4, 1 << 12
_COUNTED_RUN, _COUNTED_ROUNDS = 16, 8
# A post is a count, then two bits that say whether it is the tile's own or includes the earlier tiles'.
_OWN, _INCLUSIVE = 1, 2

_INFINITIES = {"float16": 0x7C00, "bfloat16": 0x7F80, "float32": 0x7F800000, "float64": 0x7FF << 52}


class _Code(NamedTuple):
    """How a type's bits are ordered. `infinity` has the bits of that float, and is 0 for integers."""

    bits: int
    infinity: int


def _ordinals(code: _Code) -> Any:
    """The function that makes keys unsigned numbers in the wanted order, given the bits to flip."""
    word, infinity = _types.SCALARS[f"uint{code.bits}"], code.infinity
    sign, ones = 1 << code.bits - 1, (1 << code.bits) - 1

    def ordinal(key: Any, flip: Any) -> Any:
        if not infinity:
            return word(key ^ flip)
        size = word(key & sign - 1)
        below, above = word(sign - size), word(sign + size)  # Both, and masks for NaN, so that there is no branch.
        return word((below if key >= sign else above) ^ flip | word(ones if size > infinity else 0))

    return ordinal


@functools.cache
def _ranking(code: _Code) -> Kernel:
    ordinal = _ordinals(code)

    @kernel(checked=False)
    def rank(keys: Any, sorted_keys: Any, order: Any, flip: Any) -> None:
        mine, place = ordinal(keys[idy, idx], flip), 0
        for k in range(keys.shape[1]):
            other = ordinal(keys[idy, k], flip)
            place += (other < mine) | (other == mine) & (k < idx)
        sorted_keys[idy, place] = keys[idy, idx]
        if order is not None:
            order[idy, place] = idx

    return rank


@functools.cache
def _counting(code: _Code) -> Kernel:
    ordinal, places = _ordinals(code), code.bits // 8

    def tally(counts: Any, key: Any, flip: Any) -> None:
        number = ordinal(key, flip)
        for place in range(places):
            cuda.atomic.add(counts, (place, number >> 8 * place & 255), 1)

    @kernel(checked=False)
    def count_digits(keys: Any, totals: Any, blocks_per_row: int, flip: Any) -> None:
        counts = cuda.shared.array((places, _DIGITS), uint32)
        held = cuda.local.array(_COUNTED_RUN, keys.dtype)
        row, part = divmod(blockIdx.x, blocks_per_row)
        for first in range(part * THREADS * _COUNTED_RUN, keys.shape[1], blocks_per_row * THREADS * _COUNTED_RUN):
            if first + THREADS * _COUNTED_RUN <= keys.shape[1]:
                for k in range(_COUNTED_RUN):
                    held[k] = keys[row, first + k * THREADS + threadIdx.x]
                for k in range(_COUNTED_RUN):
                    tally(counts, held[k], flip)
            else:
                for j in range(first + threadIdx.x, keys.shape[1], THREADS):
                    tally(counts, keys[row, j], flip)
        cuda.syncthreads()
        for place in range(places):
            if counts[place, threadIdx.x]:
                cuda.atomic.add(totals, (row, place, threadIdx.x), counts[place, threadIdx.x])

    return count_digits


def _sum_of_earlier(count: Any, sums: Any) -> Any:
    """Of the counts of the block's earlier threads. `sums` is shared, with a cell for each warp."""
    word, lane, warp = sums.dtype.type, threadIdx.x % LANES, threadIdx.x // LANES
    total = word(count)
    for level in range(5):
        other = cuda.shfl_up_sync(ALL_LANES, total, 1 << level)
        total = word(total + other) if lane >= 1 << level else total
    if lane == LANES - 1:
        sums[warp] = total
    cuda.syncthreads()
    for k in range(WARPS - 1):
        total = word(total + sums[k]) if k < warp else total
    return word(total - count)


def _peers_by_votes(digit: Any, one: Any) -> Any:
    """The lanes that hold the same digit. A GPU's own instruction takes a step for each distinct value.

    `one` is 1, from the launch: the back end tests a bit in one instruction by a mask, but in three by a constant.
    """
    others = 0
    for bit in range(8):
        is_set = uint32(digit & one << bit) != 0
        others = uint32(others | cuda.ballot_sync(ALL_LANES, is_set) ^ uint32(-1 if is_set else 0))
    return uint32(~others)


def _peers_by_match(digit: Any, one: Any) -> Any:
    """The same with one switch between the CPU device's fibers."""
    return uint32(cuda.match_any_sync(ALL_LANES, uint32(digit)))


def _count_before(mail: Any, number: int) -> Any:
    """How many keys go ahead of those of a tile that have this thread's digit. A row's first post is inclusive."""
    total, address = 0, 1 + number * _DIGITS + threadIdx.x
    while True:
        address -= _DIGITS
        while (post := mail[max(address, 0)]) == 0:
            pass
        total = mail.dtype.type(total + (post >> 2))
        if post & _INCLUSIVE:
            return total


@functools.cache
def _sweeping(code: _Code, run: int, for_gpu: bool) -> Kernel:
    ordinal, size, peers_of = _ordinals(code), THREADS * run, _peers_by_votes if for_gpu else _peers_by_match
    # A loop over a tuple is unrolled however long its body, which keeps the keys in registers.
    unrolled = tuple(range(run)) if for_gpu else None

    @kernel(checked=False)
    def sweep(
        keys: Any,
        order: Any,
        new_keys: Any,
        new_order: Any,
        totals: Any,
        mail: Any,
        place: Any,
        flip: Any,
        last: Any,
        one: Any,
        length: int,
    ) -> None:
        word = mail.dtype.type
        tile = cuda.shared.array(size, keys.dtype)
        counts = cuda.shared.array((WARPS, _DIGITS), uint32)
        shifts = cuda.shared.array(_DIGITS, mail.dtype)
        held = cuda.local.array(run, keys.dtype)
        if order is not None:
            tile_order = cuda.shared.array(size, order.dtype)
            held_order = cuda.local.array(run, order.dtype)
        warp, lane, mine = threadIdx.x // LANES, threadIdx.x % LANES, threadIdx.x

        def digit_of(key: Any, mask: Any = 255) -> Any:
            return ordinal(key, flip) >> 8 * (place & 7) & mask & 255

        number = take_tile(mail)
        row, part = divmod(number, (length + size - 1) // size)
        first = part * size + warp * LANES * run + lane
        count = min(length - part * size, size)
        if count == size:
            for k in range(run):
                held[k] = keys[row * length + first + k * LANES]
        else:  # The rest of the tile gets keys that go last.
            for k in range(run):
                held[k] = keys[row * length + first + k * LANES] if first + k * LANES < length else last
        if order is not None:
            for k in range(run):
                j = min(first + k * LANES, length - 1)
                held_order[k] = order[row * length + j] if place else j
        for k in range(run):
            cuda.atomic.add(counts, (warp, digit_of(held[k])), 1)
        cuda.syncthreads()

        # From here each count is where that warp's next key of that digit goes in the tile.
        own = 0
        for k in range(WARPS):
            own += counts[k, mine]
        post = 1 + number * _DIGITS + mine
        if part > 0:
            cuda.atomic.exch(mail, post, word(own << 2 | _OWN))
        start = free = _sum_of_earlier(own, cuda.shared.array(WARPS, uint32))
        for k in range(WARPS):
            counts[k, mine], free = free, free + counts[k, mine]
        cuda.syncthreads()

        for k in range(run) if unrolled is None else unrolled:
            # Seen as the digit that was counted, it and its address would each keep a register until now.
            digit = digit_of(held[k], uint32(255 * one))
            peers = peers_of(digit, one)
            base = counts[warp, digit]
            rank = uint32(base + cuda.popc(uint32(peers & cuda.lanemask_lt())))
            cuda.syncwarp()
            counts[warp, digit] = base + cuda.popc(peers)
            cuda.syncwarp()
            tile[rank] = held[k]
            if order is not None:
                tile_order[rank] = held_order[k]

        if part > 0:
            before = _count_before(mail, number)
        else:
            before = row * length + _sum_of_earlier(totals[row, place, mine], cuda.shared.array(WARPS, mail.dtype))
        cuda.atomic.exch(mail, post, word((before + own) << 2 | _INCLUSIVE))
        shifts[mine] = before - start
        cuda.syncthreads()

        def write(j: Any) -> None:
            target = word(shifts[digit_of(tile[j])] + j)
            new_keys[target] = tile[j]
            if order is not None:
                new_order[target] = tile_order[j]

        if count == size:
            for k in range(run):
                write(k * THREADS + mine)
        else:
            for j in range(mine, count, THREADS):
                write(j)

    return sweep


def _counter_type(count: int) -> Any:
    """A post keeps two bits for itself, and the padding of a row's last tile counts too."""
    return uint32 if count < 2**30 - THREADS * _LONGEST_RUN else int64


def _is_on_gpu(array: CudaArray) -> bool:
    return array.device != "cpu"


def _by_digits(code: _Code, matrix: CudaArray, index_type: Any, flip: int) -> tuple[CudaArray, Any]:
    (rows, length), word, counter = matrix.shape, matrix.elemType(), _counter_type(matrix.size)
    totals = empty((rows, word.itemsize, _DIGITS), counter, matrix)
    _core.fill_bytes(totals, 0, None)
    blocks = -(-length // (THREADS * _COUNTED_RUN * _COUNTED_ROUNDS))
    _counting(code)[rows * blocks, THREADS](matrix, totals, blocks, word(flip))

    item_bytes = word.itemsize + (index_type.itemsize if index_type else 0)
    run = _SHORT_RUN if length <= _MIDDLING_ROW else min(_RUN_BYTES // item_bytes, _LONGEST_RUN)
    tiles = rows * -(-length // (THREADS * run))
    sweep = _sweeping(code, run, _is_on_gpu(matrix))[tiles, THREADS]
    keys, mail = matrix.ravel(), empty(1 + tiles * _DIGITS, counter, matrix)
    targets = [empty(len(keys), word, keys) for _ in range(min(word.itemsize, 2))]
    order, spare = (index_type and empty(len(keys), index_type, keys) for _ in range(2))
    constants = word(flip), word(-1 if code.infinity else ~flip), uint32(1), length
    for place in range(word.itemsize):
        _core.fill_bytes(mail, 0, None)
        sweep(keys, order, targets[place % 2], spare, totals, mail, uint32(place), *constants)
        keys, order, spare = targets[place % 2], spare, order
    return keys.reshape(rows, length), order.reshape(rows, length) if index_type else None


@has_rule("sort")
def _sort(rows: CudaArray, descending: bool, with_order: bool) -> tuple[CudaArray, Any]:
    element, bits = rows.elemType(), 8 * rows.itemsize
    code, keys = _Code(bits, _INFINITIES.get(element.name, 0)), rows.view(_types.SCALARS[f"uint{bits}"])
    flip = (1 << bits - 1 if element.name.startswith("int") else 0) ^ ((1 << bits) - 1 if descending else 0)
    index_type = (uint32 if rows.size < 2**32 else int64) if with_order else None
    if rows.shape[1] > _SHORT_ROW and rows.size:
        sorted_keys, order = _by_digits(code, keys, index_type, flip)
    else:
        sorted_keys, order = empty(rows.shape, keys._element, rows), index_type and empty(rows.shape, index_type, rows)
        _ranking(code)(rows.shape[1], len(rows))(keys, sorted_keys, order, keys.elemType()(flip))
    return sorted_keys.view(element), order


def sort(rows: CudaArray, descending: bool) -> CudaArray:
    """Of a contiguous matrix of real numbers. NaN comes last either way."""
    return _sort(rows, descending, False)[0]


def sort_with_order(rows: CudaArray, descending: bool) -> tuple[CudaArray, CudaArray]:
    """Also gives each element's former index in its row, in 32 bits if they suffice."""
    return _sort(rows, descending, True)
