"""Single records as the arguments of a launch, and the device arrays that they were read from."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _core
from .._core import CudaArray
from .._types.dtypes import HostArray
from . import transfers
from .host_memory import address_of, bytes_at, overlap

_MEMORY = np.ndarray | CudaArray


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


def needs_reference(record: Any, written: list[Any]) -> bool:
    """Whether a copy could differ from the record while a launch that writes those arrays and lists runs."""
    if _copy_under(record):
        return True  # Any launch since it was read may have changed the array.
    for own in _parts(array_of(record)):
        for other in _parts(written):
            if isinstance(own, _MEMORY) and isinstance(other, _MEMORY) and overlap(own, other):
                if isinstance(record, np.void):
                    return True
                raise TypeError("the kernel writes to an array that is also a field of a struct; pass a copy of it")
            if own is other:
                return True
    return False


def check_listed_records(items: Any, name: str, written: list[Any]) -> None:
    """A list passes the host's copies, which serve only while they equal the device's records."""
    for copy in filter(None, set(map(_copy_under, _parts(items)))):
        is_written = any(
            overlap(other, copy.source) if isinstance(other, CudaArray) else other is items for other in written
        )
        if is_written or transfers.read(copy.source).tobytes() != copy.stored.tobytes():
            raise TypeError(
                f"`{name}` lists records of a device array, which this kernel writes or which have changed since they "
                "were read; pass the array and the indices, or for separate records, list the `.copy()` of each"
            )


def _parts(value: Any) -> Iterator[Any]:
    """It, and the lists, structs and memory inside it."""
    if isinstance(value, np.void):
        yield np.asarray(value) if value.base is not None else value
    elif isinstance(value, _MEMORY):
        yield value
    elif isinstance(value, list | tuple) or hasattr(type(value), "_struct_dtype"):
        yield value
        inner = value if isinstance(value, list | tuple) else [getattr(value, name) for name in value.dtype.names]
        for item in inner:
            if not isinstance(item, int | float):
                yield from _parts(item)
