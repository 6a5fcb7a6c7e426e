"""Single records as the arguments of a launch, and the device arrays that they were read from."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._core import CudaArray
from .._types.dtypes import HostArray
from . import transfers
from .host_memory import address_of, bytes_at, reach


class _Copy:
    """Owns the host's copy of some records, and knows where they are on the device."""

    def __init__(self, source: CudaArray) -> None:
        self.source = source
        self.stored = np.ascontiguousarray(transfers.read(source))


def read(array: CudaArray) -> HostArray:
    """Waits, and copies an array of at most one dimension.

    The copy is read-only, so that assigning to a field fails and is not lost. A kernel's store reaches `array`.
    """
    copy = _Copy(array)
    memory = bytes_at(address_of(copy.stored), copy.stored.nbytes, copy)
    memory.flags.writeable = False
    return np.ndarray(array.shape, copy.stored.dtype, memory)


def _copy_under(record: Any) -> _Copy | None:
    holder = record
    while isinstance(holder, np.ndarray | np.void):
        holder = holder.base
    owner = getattr(holder, "owner", None)
    return owner if isinstance(owner, _Copy) else None


def _offset_bytes(record: np.void, copy: _Copy) -> int:
    return address_of(np.asarray(record)) - address_of(copy.stored)


def array_of(record: Any) -> CudaArray | HostArray | list[Any]:
    """What holds just this record, and lets a kernel change it."""
    if not isinstance(record, np.void) or record.base is None:
        return [record]
    if (copy := _copy_under(record)) is None:
        return np.asarray(record)[None]
    source = copy.source
    index, within = divmod(_offset_bytes(record, copy), source.itemsize)
    start = index * source.itemsize * source._steps[0] if index else 0
    return _core.view(source, start + within, record.dtype, (1,), (1,))


def refresh(record: np.void) -> None:
    copy, place = _copy_under(record), array_of(record)
    assert copy is not None and isinstance(place, CudaArray)
    start = _offset_bytes(record, copy)
    _core.download(place, copy.stored.view(np.uint8)[start : start + record.itemsize], None, False)


def may_lie_in(record: Any, array: Any) -> bool:
    """Whether a store to an array or list could change the record."""
    if isinstance(array, list):
        return any(item is record or (_has_parts(item) and may_lie_in(record, item)) for item in array)
    place = array_of(record)
    if isinstance(place, CudaArray):
        return isinstance(array, CudaArray) and _spans(array, place._address)
    if isinstance(place, list):
        return False
    if isinstance(array, CudaArray):
        return _spans(array, address_of(place))
    return isinstance(array, np.ndarray | np.void) and bool(np.may_share_memory(place, np.asarray(array)))


def _has_parts(item: Any) -> bool:
    return isinstance(item, list | np.ndarray | np.void)


def _spans(array: CudaArray, address: int) -> bool:
    low, high = (0, array.size - 1) if array._ragged else reach(array.shape, array._steps)
    return low * array.itemsize <= address - array._address < (high + 1) * array.itemsize
