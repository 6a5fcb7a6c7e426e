"""What the extension and the array programs report. Each call comes before the work, and may refuse it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .. import _core
from .._core import CudaArray
from .._runtime import streams
from . import rules
from .checkpoints import Segment, Storage
from .launches import Derivative, Launch
from .memory import (
    Place,
    before_write,
    is_inexact,
    known_memory,
    memory_of,
    numbered,
    paused,
    setting,
    span_of,
    state,
    tape_of,
)
from .reinterpretation import note_differentiated, refuse_other_type
from .tape import Assignment, Call, Step, Tape, common_tape, refuse_graph, require_private

__all__ = ["paused"]


def is_differentiated(array: CudaArray) -> bool:
    return not state.is_paused and tape_of(array) is not None


def _segment_for(tape: Tape | None) -> Segment | None:
    segment: Segment | None = state.segment
    return segment if segment is not None and tape in (None, segment.tape) else None


def _on(stream: Any, array: CudaArray) -> contextlib.AbstractContextManager[Any]:
    """Our copies go to the stream of the work, so that they come before it."""
    return contextlib.nullcontext() if stream is None else streams.as_stream(stream, array.device)


def on_launch(native: object, arrays: list[tuple[CudaArray, str, bool, bool]], stream: object) -> bool:
    """Each array comes with its name, whether it is written, and whether it is ours. Says whether it ran the launch."""
    for array, *_ in arrays:
        refuse_other_type(array)
    tapes = [None if state.is_paused else tape_of(array) for array, *_ in arrays]
    tape = common_tape(tapes)
    if _core.is_recording() or not any(written for _, _, written, _ in arrays):
        return False
    derivative = None if tape is None else Derivative(*_core.derive_launch(native, tuple(map(bool, tapes))))
    activated = [each for k, each in enumerate(arrays) if derivative and derivative.is_active[k] and each[2]]
    for array, name, _, is_ours in activated:
        require_private(array, is_ours, f"the kernel's `{name}`")
    segment = _segment_for(tape)
    if segment is not None:
        is_repeatable, reads = _core.study_launch(native)
        if not is_repeatable or any(written and not is_ours for _, _, written, is_ours in arrays):
            segment = None

    with streams.wrap_native(stream, arrays[0][0].device), setting(segment=segment):
        views, _, written, are_ours = zip(*arrays, strict=True)
        if segment is not None or tape is not None:
            launch = Launch(native, [Place.of(view) for view in views], written, are_ours, derivative)
            spans = tuple(map(span_of, views))
        if segment is not None:
            for k, place in enumerate(launch.places):
                segment.use(place, spans[k], reads[k], are_ours[k])
        for view, is_written in zip(views, written, strict=True):
            if is_written:
                before_write(view)
        if tape is not None:
            for array, *_ in activated:
                tape.activate(memory_of(array))
                note_differentiated(array)
        if segment is not None:
            segment.add(_launching_again(launch._replace(are_ours=[True] * len(views))), launch.places)
        elif tape is not None:
            tape.add(launch.run_for_gradient(spans))
        return segment is None and tape is not None


def _launching_again(launch: Launch) -> Callable[[Storage], Step | None]:
    def redo(storage: Storage) -> Step | None:
        spans = tuple(map(storage.span, launch.places, launch.written))
        if launch.derivative is not None:
            return launch.run_for_gradient(spans)
        _core.repeat_launch(launch.native, spans)
        return None

    return redo


def on_allocation(array: CudaArray) -> None:
    if state.segment is not None:
        state.segment.note_new(memory_of(array))


def _overwritten_tape(target: CudaArray) -> Tape | None:
    """Bytes of any type may be stored over differentiated ones."""
    memory = None if state.is_paused else known_memory(target)
    return None if memory is None else memory.tape


def _record_assignment(tape: Tape | None, target: CudaArray, source: CudaArray | None) -> None:
    if tape is None:
        return
    place = Place.of(target)
    if source is not None:
        tape.activate(place.memory)
        note_differentiated(target)
    tape.add(Assignment(place, None if source is None else Place.of(source)))
    if source is None and place.is_whole:
        tape.deactivate(place.memory)


def _use_as_target(segment: Segment, target: CudaArray) -> Place:
    place = Place.of(target)
    if place.is_whole and _core.is_private(target):
        segment.note_new(place.memory)
    else:
        segment.use(place, span_of(target), is_read=False)
    return place


def on_copy(target: CudaArray, source: CudaArray, stream: Any) -> None:
    refuse_other_type(source)
    is_active = is_differentiated(source)
    tape = common_tape([tape_of(source) if is_active else None, _overwritten_tape(target)])
    if _core.is_recording() or not target.size:
        return
    if is_active:
        require_private(target, True, "the array that is assigned to")
    segment = _segment_for(tape)
    with _on(stream, target), setting(segment=segment):
        if segment is not None:
            read = Place.of(source)
            segment.use(read, span_of(source), is_read=True)
            written = _use_as_target(segment, target)
            segment.add(lambda storage: _core.copy(storage.view(written), storage.view(read), None), (read, written))
        before_write(target)
    _record_assignment(tape, target, source if is_active else None)


def on_overwrite(target: CudaArray, byte: int | None, stream: Any) -> None:
    """With a byte that is repeated, or else with the host's data."""
    tape = common_tape([_overwritten_tape(target)])
    if _core.is_recording() or not target.size:
        return
    segment = None if byte is None else _segment_for(tape)
    with _on(stream, target), setting(segment=segment):
        if segment is not None:
            place = _use_as_target(segment, target)
            segment.add(lambda storage: _core.fill_bytes(storage.view(place), byte or 0, None), (place,))
        before_write(target)
    _record_assignment(tape, target, None)


def on_download(array: CudaArray) -> None:
    refuse_other_type(array)
    if array.size and is_differentiated(array):
        raise TypeError(
            "this needs a differentiated array on the host, where it would lose its gradient; compute with device "
            "arrays and kernels (`np.exp` for `math.exp`, `np.stack` for `np.array`), or use `cp.stop_gradient(x)` "
            "for a constant, or `@cp.custom_vjp` for a function whose gradient you know"
        )


def on_escape(array: CudaArray, stream: Any) -> None:
    memory = known_memory(array)
    if memory is None or state.is_paused:
        return
    if memory.tape is not None:
        raise TypeError(
            "this hands a differentiated array to a library or to CUDA C, which would lose its gradient; use "
            "`cp.stop_gradient(x)` for a constant, or `@cp.custom_vjp` for a function whose gradient you know"
        )
    if not _core.is_recording():
        with _on(stream, array), paused():
            memory.before_write(0, memory.size)


def on_graph(number: int, written: bool) -> None:
    if (memory := numbered(number)) is None:
        return
    if memory.tape is not None:
        refuse_graph()
    if written:
        with setting(segment=None):
            memory.before_write(0, memory.size)


def on_fault() -> None:
    if state.tape is not None:
        state.tape.has_fault = True


def call_by_rule(
    name: str, details: Sequence[Any], function: Callable[..., Any], arguments: Sequence[Any], options: dict[str, Any]
) -> Any:
    if state.is_paused:
        return function(*arguments, **options)
    for each in arguments:
        if type(each) is CudaArray:
            refuse_other_type(each)
    if name in rules.REWRITES:
        return rules.REWRITES[name](function, *details, *arguments, **options)
    tapes = [tape_of(each) if type(each) is CudaArray else None for each in arguments]
    tape = common_tape(tapes)
    segment = None if _core.is_recording() else _segment_for(tape)
    if tape is None and segment is None:
        return function(*arguments, **options)
    places = [Place.of(each) if type(each) is CudaArray else None for each in arguments]
    if segment is not None:
        for place, each in zip(places, arguments, strict=True):
            if place is not None:
                segment.use(place, span_of(each), is_read=True)
    with paused():
        result: CudaArray = function(*arguments, **options)
    is_active = tape is not None and is_inexact(result._element)
    sources = [place if own is not None else None for place, own in zip(places, tapes, strict=True)]
    call = _RuleCall(name if is_active else None, function, options, sources, Place.of(result))
    if tape is not None and is_active:
        tape.activate(call.result.memory)
    if segment is not None:
        segment.note_new(call.result.memory)
        inputs = [each if place is None else place for each, place in zip(arguments, places, strict=True)]
        segment.add(functools.partial(call.redo, inputs), [*filter(None, places), call.result])
    elif tape is not None and (step := call.step(arguments, result)) is not None:
        tape.add(step)
    return result


class _RuleCall(NamedTuple):
    """A call of a function that gives one new array."""

    rule: str | None  # None if the result is a constant.
    function: Callable[..., Any]
    options: dict[str, Any]
    sources: list[Place | None]
    result: Place

    def step(self, arguments: Sequence[Any], result: CudaArray) -> Step | None:
        if self.rule is None:
            return None
        with paused():
            pull = rules.PULLS[self.rule](result, *arguments, **self.options)
        wanted = [source is not None for source in self.sources]

        def pull_all(seeds: list[CudaArray]) -> list[CudaArray | None]:
            with paused():
                return [pull(seeds[0], k) if is_wanted else None for k, is_wanted in enumerate(wanted)]

        return Call([self.result], self.sources, pull_all)

    def redo(self, inputs: Sequence[Any], storage: Storage) -> Step | None:
        arguments = [storage.view(each) if isinstance(each, Place) else each for each in inputs]
        result = self.function(*arguments, **self.options)
        storage.pop(self.result.memory, None)
        _core.copy(storage.view(self.result), result, None)
        return self.step(arguments, result)
