"""Turns the record of a race into an exception that says what to do."""

from __future__ import annotations

from collections.abc import Sequence
from types import FrameType
from typing import NamedTuple

from .._errors import Fault, RaceError, make_fault
from .._runtime.differentiation import note_fault
from .reports import own_frame, traceback_of

_Thread = tuple[int, int, int]

_VERBS = {"load": "reads", "store": "stores to", "update": "updates", "atomic": "atomically changes"}
_BARRIER = "put `cuda.syncthreads()` between the two, where every thread of the block reaches it"
_LAUNCH = "write the results to another array, or split the kernel into two launches"
_ONE_WRITER = "give each thread an element of its own; to combine their values, use `+=` or `cuda.atomic`"


class Access(NamedTuple):
    kind: str
    array: str
    line: str
    frames: list[FrameType]  # The innermost first.


def index_at(offset: int, extents: Sequence[int], strides: Sequence[int]) -> list[int] | None:
    """Of the element that lies `offset` elements from element 0, if the array has one there."""
    offset -= sum((extent - 1) * stride for extent, stride in zip(extents, strides, strict=True) if stride < 0)
    index = [0] * len(extents)
    for axis in sorted(range(len(extents)), key=lambda each: -abs(strides[each])):
        if stride := strides[axis]:
            steps = max(min(offset // abs(stride), extents[axis] - 1), 0)
            offset -= steps * abs(stride)
            index[axis] = steps if stride > 0 else extents[axis] - 1 - steps
    return None if offset else index


def _element(array: str, offset: int, axes: Sequence[int], is_shared: bool) -> str:
    if not axes:
        return f"element {offset} of `{array}`" if is_shared else f"an element of `{array}`"
    rank = len(axes) // 2
    index = index_at(offset, axes[:rank], axes[rank:])
    if index is None:
        return f"an element of another view of the memory of `{array}`"
    return f"`{array}[{', '.join(map(str, index))}]`"


def _describe(access: Access, thread: _Thread, what: str) -> str:
    code = own_frame(access.frames).f_code
    where = f"{code.co_filename}:{code.co_firstlineno}"
    text = f"\n      {access.line.strip()}" if code is access.frames[0].f_code and access.line.strip() else ""
    return f"  thread {thread} {_VERBS[access.kind]} {what} at {where}{text}"


def _advice(own: Access, other: Access, is_shared: bool) -> str:
    if own.kind == other.kind and own.line == other.line:
        return _ONE_WRITER
    barrier = _BARRIER + (", after reading into a variable" if own.line == other.line else "")
    return barrier if is_shared else f"{_LAUNCH}. If the two threads are always in one block, {barrier}"


def make_race(
    own_parts: tuple[str, str, str, list[FrameType]],
    thread: _Thread,
    other_parts: tuple[str, str, str, list[FrameType]],
    values: tuple[int, ...],
    is_shared: bool,
) -> Fault:
    """`values` are the other thread, the element's offset, and perhaps the array's extents and strides."""
    note_fault()
    own, other = Access(*own_parts), Access(*other_parts)
    x, y, z, offset, *axes = values
    alias = "it" if other.array == own.array else f"it, as part of `{other.array}`,"
    message = "\n".join(
        [
            f"two threads race for {_element(own.array, offset, axes, is_shared)}, with no barrier between them",
            _describe(other, (x, y, z), alias),
            _describe(own, thread, "it"),
            f"  = help: {_advice(own, other, is_shared)}",
        ]
    )
    code, other_code = own_frame(own.frames).f_code, own_frame(other.frames).f_code
    fault = make_fault(RaceError, message, code.co_filename, code.co_firstlineno, thread)
    vars(fault).update(
        other_filename=other_code.co_filename, other_lineno=other_code.co_firstlineno, other_thread=(x, y, z)
    )
    return fault.with_traceback(traceback_of(own.frames))
