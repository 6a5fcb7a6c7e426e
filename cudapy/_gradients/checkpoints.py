"""Checkpoints: stretches of work of which only the inputs are kept, and which the backward pass does again."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from .. import _core
from .._core import CudaArray
from .adjoints import Adjoints
from .memory import Memory, Place, before_write, keep_span, new_bytes, paused, setting, state
from .tape import Step, undo_all


class Storage(dict[Memory, CudaArray]):
    """The bytes that stand for each memory when the work is done again."""

    def __missing__(self, memory: Memory) -> CudaArray:
        whole = self[memory] = new_bytes(memory.size, memory.device)
        return whole

    def view(self, place: Place) -> CudaArray:
        return place.view_in(self[place.memory])

    def span(self, place: Place, written: bool = False) -> CudaArray:
        span = place.span_in(self[place.memory])
        if written:
            before_write(span)
        return span


Redo = Callable[[Storage], Step | None]


class _Work(NamedTuple):
    redo: Redo
    memories: tuple[Memory, ...] = ()
    is_input: bool = False


class Segment:
    """Records work, with the bytes that it found in memory which it had not written itself."""

    def __init__(self) -> None:
        self.tape = state.tape
        self._work: list[_Work] = []
        # The ranges of bytes that doing the work so far again would get right.
        self._known: dict[Memory, set[tuple[int, int]]] = {}
        self._read: set[Memory] = set()

    def note_new(self, memory: Memory) -> None:
        """Nothing that it held before counts."""
        self._ranges_in(memory).add((0, memory.size))

    def forget(self, memory: Memory) -> None:
        """It is changed by work that will not be done again."""
        self._known.pop(memory, None)
        memory.segment = None

    def _ranges_in(self, memory: Memory) -> set[tuple[int, int]]:
        if memory.segment is not self:
            if memory.segment is not None:
                memory.segment.forget(memory)
            memory.segment = self
        return self._known.setdefault(memory, set())

    def use(self, place: Place, span: CudaArray, is_read: bool, is_ours: bool = True) -> None:
        """Before work on an array. What it only writes counts too, since later work may read the rest of it."""
        known = self._ranges_in(place.memory)
        if is_read:
            self._read.add(place.memory)
        if (0, place.memory.size) in known or (place.begin, place.end) in known:
            return
        kept = keep_span(span, is_ours)

        def restore(storage: Storage) -> None:
            _core.copy(storage.span(place), kept.span, None)

        self._work.append(_Work(restore, (place.memory,), is_input=True))
        if is_ours and _core.is_private(span):
            known.add((place.begin, place.end))

    def add(self, redo: Redo, places: Iterable[Place]) -> None:
        self._work.append(_Work(redo, tuple(place.memory for place in places)))

    def add_step(self, step: Step) -> None:
        """One that needs no work done again."""
        self._work.append(_Work(lambda _: step))

    def close(self) -> None:
        self._work = [work for work in self._work if not work.is_input or work.memories[0] in self._read]
        for memory in list(self._known):
            self.forget(memory)
        self._read.clear()
        self.tape = None

    def undo(self, adjoints: Adjoints) -> None:
        last_uses = {memory: number for number, work in enumerate(self._work) for memory in work.memories}
        storage, steps = Storage(), []
        with paused():
            for number, work in enumerate(self._work):
                if (step := work.redo(storage)) is not None:
                    steps.append(step)
                for memory in work.memories:
                    if last_uses[memory] == number:
                        storage.pop(memory, None)
        undo_all(steps, adjoints)


@contextlib.contextmanager
def segment() -> Iterator[None]:
    """One inside another is part of that."""
    tape = state.tape
    if tape is None or tape.segment is not None or state.is_paused:
        yield
        return
    opened = tape.segment = Segment()
    _core.watch_everything(1)
    try:
        with setting(segment=opened):
            yield
    finally:
        _core.watch_everything(-1)
        opened.close()
        tape.segment = None
        tape.add(opened)
