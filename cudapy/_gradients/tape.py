"""The record of a differentiated function's work, as steps that the backward pass undoes from the last to the first."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, NoReturn, Protocol

from .. import _core
from .._core import CudaArray
from .adjoints import Adjoints
from .memory import Memory, Place, paused


class Step(Protocol):
    def undo(self, adjoints: Adjoints) -> None:
        """Turns the adjoints after some work into those before it."""


class Tape:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.segment: Any = None  # The open checkpoint, which takes the steps meanwhile.
        self.has_fault = False
        self.devices: set[str] = set()
        self._active: set[Memory] = set()

    def add(self, step: Step) -> None:
        if self.segment is not None:
            self.segment.add_step(step)
        else:
            self.steps.append(step)

    def add_variable(self, memory: Memory) -> None:
        memory.set_tape(self)
        self._active.add(memory)
        self.devices.add(memory.device)

    def activate(self, memory: Memory) -> None:
        """Before the step that first gives it differentiated values."""
        if memory.tape is None:
            self.add_variable(memory)
            self.add(Release(memory))

    def deactivate(self, memory: Memory) -> None:
        memory.set_tape(None)
        self._active.discard(memory)

    def close(self) -> None:
        """All arrays are ordinary ones again."""
        for memory in list(self._active):
            self.deactivate(memory)


def common_tape(tapes: Iterable[Tape | None]) -> Tape | None:
    found = {tape for tape in tapes if tape is not None}
    if len(found) > 1:
        refuse_nesting()
    if found and _core.is_recording():
        refuse_graph()
    return found.pop() if found else None


def refuse_nesting() -> NoReturn:
    raise TypeError(
        "this would need a gradient of a gradient, which cudapy does not compute; pass the inner function "
        "`cp.stop_gradient(x)`, or write the inner gradient out"
    )


def refuse_graph() -> NoReturn:
    raise TypeError("a graph cannot use a differentiated array; launch the kernels themselves")


def require_private(array: CudaArray, is_ours: bool, subject: str) -> None:
    """Of an array that is about to receive differentiated values."""
    if not (is_ours and _core.is_private(array)):
        raise TypeError(
            f"{subject} is the host's or another library's, so a differentiated value that is stored there would lose "
            "its gradient; make it with `cp.zeros(...)` or `cp.array(...)` (`cp.asarray` may share memory), or store "
            "`cp.stop_gradient(x)`"
        )


def undo_all(steps: list[Step], adjoints: Adjoints) -> None:
    """Empties the list as it goes, so that each step's memory can go once it has served."""
    while steps:
        steps.pop().undo(adjoints)


class Release(NamedTuple):
    """Before this, the memory held only constants."""

    memory: Memory

    def undo(self, adjoints: Adjoints) -> None:
        adjoints.drop(self.memory)


class Assignment(NamedTuple):
    """Of a differentiated array or, with no source, of constants."""

    target: Place
    source: Place | None

    def undo(self, adjoints: Adjoints) -> None:
        with paused():
            if self.source is None:
                adjoints.clear(self.target)
                return
            adjoint, is_free = adjoints.take(self.target)
            if adjoint is not None:
                adjoints.add(self.source, adjoint, is_free)


class Call(NamedTuple):
    """Of a function whose results are new arrays. `pull` takes their adjoints, and gives a gradient for each source."""

    results: Sequence[Place]
    sources: Sequence[Place | None]
    pull: Callable[[list[CudaArray]], Sequence[CudaArray | None]]

    def undo(self, adjoints: Adjoints) -> None:
        if not any(result.memory in adjoints for result in self.results):
            return
        with paused():
            seeds = [result.view_in(adjoints.to_read(result.memory)) for result in self.results]
        gradients = self.pull(seeds)
        with paused():
            for source, gradient in zip(self.sources, gradients, strict=True):
                if source is not None and gradient is not None:
                    adjoints.add(source, gradient)
