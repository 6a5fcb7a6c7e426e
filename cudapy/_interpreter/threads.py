"""The threads of an interpreted launch. Only one runs at a time, in a fixed order.

They run one after the other on the caller's own Python thread. Only when one has to wait does the next get another.
"""

from __future__ import annotations

import collections
import contextlib
import contextvars
import itertools
import sys
import threading
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from .._kernels.compiling import dim3

LANES = 32
# A thread gives way after this many operations by which it could be waiting for another.
_PATIENCE = 64


@dataclass
class Launch:
    threads: dim3
    block_dim: dim3
    grid_dim: dim3
    # Called whenever another thread starts to run.
    on_switch: list[Callable[[], None]] = field(default_factory=list)
    running: Thread = field(init=False)


@dataclass
class Thread:
    block: Block
    number: int
    in_block: dim3
    in_launch: dim3
    patience: int = _PATIENCE
    gate: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(0))


@dataclass
class _Meeting:
    expected: set[int]
    values: dict[int, Any] = field(default_factory=dict)


class _Abandoned(BaseException):
    """Ends a waiting thread after another has failed."""


class Block:
    def __init__(self, launch: Launch, index: dim3, call: Callable[[], object]) -> None:
        self.index = index
        self.shared_arrays: dict[Hashable, Any] = {}
        self._launch, self._call = launch, call
        self._alive: dict[int, Thread] = {}
        for number, (z, y, x) in enumerate(itertools.product(*map(range, reversed(launch.block_dim)))):
            place = dim3(*(b * side + t for b, side, t in zip(index, launch.block_dim, (x, y, z), strict=True)))
            if all(each < count for each, count in zip(place, launch.threads, strict=True)):
                self._alive[number] = Thread(self, number, dim3(x, y, z), place)
        self._unstarted = collections.deque(self._alive.values())
        self._ready: collections.deque[Thread] = collections.deque()
        self._meetings: dict[Hashable, _Meeting] = {}
        self._failure: BaseException | None = None
        self._ended = threading.Event()

    def run(self) -> None:
        self._carry()
        try:
            self._ended.wait()
        except BaseException as interruption:
            self._fail(interruption)
        if self._failure is not None:
            raise self._failure

    def meet(self, key: Hashable, members: Iterable[int] | None, value: Any = None) -> dict[int, Any]:
        """Waits for those threads, or all, unless they have ended. Gives the value that each has brought."""
        thread = self._launch.running
        if key not in self._meetings:
            self._meetings[key] = _Meeting(set(self._alive if members is None else self._alive.keys() & members))
        meeting = self._meetings[key]
        meeting.values[thread.number] = value
        self._arrive(key, thread)
        self._suspend(thread)
        return meeting.values

    def let_others_run(self) -> None:
        thread = self._launch.running
        thread.patience -= 1
        if thread.patience <= 0 and (self._unstarted or self._ready):
            thread.patience = _PATIENCE
            self._ready.append(thread)
            self._suspend(thread)

    def _arrive(self, key: Hashable, thread: Thread) -> None:
        meeting = self._meetings[key]
        meeting.expected.discard(thread.number)
        if not meeting.expected:
            self._ready.extend(self._alive[number] for number in sorted(self._meetings.pop(key).values))

    def _switch_to(self, thread: Thread) -> None:
        self._launch.running = thread
        for action in self._launch.on_switch:
            action()

    def _carry(self) -> None:
        with contextlib.suppress(_Abandoned):
            while self._unstarted and self._failure is None:
                self._run_thread(self._unstarted.popleft())
            self._pass_on()

    def _run_thread(self, thread: Thread) -> None:
        self._switch_to(thread)
        try:
            self._call()
        except BaseException as error:
            if self._failure is None:
                error.add_note(f"raised in a kernel, by thread {tuple(thread.in_launch)}")
                self._fail(error)
            raise _Abandoned from None
        del self._alive[thread.number]
        for key in list(self._meetings):
            self._arrive(key, thread)

    def _suspend(self, thread: Thread) -> None:
        self._pass_on()
        thread.gate.acquire()
        if self._failure is not None:
            raise _Abandoned
        self._switch_to(thread)

    def _pass_on(self) -> None:
        if self._failure is not None:
            raise _Abandoned
        if self._unstarted:
            # Coverage has a hook of its own for new threads; a debugger has none.
            trace = sys.gettrace() if threading.gettrace() is None else None
            threading.Thread(target=contextvars.copy_context().run, args=(self._carry_with, trace), daemon=True).start()
        elif self._ready:
            self._ready.popleft().gate.release()
        elif self._alive:
            self._fail(
                RuntimeError("the threads of a block wait for each other at different barriers or warp operations")
            )
        else:
            self._ended.set()

    def _carry_with(self, trace: Any) -> None:
        if trace is not None:
            sys.settrace(trace)
        self._carry()

    def _fail(self, error: BaseException) -> None:
        self._failure = error
        for thread in list(self._alive.values()):
            thread.gate.release()
        self._ended.set()
