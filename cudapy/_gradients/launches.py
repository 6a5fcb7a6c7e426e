"""Launches of kernels on differentiated arrays. `compiler/gradient/gradient.h` explains the derived kernels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from .. import _core, _types
from .._core import CudaArray
from .adjoints import Adjoints, WideAdjoint
from .memory import Kept, Place, keep_span, paused

# A log whose length depends on the data is first tried with about this much room, and then with what it asked for.
_FIRST_TRY_BYTES, _MOST_FIRST_WORDS = 1 << 26, 1 << 12


class Derivative(NamedTuple):
    native: object
    is_active: list[bool]  # Of each array, after the launch.
    has_forward: bool
    log_shape: tuple[int, int, int, int]
    log_grows: bool
    claimed: tuple[int, ...]  # The arrays at whose elements threads must turn out not to meet.
    wide: list[tuple[int, ...]]  # Groups of overlapping arrays, whose adjoints add up in a wider type.
    # Whether it can overwrite; then the arrays whose adjoints it reads, whose adjoints it writes, and that it needs.
    steps: list[tuple[bool, tuple[int, ...], tuple[int, ...], tuple[int, ...]]]


class Launch(NamedTuple):
    """What stays the same when a checkpoint repeats it. The sequences have an item for each array."""

    native: object
    places: Sequence[Place]
    written: Sequence[bool]
    are_ours: Sequence[bool]
    derivative: Derivative | None

    def run_for_gradient(self, spans: tuple[CudaArray, ...]) -> LaunchStep:
        """Runs it on the bytes of its arrays, and keeps what its backward steps need."""
        derivative = self.derivative
        assert derivative is not None
        log = None
        with paused():
            if not derivative.has_forward:
                _core.repeat_launch(self.native, spans)
            elif derivative.log_grows:
                log = self._run_until_log_fits(derivative, spans)
            else:
                log, _ = self._run_logging(derivative, spans, derivative.log_shape[0], is_first_try=True)
        needed = {array for *_, needs in derivative.steps for array in needs}
        kept = [keep_span(span, self.are_ours[k]) if k in needed else None for k, span in enumerate(spans)]
        return LaunchStep(self, derivative, kept, log)

    def _run_logging(
        self, derivative: Derivative, spans: tuple[CudaArray, ...], words: int, is_first_try: bool
    ) -> tuple[CudaArray, int]:
        """Gives the log, and if that can grow, the words that it should have had. It then waits."""
        device = spans[0].device
        log = _core.empty((words, *derivative.log_shape[1:]), _types.uint32, device, None)
        if not (derivative.log_grows or derivative.claimed):
            _core.launch_logging(self.native, derivative.native, spans, None, log, None, is_first_try)
            return log, words
        zeros, demand = Adjoints(), _core.empty((), _types.int64, device, None)
        _core.fill_bytes(demand, 0, None)
        claims = [
            place.span_in(zeros.to_change(place.memory)) if k in derivative.claimed else None
            for k, place in enumerate(self.places)
        ]
        _core.launch_logging(self.native, derivative.native, spans, tuple(claims), log, demand, is_first_try)
        needed = int(demand.item())
        _core.check_demand(derivative.native, needed)
        return log, needed

    def _run_until_log_fits(self, derivative: Derivative, spans: tuple[CudaArray, ...]) -> CudaArray:
        least, *threads = derivative.log_shape
        words = least + min(_FIRST_TRY_BYTES // (4 * math.prod(threads)), _MOST_FIRST_WORDS)
        originals = [(span, span.copy()) for span, written in zip(spans, self.written, strict=True) if written]
        log, needed = self._run_logging(derivative, spans, words, is_first_try=True)
        while needed > len(log):
            if needed >= 1 << 32:
                raise MemoryError(
                    "a thread's loops are too long to differentiate in one launch; divide them among launches, and "
                    "use `cp.checkpoint`"
                )
            del log
            for span, original in originals:
                _core.copy(span, original, None)
            log, needed = self._run_logging(derivative, spans, needed, is_first_try=False)
        return log if 2 * needed >= len(log) else log[:needed].copy()


class LaunchStep(NamedTuple):
    launch: Launch
    derivative: Derivative
    kept: list[Kept | None]
    log: CudaArray | None

    def undo(self, adjoints: Adjoints) -> None:
        places = self.launch.places
        if not any(
            written and place.memory in adjoints for place, written in zip(places, self.launch.written, strict=True)
        ):
            return
        spans = tuple(None if kept is None else kept.span for kept in self.kept)
        with paused():
            groups = {group: WideAdjoint(adjoints, [places[k] for k in group]) for group in self.derivative.wide}
            wide = {k: each.span(places[k]) for group, each in groups.items() for k in group}
            for number, (can_overwrite, reads, writes, _) in enumerate(self.derivative.steps):
                overwrites = can_overwrite and all(
                    places[k].is_whole and places[k].memory not in adjoints for k in writes
                )
                given: list[Any] = [None] * len(places)
                for k in writes:
                    get = adjoints.to_overwrite if overwrites else adjoints.to_change
                    given[k] = wide[k] if k in wide else places[k].span_in(get(places[k].memory))
                for k in reads:
                    given[k] = wide[k] if k in wide else places[k].span_in(adjoints.to_read(places[k].memory))
                _core.launch_step(
                    self.launch.native, self.derivative.native, number, overwrites, spans, tuple(given), self.log
                )
            for each in groups.values():
                each.put_back()
