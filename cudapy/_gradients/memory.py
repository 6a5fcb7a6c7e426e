"""Differentiation follows memory, not arrays, so that views and arguments that overlap need no rules of their own."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn

from .. import _core, _types
from .._core import CudaArray
from .._types import Element, ScalarType


class _State(threading.local):
    tape: Any = None  # That of the innermost function that this thread is differentiating.
    segment: Any = None  # The checkpoint that is recording this thread's work.
    is_paused = False  # The work is our own, and differentiated arrays count as constants.


state = _State()


@contextlib.contextmanager
def setting(**values: Any) -> Iterator[None]:
    earlier = {name: getattr(state, name) for name in values}
    vars(state).update(values)
    try:
        yield
    finally:
        vars(state).update(earlier)


def paused() -> contextlib.AbstractContextManager[None]:
    return setting(is_paused=True, segment=None)


def is_inexact(element: Element) -> bool:
    """Whether it is, or has, a float or a complex number."""
    if isinstance(element, ScalarType):
        return "float" in element.name or "complex" in element.name
    return any(is_inexact(_types.element_of_dtype(element[name].base)) for name in element.names or ())


# An offset, a shape and strides, in bytes.
Layout = tuple[int, tuple[int, ...], tuple[int, ...]]


class Memory:
    """One allocation, which it does not keep alive. The extension reports the writes to it while this object lives."""

    __slots__ = (
        "__weakref__", "_kept", "_watch", "device", "filled_as", "frozen_by", "segment", "size", "tape", "writes"
    )  # fmt: skip

    def __init__(self, array: CudaArray) -> None:
        self._watch = _core.watch_memory(array)
        self._kept: weakref.WeakValueDictionary[tuple[int, int], Kept] | None = None
        self.size, self.device = _core.whole_memory(array).size, array.device
        self.tape: Any = None  # The one on which it holds differentiated values.
        self.filled_as: dict[Element, set[Layout]] = {}  # The views through which it received them.
        self.segment: Any = None  # The checkpoint that can tell what it holds.
        self.frozen_by: str | None = None  # The `custom_vjp` function that may not change it.
        self.writes = 0

    def set_tape(self, tape: Any) -> None:
        self.tape = tape
        self.filled_as.clear()
        _core.watch_reads(self._watch, tape is not None)

    def keep(self, span: CudaArray, begin: int) -> Kept:
        if self._kept is None:
            self._kept = weakref.WeakValueDictionary()
        kept = self._kept.get((begin, begin + span.size))
        if kept is None:
            kept = self._kept[begin, begin + span.size] = Kept(span, self)
        return kept

    def before_write(self, begin: int, end: int) -> None:
        """Saves what backward passes need of those bytes."""
        if self.frozen_by is not None and not state.is_paused:
            refuse_change(self.frozen_by)
        self.writes += 1
        if self.segment is not None and self.segment is not state.segment:
            self.segment.forget(self)
        for (low, high), kept in list(self._kept.items()) if self._kept else ():
            if low < end and begin < high and self._kept is not None:
                del self._kept[low, high]
                kept.detach()


def refuse_change(name: str) -> NoReturn:
    raise TypeError(
        f"`{name}` has a `custom_vjp`, so it cannot change an argument, or the arrays that one holds; change a "
        "`copy()` or a new array, and return that"
    )


_BY_NUMBER: weakref.WeakValueDictionary[int, Memory] = weakref.WeakValueDictionary()


def numbered(number: int) -> Memory | None:
    return _BY_NUMBER.get(number)


def known_memory(array: CudaArray) -> Memory | None:
    return _BY_NUMBER.get(_core.watch_number(array))


def memory_of(array: CudaArray) -> Memory:
    memory = known_memory(array)
    if memory is None:
        memory = Memory(array)
        _BY_NUMBER[_core.watch_number(array)] = memory
    return memory


def tape_of(array: CudaArray) -> Any:
    """The tape on which it may hold differentiated values, or None."""
    memory = known_memory(array)
    return memory.tape if memory is not None and memory.tape is not None and is_inexact(array._element) else None


def before_write(array: CudaArray) -> None:
    if (memory := known_memory(array)) is not None:
        memory.before_write(*_core.place_in_memory(array)[1:])


class Place(NamedTuple):
    """Where an array lies in its memory. Its elements are between the bytes `begin` and `end`."""

    memory: Memory
    offset: int
    begin: int
    end: int
    element: Element
    shape: tuple[int, ...]
    steps: tuple[int, ...]
    is_whole: bool  # It is all of the memory, in C order.

    @staticmethod
    def of(array: CudaArray) -> Place:
        memory, (offset, begin, end) = memory_of(array), _core.place_in_memory(array)
        shape, steps = ((), ()) if array._ragged else (array.shape, array._steps)
        is_whole = array._contiguous and end - begin == memory.size
        return Place(memory, offset, begin, end, array._element, shape, steps, is_whole)

    def view_in(self, whole: CudaArray) -> CudaArray:
        """`whole` has the bytes of its memory, or of other memory that is laid out alike."""
        return _core.view(whole, self.offset, self.element, self.shape, self.steps)

    def span_in(self, whole: CudaArray) -> CudaArray:
        return _core.view(whole, self.begin, _types.uint8, (self.end - self.begin,), (1,))


def new_bytes(size: int, device: str) -> CudaArray:
    return _core.empty(size, _types.uint8, device, None)


class Kept:
    """Bytes that a backward pass will read. They are copied only when something is about to change them."""

    __slots__ = ("__weakref__", "_memory", "is_output", "span")

    def __init__(self, span: CudaArray, memory: Memory | None) -> None:
        self.span, self._memory = span, memory
        self.is_output = False  # A user's pullback was the first to change the original.

    @property
    def is_detached(self) -> bool:
        return self._memory is None

    def detach(self) -> None:
        with paused():
            self.span, self._memory = self.span.copy(), None


def span_of(array: CudaArray) -> CudaArray:
    _, begin, end = _core.place_in_memory(array)
    return _core.view(_core.whole_memory(array), begin, _types.uint8, (end - begin,), (1,))


def keep_span(span: CudaArray, is_ours: bool = True) -> Kept:
    """Memory that others can change unseen is copied at once."""
    if is_ours and _core.is_private(span):
        return memory_of(span).keep(span, _core.place_in_memory(span)[1])
    kept = Kept(span, None)
    kept.detach()
    return kept


class KeptArray:
    """An array as it is now."""

    def __init__(self, array: CudaArray) -> None:
        offset, begin, _ = _core.place_in_memory(array)
        self._kept = keep_span(span_of(array))
        self._layout = offset - begin, array._element, array.shape, array._steps

    def get(self) -> CudaArray:
        return _core.view(self._kept.span, *self._layout)
