"""How a block learns the total of all earlier tiles, in one sweep and in an order that does not depend on timing.

Totals are posted at five levels: of each tile, of each 32 tiles, of each 1,024, and so on. Written in base 32, a
tile's number says how many totals of each level precede it, and one warp of the block collects each level. No total
depends on another of its own level, so a wait is at most five posts deep. Tiles are handed out by a counter, so a
block waits only for blocks that have started.
"""

from __future__ import annotations

from typing import Any

from ... import _core
from ..._core import CudaArray
from ..._kernels import intrinsics as cuda
from ..._kernels.names import threadIdx
from ..._types import int64, uint8
from .operands import empty
from .tiles import LANES, combine, scan_lanes

_LEVELS = 5
# A word of mail has seven bytes of a total and a mark. It is written and read whole, so it needs no fence.
_WORD_BYTES = 7
_POSTED = 1 << 56
_PAUSE_NS = 100


def new_mail(tiles: int, itemsize: int, beside: CudaArray) -> CudaArray:
    """Word 0 is the counter, and the levels follow, each with room for `tiles` totals."""
    mail = empty(1 + _LEVELS * tiles * -(-itemsize // _WORD_BYTES), int64, beside)
    _core.fill_bytes(mail, 0, None)
    return mail


def take_tile(mail: Any) -> Any:
    ticket = cuda.shared.array(1, int64)
    if threadIdx.x == 0:
        ticket[0] = cuda.atomic.add(mail, 0, 1)
    cuda.syncthreads()
    return ticket[0] & (LANES**_LEVELS - 1)  # Changes no ticket, but tells the optimiser their range.


def _post(mail: Any, place: int, cells: Any) -> None:
    """Sends this thread's cell."""
    raw = cells.view(uint8)
    words = (cells.itemsize + _WORD_BYTES - 1) // _WORD_BYTES
    for w in range(words):
        word = _POSTED
        for k in range(_WORD_BYTES):
            if w * _WORD_BYTES + k < cells.itemsize:
                word |= raw[threadIdx.x * cells.itemsize + w * _WORD_BYTES + k] << 8 * k
        cuda.atomic.exch(mail, 1 + place * words + w, word)


def _collect(mail: Any, place: int, cells: Any) -> None:
    """Waits for a total, and puts it in this thread's cell."""
    raw = cells.view(uint8)
    words = (cells.itemsize + _WORD_BYTES - 1) // _WORD_BYTES
    for w in range(words):
        address = 1 + place * words + w
        while (word := mail[address]) == 0:
            cuda.nanosleep(_PAUSE_NS)
        for k in range(_WORD_BYTES):
            if w * _WORD_BYTES + k < cells.itemsize:
                raw[threadIdx.x * cells.itemsize + w * _WORD_BYTES + k] = word >> 8 * k


def _gather_level(f: Any, cells: Any, mail: Any, tile: int, level: int) -> None:
    """Scans the totals of a level that precede the tile. The last tile of 32 totals posts their sum a level up."""
    lane = threadIdx.x % LANES
    number = tile >> 5 * level
    closes = (tile + 1) & ((LANES << 5 * level) - 1) == 0 and level + 1 < _LEVELS
    count = LANES if closes else number % LANES
    if count > 0:
        if lane < count:
            _collect(mail, level * cuda.gridDim.x + number // LANES * LANES + lane, cells)
        scan_lanes(f, cells, count)
        if closes and lane == LANES - 1:
            _post(mail, (level + 1) * cuda.gridDim.x + number // LANES, cells)


def look_back(f: Any, cells: Any, mail: Any, tile: int, warps: int, before: Any) -> bool:
    """Puts the total of all that precedes this warp in `before[0]`, and says whether anything does.

    The whole block calls it, with the totals of its first `warps` warps at the start of `cells`, a shared array with
    a cell for each thread.
    """
    warp = threadIdx.x // LANES
    cuda.syncthreads()
    if warp == 0:
        scan_lanes(f, cells, warps)
        if threadIdx.x == warps - 1:
            _post(mail, tile, cells)
    elif warp <= _LEVELS:
        _gather_level(f, cells, mail, tile, warp - 1)
    cuda.syncthreads()

    found = False
    for row in range(_LEVELS + 1):
        count = ((tile * LANES + warp) >> 5 * row) % LANES
        if count > 0 and warp < warps:
            if found:
                before[0] = combine(f, cells[row * LANES + count - 1], before[0])
            else:
                before[0] = cells[row * LANES + count - 1]
            found = True
    return found
