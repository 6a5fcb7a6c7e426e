"""Streams and events, with PyCUDA's methods."""

from __future__ import annotations

import contextlib
from typing import Any, Self

from .._runtime import streams
from .flags import event_flags


class Stream(streams.Stream):
    """A `cp.Stream`. It is always ordered with the default stream, whatever the flags say."""

    __slots__ = ()

    def __init__(self, flags: Any = 0) -> None:
        super().__init__(None if isinstance(flags, int) and flags in (0, 1) else flags)

    def is_done(self) -> bool:
        """Whether the work queued so far has finished."""
        return self.query()

    def wait_for_event(self, event: streams.Event) -> None:
        """Makes later work on this stream follow the event. Does not block."""
        self.wait(event)


class Event(streams.Event):
    """A `cp.Event`."""

    __slots__ = ()

    def __init__(self, flags: int = 0) -> None:
        super().__init__(timing=not flags & event_flags.DISABLE_TIMING)

    def record(self, stream: Any = None) -> Self:  # type: ignore[override]
        """Marks the end of the work queued so far, and returns the event."""
        super().record(stream)
        return self

    def synchronize(self) -> Self:  # type: ignore[override]
        """Waits for the marked point, and returns the event."""
        super().synchronize()
        return self

    def time_till(self, end: streams.Event) -> float:
        """Waits, and gives the milliseconds from this event to a later one."""
        return self.elapsed_time(end)

    def time_since(self, start: streams.Event) -> float:
        """Waits, and gives the milliseconds from an earlier event to this one."""
        return start.elapsed_time(self)


def on(stream: Any) -> contextlib.AbstractContextManager[Any]:
    """Sends the work of a `with` block to a `stream=` argument."""
    return streams.Stream(stream) if stream else contextlib.nullcontext()
